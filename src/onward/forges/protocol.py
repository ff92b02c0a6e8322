"""What Onward needs of a forge, for one repository and one user."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Attachment, Comment, Issue, Project, Pull
from onward.model.pull import Check, CheckState, Merge, ReviewComment
from onward.model.remedies import Placeholder, Remedy

HOW_TO_CONFIRM = (
    "GitHub tells only those who may push themselves. On Gitea, give your token the scope "
    "read:organization. If that is not enough, and you know that they may push, name them in the "
    "setting gitea_writers."
)
WITHOUT_ATTACHMENTS = (
    Remedy.retry("Send it through the git remote", via="git"),
    Remedy.retry("Write it to a file", file=Placeholder("PATH")),
)
# Each forge's name by its word after `--via`.
FORGE_NAMES = {"gitea": "Gitea", "github": "GitHub"}

# "appended": each change adds a comment with the whole state, and the newest one counts.
# "derived": the issue and its pull request give the column, and one edited comment has the rest.
StateKeeping = Literal["appended", "derived"]


class Changed(NamedTuple):
    issues: list[Issue]
    as_of: str  # to pass as `since` next time; only the forge knows what it means


class Access(Struct):
    """The people who can be assigned issues, by whether they may push."""

    writers: list[str] = []
    readers: list[str] = []
    unconfirmed: list[str] = []  # the forge will not tell this user


class Attachments(Protocol):
    """Files on issues, which only some forges can hold."""

    def vet(self, name: str, size: int) -> None:
        """Raise if the forge would refuse a file of this name and size."""

    def on(self, number: int) -> list[Attachment]: ...

    def attach(self, number: int, name: str, file: Path) -> Attachment: ...

    def detach(self, number: int, attachment: int) -> None: ...

    def download(self, attachment: Attachment, file: Path) -> None: ...


class People(Protocol):
    def me(self) -> str: ...

    def access(self) -> Access: ...

    def may_push(self, login: str) -> bool:
        """Return whether the login is known to be able to push. If in doubt, return False."""

    def keys_of(self, login: str) -> list[str]: ...


class Issues(Protocol):
    """Issues and their comments. A pull request's conversation is read and written here too."""

    def issue(self, number: int) -> Issue: ...

    def issues(self, since: str | None) -> Changed:
        """Return the issues and pull requests that changed after `since`, or all of them."""

    def comments(self, number: int) -> list[Comment]: ...

    def all_comments(self, since: str | None) -> list[Comment]: ...

    def has_deleted(self, *, issues: int | None, comments: int) -> bool | None:
        """Return whether the forge no longer has this many issues and comments.

        `issues` includes pull requests, and is None if it needs no check. Return None if the
        forge cannot tell cheaply. The caller then reads everything again from time to time.
        """

    def create_issue(self, title: str, body: str) -> Issue: ...

    def set_open(self, number: int, *, is_open: bool) -> None: ...

    def assign(self, number: int, logins: Sequence[str]) -> None:
        """Replace the assignees. Raise unless the issue has exactly these afterwards."""

    def comment(self, number: int, body: str) -> None: ...

    def edit_comment(self, comment: int, body: str | None) -> None:
        """Replace a comment's body, or delete the comment if `body` is None."""


class Pulls(Protocol):
    def pull(self, number: int) -> Pull: ...

    def open_pulls(self) -> list[Pull]: ...

    def pull_from(self, branch: str) -> Pull | None:
        """Return the branch's open pull request, or else one that was merged lately."""

    def create_pull(
        self, branch: str, base: str, title: str, body: str, *, is_draft: bool = False
    ) -> Pull: ...

    def describe_pull(self, number: int, body: str) -> None: ...

    def review_comments(self, number: int) -> list[ReviewComment]:
        """Return the submitted reviews and their comments on lines, the oldest first."""

    def reply(self, number: int, to: ReviewComment, body: str) -> None:
        """Answer in the comment's thread. A review has none, so its answer is a plain comment."""

    def merge(self, number: int, head: str, style: str) -> Merge:
        """Merge the pull request, but only if `head` is its last commit and the base's rules allow.

        It is safe to ask again. A refusal that no `MergeOutcome` describes raises MERGE_REFUSED.
        """


class Checks(Protocol):
    def post_status(self, commit: str, name: str, state: CheckState, summary: str) -> None:
        """Set a commit status, unless the commit has the very same one."""

    def checks(self, commit: str, base: str | None = None) -> list[Check]:
        """Return the latest result of each of the commit's statuses and CI jobs.

        With `base`, mark those that the branch requires, and list the missing ones as pending.
        """

    def log_of(self, check: Check, most_bytes: int) -> str | None:
        """Return the end of the check's log, not yet redacted, or None if the forge has none."""


class Forge(People, Issues, Pulls, Checks, Protocol):
    name: str  # for messages; one of FORGE_NAMES' values
    state_keeping: StateKeeping
    site: str
    keys_page: str  # where a person adds an SSH key
    repository: str
    identity: str  # the same for the same site, repository and sign-in

    @property
    def attachments(self) -> Attachments | None: ...

    def url_of(self, number: int, *, is_pull: bool = False) -> str: ...

    def project(self) -> Project: ...

    def is_also_named(self, repository: str) -> bool:
        """Return whether another name leads to this repository, as after a rename or a transfer."""


def attachments_of(forge: Forge) -> Attachments:
    """Return the forge's attachments, or raise if it cannot hold any."""
    if forge.attachments is None:
        message = f"{forge.name} cannot attach a file to an issue."
        raise OnwardError(ErrorKind.ATTACHMENT_REFUSED, message, "", *WITHOUT_ATTACHMENTS)
    return forge.attachments
