"""One repository on GitHub: the requests that every part of the adapter makes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar
from urllib.parse import quote

from httpx2 import Response

from onward.forges import github_records as records
from onward.forges.api import ForgeError
from onward.forges.github_api import GitHubApi, may_have_arrived
from onward.forges.github_reader import Reader
from onward.forges.redacting import redacted_fields
from onward.model.errors import ErrorKind, OnwardError

Answer = TypeVar("Answer")


class Repository:
    def __init__(
        self, api: GitHubApi, site: str, repository: str, known: Callable[[], Sequence[str]]
    ) -> None:
        self.site, self.repository = site, repository
        self.keys_page = f"{site}/settings/keys"
        self._api, self._reader, self._known = api, Reader(api), known
        self._repo = f"/repos/{quote(repository)}"
        self._me = cache(lambda: self._reader.get("/user", records.User).login)

    def url_of(self, number: int, *, is_pull: bool = False) -> str:
        return f"{self.site}/{self.repository}/{'pull' if is_pull else 'issues'}/{number}"

    def me(self) -> str:
        return self._me()

    def _record(self) -> records.Repository:
        with self._missing(ErrorKind.NO_FORGE, f"repository {self.repository}"):
            return self._reader.get(self._repo, records.Repository)

    def _write(self, method: str, path: str, /, **fields: object) -> Response:
        """Send a write, with the secrets in its text masked."""
        body = redacted_fields(fields, self._known, is_edit=method == "PATCH") if fields else None
        return self._api.ask(method, self._repo + path, json=body)

    def _as_sent(self, text: str) -> str:
        return str(redacted_fields({"body": text}, self._known, is_edit=False)["body"])

    def _once(self, write: Callable[[], Answer], find: Callable[[], Answer | None]) -> Answer:
        """Make a write. If its answer is lost, look for its effect, and never send it again."""
        try:
            return write()
        except ForgeError as error:
            with suppress(OnwardError):
                if may_have_arrived(error) and (found := find()):
                    return found
            raise

    @contextmanager
    def _missing(self, kind: ErrorKind, what: str) -> Iterator[None]:
        """Turn a 404 or 410 into an error of this kind. GitHub answers 404 for what is private."""
        try:
            yield
        except ForgeError as error:
            if error.status not in (404, 410):
                raise
            advice = "Check that it exists, and that your token has access to the repository."
            if not error.said:  # GitHub's API always gives a reason
                advice = self._api.not_the_api().problem.advice
            raise OnwardError(kind, f"{self.site} shows you no {what}.", advice) from error
