"""Reading records and whole lists from Gitea's API."""

import math
from typing import Any, TypeVar

from httpx2 import Response
from msgspec import defstruct

from onward.forges.api import Api
from onward.forges.paging import PAGE_SIZE, Page, all_pages
from onward.model.issue import number_in

Answer = TypeVar("Answer")


class Reader:
    def __init__(self, api: Api) -> None:
        self._api = api

    def get(self, path: str, kind: type[Answer]) -> Answer:
        return self._api.decoded(self._api.ask("GET", f"/api/v1{path}"), kind)

    def every(
        self, path: str, kind: type[Answer], /, enough: float = math.inf, **query: object
    ) -> list[Answer]:
        """Return all of a list, or its first pages once they hold `enough` records."""
        return self.with_first_response(path, kind, enough, **query)[0]

    def with_first_response(
        self, path: str, kind: type[Answer], /, enough: float = math.inf, **query: object
    ) -> tuple[list[Answer], Response]:
        def ask(**page: int) -> Response:
            params = query | page | {"limit": PAGE_SIZE}
            return self._api.ask("GET", f"/api/v1{path}", params=params)

        def read(response: Response) -> Page[Answer]:
            listed: Any = list.__class_getitem__(kind)
            items = self._api.decoded(response, listed | None)  # Go may write no items as null
            return Page(items or [], total_in(response))

        # With no page named, an older Gitea gives all of a repository's comments, and far sooner.
        first = ask()
        return all_pages(read(first), lambda number: read(ask(page=number)), _id, enough), first

    def every_in(self, field: str, path: str, kind: type[Answer], **query: object) -> list[Answer]:
        """Return all of a list that Gitea wraps in an object, under the name `field`."""
        listed: Any = list.__class_getitem__(kind)
        wrapper = defstruct("Wrapper", [(field, listed | None), ("total_count", int)])

        def fetch(number: int) -> Page[Answer]:
            params = query | {"page": number, "limit": PAGE_SIZE}
            response = self._api.ask("GET", f"/api/v1{path}", params=params)
            page: Any = self._api.decoded(response, wrapper)
            return Page(getattr(page, field) or [], page.total_count)

        return all_pages(fetch(1), fetch, _id)


def total_in(response: Response) -> int | None:
    text = response.headers.get("X-Total-Count", "")
    return 0 if text == "0" else number_in(text)


def _id(record: Any) -> int:
    return int(record.id)
