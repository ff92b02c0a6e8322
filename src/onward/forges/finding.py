"""From a git remote's address to its forge, and to the one token that may go there."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from onward.forges.github_finding import is_server, open_github, signed_in_server
from onward.forges.github_logins import Token, gh_login, token_for
from onward.forges.github_sites import (
    REPOSITORY_NAME,
    Site,
    certain_site,
    fallback_site,
    named_site,
    possible_server,
)
from onward.forges.logins import TEA_LOGIN, TOKEN_VARIABLE, Login, known_tokens, tea_logins
from onward.forges.protocol import Forge
from onward.forges.recognised import is_recognised
from onward.forges.ssh_aliases import real_host
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.remote_url import RemoteUrl
from onward.model.tokens import VARIABLES
from onward.redaction.known_values import known_values
from onward.settings.files import UserSettings, read_people
from onward.system.git import ask
from onward.system.home import Home

_OTHER_FORGES = ("gitlab.com", "bitbucket.org")
_PORTS = {"http": ":80", "https": ":443"}


class NoForgeError(OnwardError):
    def __init__(self, message: str, advice: str, *remedies: Remedy) -> None:
        super().__init__(ErrorKind.NO_FORGE, message, advice, *remedies)


class NotSignedInError(NoForgeError):
    """The remote may be on a forge, but its token is missing, or its address (`site`) too."""

    def __init__(
        self,
        message: str,
        advice: str,
        remote: RemoteUrl,
        site: str | None,
        login: Remedy = TEA_LOGIN,
    ) -> None:
        super().__init__(message, advice, login)
        self.repository, self.site = unquote(remote.repository or ""), site


def find_forge(home: Home, url: str, root: Path, name: str | None = None) -> Forge:
    """Return the forge of the remote `name`, whose address is `url` once git has rewritten it."""
    people, remote = read_people(home.settings), RemoteUrl.parse(url)
    github_api = people.github_api
    if remote and (not remote.repository or remote.host in _OTHER_FORGES):
        raise _on_no_forge()
    # `insteadOf` may lead to a mirror, and then only the address as written tells the site.
    written = ask(root, "config", "--get", f"remote.{name}.url") if name and github_api else None
    addresses = _addresses(home, remote, people)
    if written != url:
        addresses += _addresses(home, RemoteUrl.parse(written or ""), people)
    sites = ((each, certain_site(each, github_api, home.env)) for each in addresses)
    if places := [(each, site) for each, site in sites if site]:
        return _github(home, places, root)
    try:
        return _self_hosted(home, remote, addresses, people, root)
    except NoForgeError:
        site = fallback_site(remote, github_api, home.env) if github_api else None
        if not site or (remote and _is_known_gitea(home, remote, people)):
            raise
    path = os.path.normpath(root / url.removesuffix("/.git").removeprefix("file://"))
    return _if_it_exists(_github(home, [(remote or RemoteUrl("file", "", "", path), site)], root))


def _on_no_forge() -> NoForgeError:
    message = "The repository's remote is not on GitHub or a Gitea."
    return NoForgeError(message, "Issues and pull requests work only there.")


def _addresses(home: Home, remote: RemoteUrl | None, people: UserSettings) -> list[RemoteUrl]:
    """Return the addresses at which to look for GitHub: behind an SSH alias, and as it is."""
    if remote is None:
        return []
    if certain_site(remote, people.github_api, home.env):
        return [remote]
    if _is_known_gitea(home, remote, people):
        return []
    host = remote.host if remote.is_http else real_host(remote.host, home.env)
    return list(dict.fromkeys((remote._replace(host=host), remote)))


def _if_it_exists(forge: Forge) -> Forge:
    """Return the forge if it has the repository, whose place there is only a guess."""
    try:
        forge.project()
    except OnwardError as error:
        if error.problem.kind != ErrorKind.NO_FORGE:
            raise
        advice = "Onward looked there because of the setting github_api."
        raise NoForgeError(str(error), advice) from error
    return forge


def _advice_for_a_server(env: Mapping[str, str]) -> str:
    if env.get("GH_ENTERPRISE_TOKEN"):
        return "For a GitHub Enterprise Server, set github_api to its address with /api/v3."
    return "For a GitHub Enterprise Server, log in with gh, or set GH_ENTERPRISE_TOKEN."


def _github(home: Home, places: list[tuple[RemoteUrl, Site]], root: Path) -> Forge:
    for remote, site in places:
        if token := token_for(site, home.env):
            return _open_github(home, remote, site, token, root)
    remote, site = places[0]
    variables = [name for name in site.variables if name != "GITHUB_ENTERPRISE_TOKEN"]
    advice = f"Put one in {' or '.join(variables)}, or log in with gh." if variables else ""
    if unused := [name for name in VARIABLES if home.env.get(name, "").strip()]:
        advice += f" {unused[0]} is for another site, so Onward does not send it there."
    message = f"There is no token for {site.host}."
    raise NotSignedInError(message, advice.strip(), remote, site.web, gh_login(site))


def _open_github(home: Home, remote: RemoteUrl, site: Site, token: Token, root: Path) -> Forge:
    repository = unquote(remote.repository or "")
    if not REPOSITORY_NAME.fullmatch(repository):
        raise _on_no_forge()
    if not token.is_usable:
        message = f"The token from {token.source} has a space or a character that no token has."
        raise NotSignedInError(message, "Copy it again.", remote, site.web, gh_login(site))
    return open_github(home, site, token, repository, root)


def _self_hosted(
    home: Home,
    remote: RemoteUrl | None,
    addresses: list[RemoteUrl],
    people: UserSettings,
    root: Path,
) -> Forge:
    """Return the Enterprise Server or the Gitea that the remote is on."""
    for each in addresses:
        if found := signed_in_server(home, each, people.github_api, root):
            return _open_github(home, each, *found, root)
    if remote is None:
        raise _on_no_forge()
    return _gitea(home, remote, people, root)


def _is_known_gitea(home: Home, remote: RemoteUrl, people: UserSettings) -> bool:
    """Return whether the settings, tea or an earlier answer say that the remote is on a Gitea."""
    named = [people.gitea_url] if people.gitea_url else []
    logins = []
    with suppress(OnwardError):  # tea's settings are reported where they are needed
        logins = tea_logins(home.env)
    if not remote.site:
        hosts = [urlsplit(_site(each)).hostname for each in named]
        return remote.host in hosts or bool(_site_of_login_at(remote.host, logins))
    sites = [_site(each) for each in (*named, *(login.url for login in logins))]
    return _site(remote.site) in sites or is_recognised(home, _site(remote.site), "gitea")


def _gitea(home: Home, remote: RemoteUrl, people: UserSettings, root: Path) -> Forge:
    logins = tea_logins(home.env)
    configured = _site(people.gitea_url) if people.gitea_url else None
    site = _site_for(remote, configured, logins, home.env)
    login = next((each for each in logins if _site(each.url) == site), None)
    token = login.token.strip() if login else ""
    # With gitea_url set, that is where the variable's token is from.
    if not token and configured in (None, site):
        token = home.env.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        advice = f"Put one in {TOKEN_VARIABLE}, or give it to tea. Onward reads no keyring."
        if not (login or configured == site or is_recognised(home, site, "gitea")):
            advice += f" {_advice_for_a_server(home.env)}"
        raise NotSignedInError(f"There is no usable token for {site}.", advice, remote, site)
    from onward.forges.certificates import trust_for
    from onward.forges.gitea import Gitea

    # Nothing but the remote names this site, and that alone is no reason to give it the token.
    if not (login or configured or _answers_as_gitea(home, site, root)):
        advice = f"If it is one, set gitea_url. {_advice_for_a_server(home.env)}"
        raise NoForgeError(f"{site} does not answer as a Gitea.", advice)
    known = partial(known_values, root, home.env)
    verify = not (login and login.insecure) and trust_for(site, root, home.env)
    repository = unquote(remote.repository or "")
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
    advice = f'Set gitea_url = "https://…" in your settings, or log in. {_advice_for_a_server(env)}'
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


def answers_as_forge(home: Home, site: str, root: Path) -> bool:
    """Return whether the site is GitHub or a Gitea, asking it without a token if need be."""
    remote, github_api = RemoteUrl.parse(site), read_people(home.settings).github_api
    if not remote:
        return False
    if certain_site(remote, github_api, home.env) or is_recognised(home, site, "github"):
        return True
    if _answers_as_gitea(home, site, root):
        return True
    with suppress(OnwardError):  # it may not serve HTTPS
        return is_server(home, possible_server(remote, github_api, home.env), root)
    return False


def _answers_as_gitea(home: Home, site: str, root: Path) -> bool:
    from onward.forges.certificates import trust_for
    from onward.forges.gitea import is_gitea

    return is_recognised(
        home, site, "gitea", lambda: is_gitea(site, verify=trust_for(site, root, home.env))
    )


def tokens_to_redact(home: Home, root: Path) -> dict[str, str]:
    """Return the user's tokens for every forge, with what gh has for this repository's hosts."""
    urls = (ask(root, "remote", "--verbose") or "").split()[1::3] if root.is_dir() else []
    remotes = [remote for url in set(urls) if (remote := RemoteUrl.parse(url))]
    sites = [possible_server(each, None, home.env) for each in remotes]
    with suppress(OnwardError):
        if github_api := read_people(home.settings).github_api:
            sites.append(named_site(github_api, home.env))
    return known_tokens(home.env, [each.host for each in sites])
