"""Issues on a forge, in words that belong to no one forge."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

Number = Annotated[int, Meta(ge=1, lt=2**53)]
Name = Annotated[str, Meta(max_length=300)]


class Column(StrEnum):
    TODO = "todo"
    IN_PROGRESS = "in-progress"
    REVIEW = "review"
    DONE = "done"


class IssueLink(Struct, frozen=True):
    """A task's issue."""

    repository: Name  # owner/name
    number: Number
    branch: Name | None = None  # its name on the remote; the local one may differ
    site: Name | None = None  # as this machine reaches it, so it never travels

    def is_same_issue(self, other: "IssueLink") -> bool:
        same_site = None in (self.site, other.site) or self.site == other.site
        named = (self.repository.lower(), self.number) == (other.repository.lower(), other.number)
        return same_site and named


class Project(Struct, frozen=True):
    is_private: bool
    default_branch: str
    merge_style: str


class Issue(Struct, frozen=True):
    """An issue, or a pull request as a list of issues shows one."""

    number: int
    title: str
    body: str
    is_open: bool
    author: str
    assignees: tuple[str, ...]
    updated: str
    is_pull: bool = False
    is_merged: bool = False
    comment_count: int | None = None  # None unless deleting a comment also changes `updated`


class Comment(Struct, frozen=True):
    id: int
    number: int  # of its issue or pull request
    author: str
    body: str


class Attachment(Struct, frozen=True):
    id: int
    name: str
    size: int
    uuid: str


class Pull(Struct, frozen=True):
    number: int
    title: str
    body: str
    is_open: bool
    merged_at: str | None
    merge_commit: str | None
    base: str
    branch: str | None  # None if it is in a fork
    head: str
    is_draft: bool = False
    is_mergeable: bool | None = None  # free of conflicts; None if the forge is not sure
    is_queued: bool = False  # in a merge queue; False also where the forge does not say
    author: str = ""


class Takeover(Struct, frozen=True):
    """A hand-over of an issue that its recipient has not taken yet."""

    sender: str | None
    to: str | None
    format: str  # onward, spx, or elsewhere


class IssueReport(Struct, kw_only=True):
    """What commands say about an issue. These fields are the JSON contract: add, never change."""

    number: int
    title: str
    url: str
    column: Column
    author: str
    assignees: list[str]
    branch: str | None
    plan: str | None
    pr: int | None
    pr_merged: bool
    review_passed: bool | None
    takeover: Takeover | None
    task: str | None = None
    # Who wrote a newer state, which is ignored as the forge will not say whether they may push.
    unconfirmed: list[str] = []
    # A hand-over that failed halfway, so nobody can take it. Only `issue list` looks for one.
    not_delivered: Takeover | None = None


def number_in(text: str) -> int | None:
    digits = text.strip().removeprefix("#")
    return (
        (int(digits) or None)
        if digits.isascii() and digits.isdigit() and len(digits) < 16
        else None
    )
