"""What Onward needs of a forge, for one repository and one user."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from onward.model.issue import Attachment, Comment, Issue, Project, Pull


class Changed(NamedTuple):
    issues: list[Issue]
    as_of: str  # by the forge's clock, to ask with next time


class Forge(Protocol):
    site: str
    repository: str
    identity: str  # the same for the same site, repository and sign-in

    def url_of(self, number: int, *, is_pull: bool = False) -> str: ...

    def me(self) -> str: ...

    def project(self) -> Project: ...

    def writers(self) -> list[str]:
        """Those who can push, and so can be given work."""

    def keys_of(self, login: str) -> list[str]: ...

    def issue(self, number: int) -> Issue: ...

    def issues(self, since: str | None) -> Changed:
        """Pull requests too."""

    def comments(self, number: int) -> list[Comment]: ...

    def all_comments(self, since: str | None) -> list[Comment]: ...

    def issue_count(self) -> int: ...

    def comment_count(self) -> int: ...

    def create_issue(self, title: str, body: str) -> Issue: ...

    def set_open(self, number: int, *, is_open: bool) -> None: ...

    def assign(self, number: int, logins: Sequence[str]) -> None:
        """In place of the present ones. It raises unless that is so afterwards."""

    def comment(self, number: int, body: str) -> None: ...

    def edit_comment(self, comment: int, body: str | None) -> None:
        """None deletes it."""

    def vet_attachment(self, name: str, size: int) -> None: ...

    def attachments(self, number: int) -> list[Attachment]: ...

    def attach(self, number: int, name: str, file: Path) -> Attachment: ...

    def detach(self, number: int, attachment: int) -> None: ...

    def download(self, attachment: Attachment, file: Path) -> None: ...

    def pull(self, number: int) -> Pull: ...

    def pull_from(self, branch: str) -> Pull | None:
        """One that is open, or else was merged lately."""

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull: ...

    def describe_pull(self, number: int, body: str) -> None: ...

    def merge(self, number: int, head: str, style: str) -> bool:
        """Only if `head` is its last commit. False if the forge is not ready to, or not sure."""
