"""Where a remote's GitHub API is, and which variables hold its token. Nothing here asks a site."""

import re
from collections.abc import Mapping
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from onward.model.remote_url import RemoteUrl
from onward.model.tokens import COM_VARIABLES, ENTERPRISE_VARIABLES

GITHUB_COM = "github.com"
# A parcel can name a repository, and that name must not lead to any other path of the API.
REPOSITORY_NAME = re.compile(r"\w[\w.-]*/(?!\.+$)[\w.-]+")
_SERVER_API = "/api/v3"
_PORTS = {"http": ":80", "https": ":443"}


class Site(NamedTuple):
    web: str  # the address above owner/name
    api: str
    host: str  # whose token it takes, as gh names it; it may have a port
    variables: tuple[str, ...]  # that may hold the token, in order


def certain_site(remote: RemoteUrl, github_api: str | None, env: Mapping[str, str]) -> Site | None:
    """Return the remote's site if its host says so: one of GitHub's own, or `github_api`'s."""
    named = named_site(github_api, env) if github_api else None
    if cloud := _cloud_site(remote.host, env):
        if not named or _is_a_server_elsewhere(named) or _cloud_site(named.host, env):
            return _with_own_variables(cloud, _named_server(named, env))
        # A proxy on this machine is no other site, unless it leads to an Enterprise Server.
        is_own_proxy = _is_loopback(named.api) and not named.api.endswith(_SERVER_API)
        cloud = _with_own_variables(cloud, _named_server(None, env))
        return (cloud if is_own_proxy else named)._replace(web=cloud.web, api=named.api)
    if named and remote.is_http:
        return named if _place(remote.origin) == named.host else None
    return named if named and remote.host == urlsplit(named.web).hostname else None


def fallback_site(remote: RemoteUrl | None, github_api: str, env: Mapping[str, str]) -> Site | None:
    """Return `github_api`'s site for a remote on no other forge. A local path is given as None."""
    named = named_site(github_api, env)
    if not (remote and remote.site):
        return named
    if _is_a_server_elsewhere(named) or _cloud_site(named.host, env):
        return None
    return named._replace(web=remote.site)


def named_site(github_api: str, env: Mapping[str, str]) -> Site:
    """Return the site whose API root the user has named."""
    parts, place = urlsplit(github_api.strip()), _place(github_api.strip())
    if cloud := _cloud_site(place, env):
        return cloud
    api = f"{parts.scheme}://{place}{parts.path.rstrip('/')}"
    if api.endswith(_SERVER_API):
        return Site(api.removesuffix(_SERVER_API), api, place, ENTERPRISE_VARIABLES)
    host = place.removeprefix("api.")
    return Site(f"{parts.scheme}://{host}", api, host, ENTERPRISE_VARIABLES)


def possible_server(remote: RemoteUrl, github_api: str | None, env: Mapping[str, str]) -> Site:
    """Return the site that the remote would have on an Enterprise Server.

    If `github_api` or GH_HOST names another server, the variables hold that server's token.
    """
    # As for gh, the token does not cross a network in the clear just because git does.
    scheme = remote.scheme if remote.is_http and _is_loopback(remote.origin) else "https"
    host = _place(remote.origin) if remote.is_http else remote.host
    owner = _named_server(named_site(github_api, env) if github_api else None, env)
    is_ours = owner in (None, host, remote.host)
    web = f"{scheme}://{host}"
    return Site(web, web + _SERVER_API, host, ENTERPRISE_VARIABLES if is_ours else ())


def token_in_variables(site: Site, env: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the first of the site's variables that is set, with its value."""
    return next(((name, v) for name in site.variables if (v := env.get(name, "").strip())), None)


def _cloud_site(host: str, env: Mapping[str, str]) -> Site | None:
    """Return the site of github.com, or of an enterprise's own subdomain of ghe.com."""
    labels = host.rstrip(".").split(".")
    if labels[-2:] == ["github", "com"]:
        return Site("https://github.com", "https://api.github.com", GITHUB_COM, COM_VARIABLES)
    if labels[-2:] != ["ghe", "com"] or len(labels) < 3:
        return None
    host = ".".join(labels[-3:])
    # gh also gives GH_TOKEN to ghe.com, but only GH_HOST shows that it is not github.com's.
    variables = (*(COM_VARIABLES if _gh_host(env) == host else ()), *ENTERPRISE_VARIABLES)
    return Site(f"https://{host}", f"https://api.{host}", host, variables)


def _named_server(named: Site | None, env: Mapping[str, str]) -> str | None:
    """Return the host that GH_ENTERPRISE_TOKEN is for, if `github_api` or GH_HOST says so."""
    hosts = (named.host if named else "", _gh_host(env))
    return next((each for each in hosts if each not in ("", GITHUB_COM)), None)


def _with_own_variables(cloud: Site, server: str | None) -> Site:
    """Return the site without the variables that hold another server's token."""
    if server in (None, cloud.host):
        return cloud
    own = (name for name in cloud.variables if name not in ENTERPRISE_VARIABLES)
    return cloud._replace(variables=tuple(own))


def _gh_host(env: Mapping[str, str]) -> str:
    return env.get("GH_HOST", "").strip().lower()


def _is_a_server_elsewhere(site: Site) -> bool:
    return site.api.endswith(_SERVER_API) and not _is_loopback(site.api)


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _place(url: str) -> str:
    """Return an address's host, with its port unless that is the usual one."""
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2].lower().removesuffix(_PORTS.get(parts.scheme, ""))
