"""Gitea as a forge."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from ssl import SSLContext
from typing import Any, TypeVar
from urllib.parse import quote

from httpx2 import Response

from onward.forges import gitea_records as records
from onward.forges.api import Api, ForgeError
from onward.forges.gitea_access import AccessFinder
from onward.forges.gitea_reader import Reader, total_in
from onward.forges.paging import PAGE_SIZE
from onward.forges.protocol import Access, Changed
from onward.forges.redacting import redacted_fields
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Attachment, Comment, Issue, Project, Pull
from onward.model.remedies import Placeholder, Remedy
from onward.model.text import size as size_in_words
from onward.model.text import some

Answer = TypeVar("Answer")

# A parcel can name a repository, and that name must not lead to any other path of the API.
_REPOSITORY_NAME = re.compile(r"\w[\w.-]*/(?!\.+$)[\w.-]+")
_OTHER_WAYS = (
    Remedy.retry("Send it through the git remote", via="git"),
    Remedy.retry("Write it to a file", file=Placeholder("PATH")),
)


class Gitea:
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
        self._known = lambda: (token, *known())
        self.site, self.repository = site, repository
        self._api = Api(site, token, verify=verify)
        self._reader, self._vouched = Reader(self._api), vouched
        named = "\0".join((site, repository, token, *vouched))
        self.identity = hashlib.sha256(named.encode()).hexdigest()[:24]
        self._repo = f"/repos/{quote(repository)}"
        self._id_of = cache(self._ask_id)
        self.me: Callable[[], str] = cache(lambda: self._get("/user", records.User).login)

    def url_of(self, number: int, *, is_pull: bool = False) -> str:
        return f"{self.site}/{self.repository}/{'pulls' if is_pull else 'issues'}/{number}"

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
        # The date is that of the answer's end, and what changed while it was made may be missing.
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

    def issue_count(self) -> int:
        return _total(self._ask("GET", f"{self._repo}/issues", params={"state": "all", "limit": 1}))

    def comment_count(self) -> int:
        return _total(
            self._ask("GET", f"{self._repo}/issues/comments", params={"page": 1, "limit": 1})
        )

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

    def vet_attachment(self, name: str, size: int) -> None:
        rules = self._get("/settings/attachment", records.AttachmentRules)
        suffix = Path(name).suffix
        allowed = [
            each.strip().lower() for each in rules.allowed_types.replace("|", ",").split(",")
        ]
        # It may also list media types, of which only the upload itself can tell.
        if not (rules.enabled and any(each in ("", suffix) or "/" in each for each in allowed)):
            raise self._type_refused(name)
        if size > rules.max_size << 20:
            raise self._size_refused(size, f" of {rules.max_size} MiB")

    def attachments(self, number: int) -> list[Attachment]:
        return self._reader.every(f"{self._repo}/issues/{number}/assets", Attachment)

    def attach(self, number: int, name: str, file: Path) -> Attachment:
        path = f"{self._repo}/issues/{number}/assets"
        try:
            with file.open("rb") as content:
                files, sent = {"attachment": (name, content)}, content.tell
                response = self._ask("POST", path, files=files, is_long=True, progress=sent)
            return self._api.decoded(response, Attachment)
        except ForgeError as error:
            refusals = {413: self._size_refused(file.stat().st_size), 422: self._type_refused(name)}
            raise refusals.get(error.status, error) from None

    def detach(self, number: int, attachment: int) -> None:
        self._ask("DELETE", f"{self._repo}/issues/{number}/assets/{attachment}")

    def download(self, attachment: Attachment, file: Path) -> None:
        """Download the attachment, stopping once it is larger than Gitea said.

        One byte more is enough to tell that it is another file.
        """
        path = f"/attachments/{quote(attachment.uuid, safe='')}"
        with self._api.downloading(path) as response, file.open("wb") as target:
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise self._api.not_the_api()
            for piece in response.iter_bytes():
                target.write(piece)
                if target.tell() > attachment.size:
                    break

    def pull(self, number: int) -> Pull:
        with self._missing(ErrorKind.NO_PULL_REQUEST, f"pull request {number}"):
            return self._get(f"{self._repo}/pulls/{number}", records.Pull).plain()

    def pull_from(self, branch: str) -> Pull | None:
        """Return the branch's open pull request, or else one that was merged lately.

        Lists are read, because Gitea's route for one pair of branches may give a closed one.
        """

        def pulls(state: str, enough: float = math.inf) -> list[Pull]:
            path, query = f"{self._repo}/pulls", {"state": state, "sort": "recentupdate"}
            try:
                found = self._reader.every(path, records.Pull, enough, **query)
            except ForgeError as error:
                if error.status == 404:  # they are turned off, or the repository is empty
                    return []
                raise
            return [pull for each in found if (pull := each.plain()).branch == branch]

        found = pulls("open") or [each for each in pulls("closed", PAGE_SIZE) if each.merged_at]
        return found[0] if found else None

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        response = self._ask("POST", f"{self._repo}/pulls", json=fields, is_long=True)
        return self._api.decoded(response, records.Pull).plain()

    def describe_pull(self, number: int, body: str) -> None:
        self._send("PATCH", f"/pulls/{number}", records.Pull, body=body)

    def merge(self, number: int, head: str, style: str) -> bool:
        """Merge the pull request, and return False if Gitea is not ready to.

        Gitea gives the same answer for a conflict and for not having looked yet.
        """
        path = f"{self._repo}/pulls/{number}/merge"
        try:
            self._ask("POST", path, json={"Do": style, "head_commit_id": head}, is_long=True)
        except ForgeError as error:
            if error.status == 409 or (error.status == 405 and "try again" in error.said.lower()):
                return False
            if error.status == 405:
                raise self._merge_refused(number, error.said) from error
            if not self._has_merged(number):  # it may be only the answer that was lost
                raise
        return True

    def _has_merged(self, number: int) -> bool:
        with suppress(OnwardError):
            return self.pull(number).merged_at is not None
        return False

    def _ask(self, method: str, path: str, **options: Any) -> Response:
        if "json" in options:
            is_edit = method == "PATCH"
            options["json"] = redacted_fields(options["json"], self._known, is_edit=is_edit)
        return self._api.ask(method, f"/api/v1{path}", **options)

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

    def _merge_refused(self, number: int, reason: str) -> OnwardError:
        message = f"{self.site} will not merge the pull request. {reason}".rstrip(". ") + "."
        advice = f"The work is pushed. See what it needs at {self.url_of(number, is_pull=True)}"
        return OnwardError(ErrorKind.MERGE_REFUSED, message, advice, Remedy.retry())

    def _type_refused(self, name: str) -> OnwardError:
        message = f"{self.site} does not take {Path(name).suffix} files as attachments."
        return OnwardError(
            ErrorKind.ATTACHMENT_REFUSED,
            message,
            "Gitea's administrator can allow them.",
            *_OTHER_WAYS,
        )

    def _size_refused(self, size: int, limit: str = "") -> OnwardError:
        message = f"At {size_in_words(size)}, it exceeds the limit{limit} at {self.site}."
        return OnwardError(
            ErrorKind.ATTACHMENT_REFUSED,
            message,
            "Gitea's administrator can raise it.",
            *_OTHER_WAYS,
        )


def is_gitea(site: str, *, verify: SSLContext | bool) -> bool:
    """Return whether the site is a Gitea, asking without the token.

    One that wants a sign-in for everything still refuses in Gitea's own words.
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


def _total(response: Response) -> int:
    return total_in(response) or 0
