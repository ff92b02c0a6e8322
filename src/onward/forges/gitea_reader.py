"""Reading records and whole lists from Gitea's API."""

import math
from typing import Any, TypeVar

from httpx2 import Response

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


def total_in(response: Response) -> int | None:
    text = response.headers.get("X-Total-Count", "")
    return 0 if text == "0" else number_in(text)


def _id(record: Any) -> int:
    return int(record.id)
