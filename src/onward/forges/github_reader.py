"""Reading records and lists from GitHub. Every read is conditional: an unchanged one is free."""

import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec
from httpx2 import URL, InvalidURL, QueryParams, Response
from msgspec import Struct

from onward.forges import redirects
from onward.forges.api import ForgeError
from onward.forges.github_api import GitHubApi
from onward.forges.github_cache import is_within

Answer = TypeVar("Answer")

PAGE_SIZE = 100  # GitHub's largest
# A refusal or a redirect has no ETag, so asking again would cost quota each time.
_REMEMBERED_SECONDS = 3600


class _Page(Struct):
    content: bytes = b""
    etag: str = ""
    next: str | None = None  # the path of the list's next page
    moved: str | None = None  # the path that a permanent redirect led to
    at: float = 0


class Reader:
    def __init__(self, api: GitHubApi) -> None:
        self.api, self.cache = api, api.cache

    def get(self, path: str, kind: type[Answer]) -> Answer:
        return self._decoded(self._page(path).content, kind)

    def every(
        self, path: str, kind: type[Answer], /, inside: str = "", **query: str
    ) -> list[Answer]:
        """Return all of a list, each record once. `inside` is its field, if it is in an object."""
        pages = self.pages(path, kind, inside, **query)
        return list({_key(each): each for page in pages for each in page}.values())

    def pages(
        self, path: str, kind: type[Answer], /, inside: str = "", **query: str
    ) -> Iterator[list[Answer]]:
        """Yield a list's pages, following `Link`."""
        listed: Any = list.__class_getitem__(kind)
        wanted: str | None = f"{path}?{QueryParams(query).set('per_page', PAGE_SIZE)}"
        seen, longest = set[str](), 0
        while wanted and wanted not in seen:
            page = self._page(wanted)
            content = self._field(page.content, inside) if inside else page.content
            items = self._decoded(content, listed)
            if not items or (fingerprint := str(hash(page.content))) in seen:
                return
            yield items
            seen |= {wanted, fingerprint}
            # An ETag does not cover `Link`, so a full last page may have gained a successor.
            is_full = len(items) == (longest or PAGE_SIZE)
            wanted, longest = page.next or (_following(wanted) if is_full else None), len(items)

    def unless_hidden(self, name: str, ask: Callable[[], Answer]) -> Answer | None:
        """Return the answer, or None if this server or this token lacks what `name` stands for."""
        key = f"hidden {name}"
        if is_within(_REMEMBERED_SECONDS, self.cache.read(key, float) or 0):
            return None
        if (answer := unless_refused(ask)) is None:
            self.cache.write(key, time.time())
        return answer

    def forget_hidden(self, name: str) -> None:
        self.cache.forget(f"hidden {name}")

    def _page(self, path: str) -> _Page:
        for _ in range(redirects.MOST_REDIRECTS):
            page = self.cache.read(path, _Page) or _Page()
            if not (page.moved and is_within(_REMEMBERED_SECONDS, page.at)):
                page = self._ask(path, page)
            if not page.moved:
                return page
            path = page.moved
        raise self.api.not_the_api()

    def _ask(self, path: str, kept: _Page) -> _Page:
        headers = {"If-None-Match": kept.etag} if kept.etag else {}
        response = self.api.exchange("GET", path, headers=headers)
        if response.status_code == 304 and kept.etag:
            if "link" in response.headers and (after := self._next(response, path)) != kept.next:
                kept.next = after
                self.cache.write(path, kept)
            return kept
        if moved := self.api.moved_path(response):
            page = _Page(moved=moved, at=time.time() if response.status_code in (301, 308) else 0)
        else:
            content = self.api.without_token(self.api.accepted(response, f"GET {path}").content)
            page = _Page(content, response.headers.get("etag", ""), self._next(response, path))
        self.cache.write(path, page)
        return page

    def _next(self, response: Response, path: str) -> str | None:
        """Return the next page's path. Of a link to another site, only the query is used."""
        if not (link := response.links.get("next", {}).get("url")):
            return None
        try:
            url = response.url.join(link)
        except InvalidURL as error:
            raise self.api.not_the_api() from error
        return self.api.path_of(url) or str(URL(path).copy_merge_params(url.params))

    def _field(self, content: bytes, name: str) -> bytes:
        return bytes(self._decoded(content, dict[str, msgspec.Raw]).get(name, b"[]"))

    def _decoded(self, content: bytes, kind: type[Answer]) -> Answer:
        try:
            return msgspec.json.decode(content, type=kind)
        except ValueError as error:
            raise self.api.not_the_api() from error


def unless_refused(ask: Callable[[], Answer]) -> Answer | None:
    """Return the answer, or None if it is missing or forbidden. A rate limit is still raised."""
    try:
        return ask()
    except ForgeError as error:
        if error.status in (403, 404, 410):
            return None
        raise


def _following(path: str) -> str | None:
    """Return the path of the page after this one, unless the list is paged by a cursor."""
    url = URL(path)
    number = url.params.get("page", "1")
    if "after" in url.params or not number.isdecimal():
        return None
    return str(url.copy_set_param("page", int(number) + 1))


def _key(record: object) -> object:
    return getattr(record, "id", None) or repr(record)
