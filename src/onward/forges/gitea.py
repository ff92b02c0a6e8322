"""Gitea as a forge."""

import hashlib
import math
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from ssl import SSLContext
from typing import Any
from urllib.parse import quote

from onward.forges import gitea_records as records
from onward.forges.api import Api, ForgeError
from onward.forges.gitea_access import AccessFinder
from onward.forges.gitea_attachments import GiteaAttachments
from onward.forges.gitea_checks import GiteaChecks
from onward.forges.gitea_pulls import GiteaPulls
from onward.forges.gitea_reader import total_in
from onward.forges.gitea_reviews import GiteaReviews
from onward.forges.protocol import Access, Changed, StateKeeping
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Comment, Issue, Project
from onward.model.text import some

# A parcel can name a repository, and that name must not lead to any other path of the API.
_REPOSITORY_NAME = re.compile(r"\w[\w.-]*/(?!\.+$)[\w.-]+")


class Gitea(GiteaPulls, GiteaReviews, GiteaChecks):
    name = "Gitea"
    state_keeping: StateKeeping = "appended"

    def __init__(
        self,
        site: str,
        repository: str,
        token: str,
        known: Callable[[], Sequence[str]],
        *,
        verify: SSLContext | bool,
        vouched: Sequence[str] = (),
    ) -> None:
        super().__init__(site, repository, token, known, verify=verify)
        self.attachments = GiteaAttachments(self._api, self._repo)
        self._vouched, self.keys_page = vouched, f"{site}/user/settings/keys"
        named = "\0".join((site, repository, token, *vouched))
        self.identity = hashlib.sha256(named.encode()).hexdigest()[:24]
        self._id_of = cache(self._ask_id)

    def project(self) -> Project:
        found = self._get(self._repo, records.Repository)
        return Project(found.private, found.default_branch, found.default_merge_style or "merge")

    def is_also_named(self, repository: str) -> bool:
        own = self._id_of(self.repository.lower())
        return own is not None and own == self._id_of(repository.lower())

    def _ask_id(self, repository: str) -> int | None:
        """Return a repository's id, or None if Gitea does not show it or cannot be reached."""
        if not _REPOSITORY_NAME.fullmatch(repository):
            return None
        try:
            return self._get(f"/repos/{quote(repository)}", records.Repository).id
        except ForgeError as error:
            if error.status >= 500:  # to go on could give an issue a second task
                raise
            return None

    def access(self) -> Access:
        with self._missing(ErrorKind.NO_FORGE, f"repository {self.repository}"):
            return AccessFinder(self._reader, self._repo, self.me).find(self._vouched)

    def may_push(self, login: str) -> bool:
        return login.lower() in (each.lower() for each in self.access().writers)

    def keys_of(self, login: str) -> list[str]:
        path = f"/users/{quote(login, safe='')}/keys"
        return [each.key for each in self._reader.every(path, records.Key)]

    def issue(self, number: int) -> Issue:
        with self._missing(ErrorKind.NO_ISSUE, f"issue {number} in {self.repository}"):
            return self._get(f"{self._repo}/issues/{number}", records.Issue).plain()

    def issues(self, since: str | None) -> Changed:
        path, query = f"{self._repo}/issues", {"state": "all"} | _since(since)
        with self._missing(ErrorKind.NO_FORGE, f"repository {self.repository} with issues"):
            found, first = self._reader.with_first_response(path, records.Issue, math.inf, **query)
        # Gitea dates its answer at the end. Changes made while it worked may be missing from it.
        as_of = parsedate_to_datetime(first.headers["Date"]) - first.elapsed - timedelta(seconds=1)
        return Changed([each.plain() for each in found], as_of.isoformat(timespec="seconds"))

    def comments(self, number: int) -> list[Comment]:
        found = self._reader.every(f"{self._repo}/issues/{number}/comments", records.Comment)
        return [each.plain() for each in found]

    def all_comments(self, since: str | None) -> list[Comment]:
        found = self._reader.every(
            f"{self._repo}/issues/comments", records.Comment, **_since(since)
        )
        return [each.plain() for each in found]

    def has_deleted(self, *, issues: int | None, comments: int) -> bool:
        """Compare Gitea's totals. If a proxy drops them, anything may have been deleted."""
        if issues is not None and self._total("/issues", state="all") != issues:
            return True
        return self._total("/issues/comments", page=1) != comments

    def _total(self, path: str, **query: object) -> int:
        return total_in(self._ask("GET", self._repo + path, params=query | {"limit": 1})) or 0

    def create_issue(self, title: str, body: str) -> Issue:
        return self._send("POST", "/issues", records.Issue, title=title, body=body).plain()

    def set_open(self, number: int, *, is_open: bool) -> None:
        self._send(
            "PATCH", f"/issues/{number}", records.Issue, state="open" if is_open else "closed"
        )

    def assign(self, number: int, logins: Sequence[str]) -> None:
        """Set the assignees, and check the result.

        Gitea reports success even when the caller may not assign.
        """
        now = self._send("PATCH", f"/issues/{number}", records.Issue, assignees=logins).plain()
        if {each.lower() for each in now.assignees} != {each.lower() for each in logins}:
            message = f"{self.site} would not assign the issue to {some(list(logins)) or 'nobody'}."
            raise OnwardError(
                ErrorKind.FORGE_REFUSED, message, "You need write access to the repository."
            )

    def comment(self, number: int, body: str) -> None:
        self._send("POST", f"/issues/{number}/comments", records.Comment, body=body)

    def edit_comment(self, comment: int, body: str | None) -> None:
        path = f"{self._repo}/issues/comments/{comment}"
        if body:
            self._ask("PATCH", path, json={"body": body})
        else:
            self._ask("DELETE", path)


def is_gitea(site: str, *, verify: SSLContext | bool) -> bool:
    """Return whether the site is a Gitea, asking without the token.

    A Gitea that requires a sign-in for everything is recognised by the words of its refusal.
    """
    api = Api(site, None, verify=verify)
    try:
        return "version" in api.decoded(api.ask("GET", "/api/v1/version"), dict[str, Any])
    except ForgeError as error:
        if error.status == 0 and error.problem.kind == ErrorKind.FORGE_UNREACHABLE:
            raise
        return error.status == 403 and "signed in user" in error.said


def _since(since: str | None) -> dict[str, Any]:
    return {"since": since} if since else {}
