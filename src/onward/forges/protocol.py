"""What Onward needs of a forge, for one repository and one user."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from onward.model.issue import Attachment, Comment, Issue, Project, Pull

HOW_TO_CONFIRM = (
    "Give your token the scope read:organization. If that is not enough, and you know that they "
    "may push, name them in the setting gitea_writers."
)


class Changed(NamedTuple):
    issues: list[Issue]
    as_of: str  # by the forge's clock, to ask with next time


class Access(Struct):
    """The people who can be assigned issues, by whether they may push."""

    writers: list[str] = []
    readers: list[str] = []
    unconfirmed: list[str] = []  # the forge will not tell this user


class Forge(Protocol):
    site: str
    repository: str
    identity: str  # the same for the same site, repository and sign-in

    def url_of(self, number: int, *, is_pull: bool = False) -> str: ...

    def me(self) -> str: ...

    def project(self) -> Project: ...

    def is_also_named(self, repository: str) -> bool:
        """Return whether another name leads to this repository, as after a rename or a transfer."""

    def access(self) -> Access: ...

    def keys_of(self, login: str) -> list[str]: ...

    def issue(self, number: int) -> Issue: ...

    def issues(self, since: str | None) -> Changed:
        """Return the issues and pull requests that changed after `since`, or all of them."""

    def comments(self, number: int) -> list[Comment]: ...

    def all_comments(self, since: str | None) -> list[Comment]: ...

    def issue_count(self) -> int: ...

    def comment_count(self) -> int: ...

    def create_issue(self, title: str, body: str) -> Issue: ...

    def set_open(self, number: int, *, is_open: bool) -> None: ...

    def assign(self, number: int, logins: Sequence[str]) -> None:
        """Replace the assignees. Raise unless the issue has exactly these afterwards."""

    def comment(self, number: int, body: str) -> None: ...

    def edit_comment(self, comment: int, body: str | None) -> None:
        """Replace a comment's body, or delete the comment if `body` is None."""

    def vet_attachment(self, name: str, size: int) -> None: ...

    def attachments(self, number: int) -> list[Attachment]: ...

    def attach(self, number: int, name: str, file: Path) -> Attachment: ...

    def detach(self, number: int, attachment: int) -> None: ...

    def download(self, attachment: Attachment, file: Path) -> None: ...

    def pull(self, number: int) -> Pull: ...

    def pull_from(self, branch: str) -> Pull | None:
        """Return the branch's open pull request, or else one that was merged lately."""

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull: ...

    def describe_pull(self, number: int, body: str) -> None: ...

    def merge(self, number: int, head: str, style: str) -> bool:
        """Merge the pull request, but only if `head` is its last commit.

        Return False if the forge is not ready to merge, or not sure that it can.
        """
