"""The user's Gitea tokens: in tea's settings, and in the environment."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.forges.github_logins import github_tokens
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.text import one_line
from onward.system.files import read_bounded, user_home

TOKEN_VARIABLE = "GITEA_TOKEN"
MAX_BYTES = 1_000_000
TEA_LOGIN = Remedy.outside("Log in with tea", "tea", "login", "add")


class Login(Struct, frozen=True):
    url: str = ""
    token: str = ""  # newer versions of tea keep it in the system's keyring instead
    default: bool = False
    ssh_host: str = ""
    insecure: bool = False


class _Settings(Struct):
    logins: list[Login] = []


def tea_logins(env: Mapping[str, str]) -> list[Login]:
    """Return the logins in tea's settings, the default one first."""
    home = user_home(env)
    usual = "Library/Application Support" if sys.platform == "darwin" else ".config"
    file = Path(env.get("XDG_CONFIG_HOME") or home / usual) / "tea/config.yml"
    if not file.exists():
        return []
    import yaml

    try:
        # Load every value as text, or a token of digits would be taken for a number.
        loaded = yaml.load(read_bounded(file, MAX_BYTES), yaml.BaseLoader) or {}
        logins = msgspec.convert(loaded, _Settings, strict=False).logins
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)  # its own message would quote the line
        cause = f"line {mark.line + 1} is not YAML" if mark else one_line(str(error).split("\n")[0])
        raise OnwardError(
            ErrorKind.BAD_SETTINGS,
            f"{file} cannot be used: {cause}.",
            "Fix the file, or log in again.",
            TEA_LOGIN,
        ) from None
    return sorted(logins, key=lambda login: not login.default)


def known_tokens(env: Mapping[str, str], hosts: Iterable[str] = ()) -> dict[str, str]:
    """Return the user's tokens, each with its forge's name, so that they can be redacted.

    An agent may have read them. gh is asked about `hosts` too.
    """
    tokens = dict.fromkeys(github_tokens(env, hosts), "GitHub")
    tokens[env.get(TOKEN_VARIABLE, "")] = "Gitea"
    with suppress(OnwardError, OSError):
        tokens.update((login.token, "Gitea") for login in tea_logins(env))
    return {token.strip(): forge for token, forge in tokens.items() if len(token.strip()) >= 16}
