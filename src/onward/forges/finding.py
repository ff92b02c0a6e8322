"""From a git remote's address to its forge, and to the one token that may go there."""

import hashlib
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from onward.forges.logins import TEA_LOGIN, TOKEN_VARIABLE, Login, tea_logins
from onward.forges.protocol import Forge
from onward.forges.ssh_aliases import real_host
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.remote_url import RemoteUrl
from onward.redaction.known_values import known_values
from onward.settings.files import read_people
from onward.system.home import Home

_OTHER_FORGES = ("github.com", "ssh.github.com", "gitlab.com", "bitbucket.org")
_PORTS = {"http": ":80", "https": ":443"}


class NoForgeError(OnwardError):
    def __init__(self, message: str, advice: str, *remedies: Remedy) -> None:
        super().__init__(ErrorKind.NO_FORGE, message, advice, *remedies)


class NotSignedInError(NoForgeError):
    """The remote may be on a Gitea, but its token is missing, or its address (`site`) too."""

    def __init__(self, message: str, advice: str, remote: RemoteUrl, site: str | None) -> None:
        super().__init__(message, advice, TEA_LOGIN)
        self.repository, self.site = unquote(remote.repository or ""), site


def find_forge(home: Home, url: str, root: Path) -> Forge:
    remote = RemoteUrl.parse(url)
    if not (remote and remote.repository) or remote.host in _OTHER_FORGES:
        raise NoForgeError("The repository's remote is not on a Gitea.", "Issues work only there.")
    people, logins = read_people(home.settings), tea_logins(home.env)
    configured = _site(people.gitea_url) if people.gitea_url else None
    site = _site_for(remote, configured, logins, home.env)
    login = next((each for each in logins if _site(each.url) == site), None)
    token = login.token.strip() if login else ""
    # With gitea_url set, that is where the variable's token is from.
    if not token and configured in (None, site):
        token = home.env.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        advice = f"Put one in {TOKEN_VARIABLE}, or give it to tea. Onward reads no keyring."
        raise NotSignedInError(f"There is no usable token for {site}.", advice, remote, site)
    from onward.forges.certificates import trust_for
    from onward.forges.gitea import Gitea

    # Nothing but the remote names this site, and that alone is no reason to give it the token.
    if not (login or configured or answers_as_gitea(home, site, root)):
        raise NoForgeError(f"{site} does not answer as a Gitea.", "If it is one, set gitea_url.")
    known = partial(known_values, root, home.env)
    verify = not (login and login.insecure) and trust_for(site, root, home.env)
    repository = unquote(remote.repository)
    return Gitea(site, repository, token, known, verify=verify, vouched=people.gitea_writers)


def _site_for(
    remote: RemoteUrl, configured: str | None, logins: list[Login], env: Mapping[str, str]
) -> str:
    if configured and urlsplit(configured).hostname == remote.host:
        return configured
    if remote.site:
        return _site(remote.site)
    if site := _site_of_login_at(remote.host, logins) or configured:
        return site
    if logins and (site := _site_of_login_at(real_host(remote.host, env), logins)):
        return site
    message = f"The remote is reached by SSH at {remote.host}, which does not tell where Gitea is."
    advice = 'Set gitea_url = "https://…" in your settings, or log in.'
    raise NotSignedInError(message, advice, remote, None)


def _site_of_login_at(host: str, logins: list[Login]) -> str | None:
    for login in logins:
        ssh_host = login.ssh_host.lower().partition(":")[0]
        if host in (ssh_host, urlsplit(_site(login.url)).hostname):
            return _site(login.url)
    return None


def _site(url: str) -> str:
    """Return a site's address in one spelling, without a user name or password."""
    parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
    place = parts.netloc.rpartition("@")[2].lower().removesuffix(_PORTS.get(parts.scheme, ""))
    return f"{parts.scheme}://{place}{parts.path.rstrip('/').removesuffix('/api/v1')}"


def answers_as_gitea(home: Home, site: str, root: Path) -> bool:
    """Return whether the site is a Gitea, asking it without a token. A yes is remembered."""
    from onward.forges.certificates import trust_for
    from onward.forges.gitea import is_gitea

    mark = home.state / "forges" / f"{hashlib.sha256(site.encode()).hexdigest()[:24]}.is-gitea"
    if not mark.exists():
        if not is_gitea(site, verify=trust_for(site, root, home.env)):
            return False
        home.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.parent.mkdir(exist_ok=True)
        mark.touch()
    return True
