"""Issues and their comments on GitHub."""

import re
from collections.abc import Sequence
from functools import partial

from onward.forges import github_records as records
from onward.forges.github_lists import LONG, whole_list
from onward.forges.github_repository import Repository
from onward.forges.protocol import Changed
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Comment, Issue
from onward.model.text import some


class Issues(Repository):
    # What the latest lists showed. They are always whole, as that costs least.
    _listed: Sequence[records.Issue] = ()
    _listed_before = ""
    _comment_count = 0

    def issue(self, number: int) -> Issue:
        with self._missing(ErrorKind.NO_ISSUE, f"issue {number} in {self.repository}"):
            found = self._reader.get(f"{self._repo}/issues/{number}", records.Issue)
        if found.number != number or not self._is_here(found):
            message = f"The issue {number} was transferred to another repository."
            raise OnwardError(ErrorKind.NO_ISSUE, message, f"See {self.url_of(number)}")
        return found.plain()

    def _is_here(self, issue: records.Issue) -> bool:
        """Return whether the issue is in this repository, which may have a new name."""
        named = re.search(r"/repos/([^/]+/[^/]+)$", issue.repository_url.lower())
        if not named or named[1] == self.repository.lower():
            return True
        return named[1] == self._record().full_name.lower()

    def issues(self, since: str | None) -> Changed:
        """Return all issues and pull requests. `as_of` is their number, to notice deletions by."""
        read = partial(whole_list, self._reader, f"{self._repo}/issues", records.Issue, state="all")
        with self._missing(ErrorKind.NO_FORGE, f"repository {self.repository} with issues"):
            found = read()
            if len(found) > LONG and self._has_lost_open_issues(found):
                found = read(afresh=True)
        self._listed, self._listed_before = found, since or ""
        return Changed([each.plain() for each in found], str(len(found)))

    def _has_lost_open_issues(self, listed: list[records.Issue]) -> bool:
        """Return whether the list has more open issues than the repository, and newly so."""
        key, counted = f"surplus {self._repo}", self._record().open_issues_count
        surplus = 0 if counted is None else sum(each.state == "open" for each in listed) - counted
        if surplus == (self._reader.cache.read(key, int) or 0):
            return False
        self._reader.cache.write(key, surplus)
        return surplus > 0

    def comments(self, number: int) -> list[Comment]:
        with self._missing(ErrorKind.NO_ISSUE, f"issue {number} in {self.repository}"):
            found = self._reader.every(f"{self._repo}/issues/{number}/comments", records.Comment)
        return [each.plain(number) for each in found]

    def all_comments(self, since: str | None) -> list[Comment]:
        path = f"{self._repo}/issues/comments"
        read = partial(whole_list, self._reader, path, records.Comment)
        if (listed := self._reader.unless_hidden(path, read)) is not None:
            found = [each.plain() for each in listed]
        else:  # this server has no list of all comments
            if not self._listed:
                self.issues(None)
            numbers = [each.number for each in self._listed if each.comments != 0]
            found = [each for number in numbers for each in self.comments(number)]
        self._comment_count = len(found)
        return found

    def has_deleted(self, *, issues: int | None, comments: int) -> bool | None:
        known = self._listed_before if issues is None else str(issues)
        return (known, comments) != (str(len(self._listed)), self._comment_count)

    def create_issue(self, title: str, body: str) -> Issue:
        response = self._write("POST", "/issues", title=title, body=body)
        return self._api.decoded(response, records.Issue).plain()

    def set_open(self, number: int, *, is_open: bool) -> None:
        self._once(
            lambda: bool(self._edit(number, state="open" if is_open else "closed")),
            lambda: self.issue(number).is_open == is_open,
        )

    def assign(self, number: int, logins: Sequence[str]) -> None:
        """Set the assignees, and check the result: GitHub drops silently what it will not set."""

        def has_them(issue: Issue) -> bool:
            return {each.lower() for each in issue.assignees} == {each.lower() for each in logins}

        if not self._once(
            lambda: has_them(self._edit(number, assignees=list(logins))),
            lambda: has_them(self.issue(number)),
        ):
            message = f"{self.site} would not assign the issue to {some(list(logins)) or 'nobody'}."
            advice = "You need write access to the repository, and an assignee needs access too."
            raise OnwardError(ErrorKind.FORGE_REFUSED, message, advice)

    def _edit(self, number: int, **fields: object) -> Issue:
        response = self._write("PATCH", f"/issues/{number}", **fields)
        return self._api.decoded(response, records.Issue).plain()

    def comment(self, number: int, body: str) -> None:
        def is_posted() -> bool:
            own = [each.body for each in self.comments(number) if each.author == self.me()]
            return bool(own) and own[-1].strip() == self._as_sent(body).strip()

        path = f"/issues/{number}/comments"
        self._once(lambda: self._write("POST", path, body=body).is_success, is_posted)

    def edit_comment(self, comment: int, body: str | None) -> None:
        if body:
            self._write("PATCH", f"/issues/comments/{comment}", body=body)
        else:
            self._write("DELETE", f"/issues/comments/{comment}")
