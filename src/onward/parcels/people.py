"""Who a parcel is for, and where their keys are found."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.remote_url import RemoteUrl
from onward.model.text import one_line
from onward.parcels.keys import (
    MAX_KEY_BYTES,
    PublicKey,
    key_files,
    public_half,
    public_keys_in,
    read_key_file,
)
from onward.settings.files import UserSettings, read_people
from onward.system import silence
from onward.system.files import typed_path

ME, THIS_MACHINE = "me", "this machine"
LOGIN = r"(?a)\w[\w.-]{0,99}"
_KINDS = "age can use ssh-ed25519 keys, ssh-rsa keys of 2,048 to 4,096 bits, and age1 keys."
_CAUSES = {
    "PRIVATE KEY|SECRET-KEY": "is a private key; give the public key instead",
    "BEGIN SSH2": "is in the SSH2 format, which `ssh-keygen -i` converts",
    "\0": "is not UTF-8",
    "": "holds no usable public key",
}
_GIVE_KEY = Remedy.retry("Give their key", keys=Placeholder("PUBLIC_KEY"))


class UnwellHostError(OnwardError):
    """The host did not say whether it has a person's keys."""

    def __init__(self, kind: ErrorKind, page: str, what: str) -> None:
        message = f"The keys cannot be looked up, as {page} {what}."
        super().__init__(kind, message, "", Remedy.retry(), _GIVE_KEY)


def given_keys(given: Sequence[str], folder: str = "") -> list[PublicKey]:
    """Return the keys that were given. Each text is a public key, or the path of a file of them."""
    keys = []
    for text in given:
        content = _content_of(text, folder)
        if not (found := public_keys_in(content)):
            shown = one_line(text, 16) if content is text else text  # it may be a private one
            cause = next(said for sign, said in _CAUSES.items() if re.search(sign, content))
            raise OnwardError(ErrorKind.BAD_KEY, f"{shown} {cause}.", _KINDS)
        keys += found
    return keys


def _content_of(text: str, folder: str) -> str:
    if re.search(r"\bAAAA|age1\w{20}|SECRET-KEY|PRIVATE KEY", text):
        return text
    return read_key_file(typed_path(text, folder)).decode(errors="replace")


def own_keys(settings: UserSettings, env: Mapping[str, str]) -> list[PublicKey]:
    return [key for file in own_key_files(settings, env) for key in public_half(file)]


def own_key_files(settings: UserSettings, env: Mapping[str, str]) -> list[Path]:
    return key_files(env, list(map(typed_path, settings.identity)))


def keys_of(
    login: str, settings_file: Path, remote_url: str | None, env: Mapping[str, str]
) -> tuple[list[PublicKey], str]:
    """Return a person's public keys, and where they were found."""
    settings = read_people(settings_file)
    known = {name.lower(): keys for name, keys in settings.people.items()}
    names = (ME, (settings.login or ME).lower()) if login.lower() == ME else (login.lower(),)
    if listed := [key for name in names for key in known.get(name, ())]:
        contents = [_content_of(each, str(settings_file.parent)) for each in listed]
        if keys := public_keys_in("\n".join(contents)):  # they may have other kinds as well
            return keys, "[people]"
        raise OnwardError(
            ErrorKind.BAD_KEY, f"[people] has no usable key of {one_line(login)}.", _KINDS
        )
    on_host = settings.login if login.lower() == ME else login
    pages = list(key_pages(on_host, settings.keys_url, remote_url)) if on_host else []
    failure = None
    try:
        for page in pages:
            if keys := public_keys_in(_download(page)):
                return keys, page
    except UnwellHostError as error:
        failure = error
    if login.lower() == ME and (keys := own_keys(settings, env)):
        return keys, THIS_MACHINE
    places = " or at ".join((f"under [people] in {settings_file}", *pages))
    raise failure or OnwardError(
        ErrorKind.NO_RECIPIENT,
        f"Onward found no public key for {one_line(login)}. It looked {places}.",
        f"Ask them for their public key. To use it every time, add it to [people]. {_KINDS}",
        _GIVE_KEY,
    )


def key_pages(login: str, template: str | None, remote_url: str | None) -> Iterator[str]:
    """Yield the addresses at which the login's public keys may be published.

    GitHub, GitLab and Gitea publish them. Gitea may be under a path, and GitLab has groups.
    """
    if not re.fullmatch(LOGIN, login):
        return
    remote = RemoteUrl.parse(remote_url or "")
    if template:
        yield template.replace("$login", login)
    elif remote and remote.is_http:
        yield from dict.fromkeys(f"{site}/{login}.keys" for site in (remote.site, remote.origin))
    elif remote and remote.scheme == "ssh" and re.fullmatch(r"[\w.-]+", remote.host):
        yield f"https://{remote.host}/{login}.keys"


def _download(page: str) -> str:
    """Return the start of a page of keys, or "" if there is none or it is HTML.

    Anyone may have written a key on an ordinary web page, so HTML never counts.
    """
    import httpx2

    from onward.system.slow_requests import while_site_lives

    plain = {"Accept-Encoding": "identity"}  # so that the limit counts what is kept in memory

    def read(client: httpx2.Client) -> str:
        with client.stream("GET", page, headers=plain, follow_redirects=True) as response:
            if response.is_server_error:
                what = f"answers {response.status_code}"
                raise UnwellHostError(ErrorKind.FORGE_REFUSED, page, what)
            is_html = response.headers.get("Content-Type", "").lower().startswith("text/html")
            if is_html or not response.is_success:
                return ""
            return next(response.iter_raw(MAX_KEY_BYTES), b"").decode(errors="replace")

    with (
        suppress(httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError),
        httpx2.Client(timeout=silence.STALL_SECONDS) as client,
    ):
        try:
            return while_site_lives(lambda: read(client), client, page.rpartition("/")[0])
        except (TimeoutError, httpx2.TimeoutException):
            raise UnwellHostError(ErrorKind.FORGE_UNREACHABLE, page, "does not answer") from None
    return ""
