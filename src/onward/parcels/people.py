"""Who a parcel is for, and where their keys are found."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from onward.model.errors import OnwardError
from onward.model.text import one_line
from onward.parcels.keys import (
    MAX_KEY_BYTES,
    PublicKey,
    key_files,
    public_half,
    public_keys_in,
    read_key_file,
)
from onward.settings.files import UserSettings
from onward.system.files import typed_path

ME = "me"
_KINDS = "age can use ssh-ed25519, ssh-rsa and age1 keys."


def given_keys(given: Sequence[str]) -> list[PublicKey]:
    """Each is a public key, or a file with some."""
    keys = []
    for text in given:
        is_file = not re.search(r"\bAAAA|age1\w{20}|SECRET-KEY|PRIVATE KEY", text)
        content = read_key_file(typed_path(text)).decode(errors="replace") if is_file else text
        if not (found := public_keys_in(content)):
            shown = text if is_file else one_line(text, 16)  # it may be a private one
            raise OnwardError("bad_key", f"{shown} holds no usable public key.", _KINDS)
        keys += found
    return keys


def own_keys(settings: UserSettings, env: Mapping[str, str]) -> list[PublicKey]:
    return [key for file in own_key_files(settings, env) for key in public_half(file)]


def own_key_files(settings: UserSettings, env: Mapping[str, str]) -> list[Path]:
    return key_files(env, list(map(typed_path, settings.identity)))


def keys_of(
    login: str, settings: UserSettings, remote_url: str | None, env: Mapping[str, str]
) -> tuple[list[PublicKey], str]:
    """With where they were found."""
    known = {name.lower(): keys for name, keys in settings.people.items()}
    names = (ME, (settings.login or ME).lower()) if login.lower() == ME else (login.lower(),)
    if listed := [key for name in names for key in known.get(name, ())]:
        return given_keys(listed), "[people]"
    on_host = settings.login if login.lower() == ME else login
    pages = list(_key_pages(on_host, settings.keys_url, remote_url)) if on_host else []
    for page in pages:
        if keys := public_keys_in(_download(page)):
            return keys, page
    if login.lower() == ME and (keys := own_keys(settings, env)):
        return keys, "this machine"
    raise OnwardError(
        "no_recipient",
        f"No key of {one_line(login)} is in {' or at '.join(('[people]', *pages))}.",
        f"Ask for their public key, and pass it with --key or add it to [people]. {_KINDS}",
    )


def _key_pages(login: str, template: str | None, remote_url: str | None) -> Iterator[str]:
    """GitHub, GitLab and Gitea publish them. Gitea may be under a path, and GitLab has groups."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", login, re.ASCII):
        return
    if template:
        yield template.replace("$login", login)
    elif ssh := re.match(
        r"ssh://(?:[^@/]+@)?([\w.-]+)|(?:[^@/]+@)?([\w.-]+):(?!//)", remote_url or ""
    ):
        yield f"https://{ssh[1] or ssh[2]}/{login}.keys"
    elif (url := urlsplit(remote_url or "")).scheme in ("http", "https"):
        site = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        prefix = url.path.rstrip("/").rsplit("/", 2)[0]
        yield from dict.fromkeys((f"{site}{prefix}/{login}.keys", f"{site}/{login}.keys"))


def _download(page: str) -> str:
    """A web page is not a list of keys, whatever somebody has written on it."""
    from http.client import HTTPException
    from urllib.request import urlopen

    with suppress(OSError, ValueError, HTTPException), urlopen(page, timeout=10) as response:
        if response.headers.get_content_type() != "text/html":
            return str(response.read(MAX_KEY_BYTES).decode(errors="replace"))
    return ""
