"""Recognising a remote on GitHub, and opening its repository with the right token."""

from functools import cache
from pathlib import Path

from onward.forges.github_logins import FROM_GH, Token, token_for
from onward.forges.github_sites import Site, possible_server
from onward.forges.logins import known_tokens
from onward.forges.protocol import Forge
from onward.forges.recognised import is_recognised
from onward.model.errors import OnwardError
from onward.model.remote_url import RemoteUrl
from onward.redaction.known_values import known_values
from onward.system.home import Home


def signed_in_server(
    home: Home, remote: RemoteUrl, github_api: str | None, root: Path
) -> tuple[Site, Token] | None:
    """Return the remote's Enterprise Server, if it is one and the user has a token for it.

    The site must answer as GitHub before it gets the token.
    """
    site = possible_server(remote, github_api, home.env)
    token = token_for(site, home.env)
    try:
        return (site, token) if token and is_server(home, site, root) else None
    except OnwardError:
        if site.web.startswith(f"{remote.scheme}:") or (token and token.source == FROM_GH):
            raise
        return None  # a host that git reaches in another way may not serve HTTPS


def is_server(home: Home, site: Site, root: Path) -> bool:
    """Return whether the site answers as GitHub, asking without a token. A yes is remembered."""

    def ask() -> bool:
        from onward.forges.certificates import trust_for
        from onward.forges.github_api import answers_as_github

        return answers_as_github(site.api, verify=trust_for(site.api, root, home.env))

    return is_recognised(home, site.web, "github", ask)


def open_github(home: Home, site: Site, token: Token, repository: str, root: Path) -> Forge:
    from onward.forges.certificates import trust_for
    from onward.forges.github import GitHub
    from onward.forges.github_api import GitHubApi

    api = GitHubApi(site, token, home.state, verify=trust_for(site.api, root, home.env))
    tokens = cache(lambda: (token.value, *known_tokens(home.env)))
    return GitHub(api, site.web, repository, lambda: (*tokens(), *known_values(root, home.env)))
