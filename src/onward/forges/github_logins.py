"""The user's GitHub tokens: in the environment, and in gh's logins.

A token from gh stays in this process's memory. It is never put in a variable or a file.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.forges.github_sites import Site, token_in_variables
from onward.model.remedies import Remedy
from onward.model.tokens import VARIABLES
from onward.system.files import UnfitFileError, read_bounded, user_home
from onward.system.queries import query

FROM_GH = "gh's login"
_SECONDS = 10  # a keyring may be slow
_MOST_BYTES = 1_000_000
_OFFLINE = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_PROMPT_DISABLED": "1", "GH_TELEMETRY": "false"}


class Token(NamedTuple):
    source: str  # a variable's name, or FROM_GH
    value: str

    def __repr__(self) -> str:
        return f"Token(from {self.source})"

    @property
    def is_usable(self) -> bool:
        """Whether it can stand in a header."""
        return bool(re.fullmatch(r"[!-~]+", self.value))


def token_for(site: Site, env: Mapping[str, str]) -> Token | None:
    if found := token_in_variables(site, env):
        return Token(*found)
    for host in dict.fromkeys((site.host, re.sub(r":\d+$", "", site.host))):
        if value := _ask_gh(host, env):
            return Token(FROM_GH, value)
    return None


def gh_login(site: Site) -> Remedy:
    host = re.sub(r":\d+$", "", site.host)
    return Remedy.outside("Log in with gh", "gh", "auth", "login", "--hostname", host)


def github_tokens(env: Mapping[str, str], hosts: Iterable[str] = ()) -> set[str]:
    """Return the tokens in the variables and in all of gh's logins, to redact them."""
    text = _hosts_file(env)
    listed = re.findall(r"""^["']?(\w[\w.:-]*)["']?:\s*$""", text, re.M)
    stored = re.findall(r"""oauth_token:[ \t]*["']?([^\s"']+)""", text)
    asked = (_ask_gh(host, env) for host in {*hosts, *listed})
    return {*(env.get(name, "") for name in VARIABLES), *stored, *asked}


def _ask_gh(host: str, env: Mapping[str, str]) -> str:
    """Return the token of gh's login at the host, or "".

    gh does not get the variables, as it would answer with one of them for any host.
    """
    if not re.fullmatch(r"\w[\w.:-]*", host):
        return ""
    without = {name: value for name, value in env.items() if name not in VARIABLES}
    done = query(("gh", "auth", "token", "--hostname", host), without | _OFFLINE, _SECONDS)
    return done.stdout.decode(errors="replace").strip() if done else ""


def _hosts_file(env: Mapping[str, str]) -> str:
    usual = Path(env.get("XDG_CONFIG_HOME") or user_home(env) / ".config") / "gh"
    with suppress(OSError, UnfitFileError):
        file = Path(env.get("GH_CONFIG_DIR") or usual) / "hosts.yml"
        return read_bounded(file, _MOST_BYTES).decode("utf-8-sig", "replace")
    return ""
