"""Requests about one Gitea repository, shared by the parts of the adapter."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from ssl import SSLContext
from typing import Any, TypeVar
from urllib.parse import quote

from httpx2 import Response

from onward.forges import gitea_records as records
from onward.forges.api import Api, ForgeError
from onward.forges.gitea_reader import Reader
from onward.forges.redacting import redacted_fields
from onward.model.errors import ErrorKind, OnwardError

Answer = TypeVar("Answer")


class GiteaClient:
    def __init__(
        self,
        site: str,
        repository: str,
        token: str,
        known: Callable[[], Sequence[str]],
        *,
        verify: SSLContext | bool,
    ) -> None:
        self._known = lambda: (token, *known())
        self.site, self.repository = site, repository
        self._api = Api(site, token, verify=verify)
        self._reader = Reader(self._api)
        self._repo = f"/repos/{quote(repository)}"
        self.me: Callable[[], str] = cache(lambda: self._get("/user", records.User).login)

    def url_of(self, number: int, *, is_pull: bool = False) -> str:
        return f"{self.site}/{self.repository}/{'pulls' if is_pull else 'issues'}/{number}"

    def _ask(self, method: str, path: str, **options: Any) -> Response:
        if "json" in options:
            options["json"] = self._redacted(options["json"], is_edit=method == "PATCH")
        return self._api.ask(method, f"/api/v1{path}", **options)

    def _redacted(self, fields: dict[str, Any], *, is_edit: bool = False) -> dict[str, Any]:
        return redacted_fields(fields, self._known, is_edit=is_edit)

    def _get(self, path: str, kind: type[Answer]) -> Answer:
        return self._reader.get(path, kind)

    def _send(self, method: str, path: str, kind: type[Answer], /, **fields: object) -> Answer:
        return self._api.decoded(self._ask(method, self._repo + path, json=fields), kind)

    @contextmanager
    def _missing(self, kind: ErrorKind, what: str) -> Iterator[None]:
        """Turn a 404 into an error of this kind. Gitea also answers 404 for what is private."""
        try:
            yield
        except ForgeError as error:
            if error.status != 404:
                raise
            advice = "Check your access. If Gitea is under a path, name its address in gitea_url."
            raise OnwardError(kind, f"{self.site} shows you no {what}.", advice) from error


def unless_hidden(ask: Callable[[], Answer]) -> Answer | None:
    """Return the answer, or None if this token may not have it."""
    try:
        return ask()
    except ForgeError as error:
        if error.status in (403, 404):
            return None
        raise
