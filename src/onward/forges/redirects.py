"""Which redirects are followed, and which of them with the token."""

import re

from httpx2 import URL, Response

MOST_REDIRECTS = 5
_API = "/api/v1/"
_REPOSITORY = re.compile(r"/api/v1/repos/[^/?]+/[^/?]+")


def destination(response: Response) -> URL | None:
    """Return the web address that a response redirects to, unless it is Gitea's login page."""
    if not response.has_redirect_location:
        return None
    url = response.url.join(response.headers["Location"])
    return url if url.scheme in ("http", "https") and not url.path.endswith("/user/login") else None


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def moved_api_path(response: Response, path: str) -> str | None:
    """Return the path at which to repeat an API request, or None if it must not be repeated.

    What comes before /api/v1 is dropped: Gitea takes it from its ROOT_URL, which may not be the
    address in use. A write is repeated only if the repository's name is all that changed, since
    any other redirect may be the answer to a write that took effect.
    """
    url = destination(response)
    if not (url and same_origin(url, response.url) and path.startswith(_API)):
        return None
    _, api, rest = url.raw_path.decode().partition("?")[0].partition(_API)
    if not api:
        return None
    if response.request.method == "GET":
        return api + rest
    return api + rest if response.status_code != 303 and renaming(path, api + rest) else None


def renaming(path: str, moved: str) -> tuple[str, str] | None:
    """Return the repository's old and new paths, if two API paths differ in nothing else."""
    old, new = _REPOSITORY.match(path), _REPOSITORY.match(moved)
    if old and new and old[0] != new[0] and path[old.end() :] == moved[new.end() :]:
        return old[0], new[0]
    return None


def renamed(path: str, names: dict[str, str]) -> str:
    """Return an API path with its repository's new path, if `names` has one."""
    return _REPOSITORY.sub(lambda old: names.get(old[0], old[0]), path, count=1)
