"""A task's own checkout, and what became of its work."""

from enum import StrEnum
from pathlib import PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta, Struct

ObjectId = Annotated[str, Meta(pattern=r"\A([0-9a-f]{40}|[0-9a-f]{64})\Z")]
Mode = Annotated[str, Meta(pattern=r"\A[0-7]{6}\Z")]
HexPath = Annotated[str, Meta(pattern=r"\A([0-9a-f]{2})+\Z")]


class Snapshot(Struct, frozen=True):
    """A checkout's whole state as commits: `head` ← `staged` ← `files`.

    Paths are from the root, in hexadecimal, as a file's name need not be text.
    """

    head: ObjectId | None  # None on a branch with no commit yet
    staged: ObjectId
    files: ObjectId
    intent_to_add: tuple[tuple[HexPath, Mode], ...] = ()
    skip_worktree: tuple[HexPath, ...] = ()
    assume_unchanged: tuple[HexPath, ...] = ()


class Stage(StrEnum):
    NEW = "new"  # its set-up has not passed yet
    READY = "ready"
    REMOVING = "removing"
    REMOVED = "removed"


class Worktree(Struct, frozen=True):
    """The git worktree that Onward made for a task."""

    path: str
    main: str  # the main checkout
    branch: str
    base: str
    start: str  # the commit that the branch was made from
    subfolder: str = ""  # the task's folder, from the root
    stage: Stage = Stage.NEW
    copied: dict[str, str] = {}  # from the root, each with its digest as it was copied
    post_create: str | None = None  # the hook's script, as the user trusted it
    bare_tree: str | None = None  # its content before the first try at setting it up
    set_up_at: str | None = None  # the commit for which the set-up last ran, if not `start`
    kept: Snapshot | None = None  # the work that it had when it was removed
    kept_ref: str | None = None
    deleted_ref: str | None = None  # what `kept_ref` was, once `gc --remove` has deleted it
    saved: str | None = None  # the folder with the saved files that git ignored
    # If `start` is another task's commit, and that task has landed squashed: the base's commit.
    start_squashed_as: str | None = None
    plan_file: str | None = None  # from the root: the file of the task's plan, which Onward ticks

    @property
    def in_use(self) -> bool:
        return self.stage in (Stage.NEW, Stage.READY)

    @property
    def folder(self) -> str:
        return str(PurePosixPath(self.path, self.subfolder))

    @property
    def folder_in_main(self) -> str:
        return str(PurePosixPath(self.main, self.subfolder))


class LandingWay(Struct, frozen=True):
    """How a person asked for work to be landed."""

    squash: bool = False
    push: bool = False
    message: str | None = None
    anyway: bool = False  # even though the work is unfinished
    # Set when the push is one step of `issue review` or `issue done`.
    issue_verb: Literal["issue_review", "issue_done"] | None = None
    pr: bool = False  # push, and open or update the pull request
    draft: bool = False  # a new pull request is opened as a draft


class PullLink(Struct, frozen=True):
    """A task's pull request."""

    number: int
    url: str
    base: str  # as Onward last saw it
    queued: str | None = None  # the commit with which Onward put it in a merge queue


class Landing(Struct, frozen=True):
    """Where `land` put the work: on the base, or with `pushed_to` on a remote's branch."""

    base: str
    onto: str  # the base's commit before
    commit: str
    pushed_to: str | None = None
    description: str | None = None  # the file with the pull request's text
    title: str | None = None

    @property
    def is_final(self) -> bool:
        """True if the work is on the base. After a push, the task stays open."""
        return self.pushed_to is None
