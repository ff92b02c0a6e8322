"""A task: a named piece of work in one folder, which outlives its runs and sessions."""

import posixpath
import re
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct

from onward.model.charter import Charter
from onward.model.errors import OnwardError
from onward.model.issue import IssueLink
from onward.model.options import AgentName, Options, Permissions
from onward.model.transfer import Received, Sent
from onward.model.worktree import Landing, Snapshot, Worktree

OWN_FOLDER = ".onward"
RECEIPT_FILE = "result.json"
HANDOFF_FILE = "HANDOFF.md"
DEFAULT_TTL = 900
MAX_NAME = 64
_NAME = rf"\A\w[\w.-]{{0,{MAX_NAME - 1}}}\Z"
TaskName = Annotated[str, Meta(pattern=_NAME)]
_FILLER = frozenset({"a", "an", "the", "please"})


class TaskState(StrEnum):
    ACTIVE = "active"
    SENT = "sent"
    CLOSED = "closed"


class Role(StrEnum):
    BRAINSTORM = "brainstorm"
    IMPLEMENT = "implement"
    TEST = "test"
    REVIEW = "review"


class Lease(Struct, frozen=True):
    owner: str
    expires: float
    ttl: float = DEFAULT_TTL


class Session(Struct):
    """One conversation in the agent's own files."""

    agent: AgentName
    id: str
    transcript: str | None = None
    role: Role = Role.IMPLEMENT
    unusable: bool = False  # the agent would not resume it


class Review(Struct):
    """What `review` asked for and, once the reviewer has answered, what it found."""

    tree: str | None
    of_run: str  # the last run of the work itself
    of_role: Role
    agent: AgentName | None = None
    summary: str = ""
    findings: tuple[str, ...] | None = None


class Task(Struct):
    name: str
    id: str
    folder: str
    handoff_dir: str
    description: str
    options: Options
    state: TaskState = TaskState.ACTIVE
    charter: Charter = Charter()
    branch: str | None = None
    # Oldest first. The last of a role is that role's session, and the others are history.
    sessions: list[Session] = []
    role: Role = Role.IMPLEMENT  # of the latest run
    run: str = ""
    # The tree before the work that is not yet done, so that a diff spans interrupted runs.
    base_tree: str | None = None
    # Files that the checks created. They are no work of the agent's.
    byproducts: list[str] = []
    first_tree: str | None = None  # before any of the work
    port: int | None = None
    worktree: Worktree | None = None
    # Where, from the root, the settings file is that `copy` and `setup` came from.
    settings_dir: str = ""
    # Onward's own request, such as a review. It stands until a run is done or the role changes.
    assignment: str = ""
    review: Review | None = None
    landing: Landing | None = None
    lineage: str | None = None  # its id on the machine where it began, if that is another
    sent: Sent | None = None
    received: Received | None = None
    began_in: str | None = None  # the folder that it was made for, before any worktree
    issue: IssueLink | None = None

    @property
    def is_reviewing(self) -> bool:
        return self.role is Role.REVIEW and self.review is not None

    @property
    def permissions(self) -> Permissions:
        return Permissions.READ if self.is_reviewing else self.options.permissions

    @property
    def has_terminals(self) -> bool:
        return self.options.terminals and self.permissions.has_shell

    @property
    def own_worktree(self) -> Worktree | None:
        return self.worktree if self.worktree and self.worktree.in_use else None

    @property
    def kept_work(self) -> Snapshot | None:
        """What was in its worktree, if that was removed without landing."""
        landed = self.landing and self.landing.is_final
        return self.worktree.kept if self.worktree and not landed else None

    def mark_sent(self, sent: Sent | None) -> None:
        self.sent, self.state = sent, TaskState.SENT if sent else TaskState.ACTIVE

    def fulfil_assignment(self) -> None:
        if self.worktree and self.worktree.conflicts and self.role is Role.IMPLEMENT:
            self.worktree.resolved = self.worktree.resolved or bool(self.assignment)
        self.assignment = ""

    def move_to(self, folder: str) -> None:
        """A handoff directory inside the folder goes along."""
        handoffs = PurePosixPath(self.handoff_dir)
        if handoffs.is_relative_to(self.folder):
            self.handoff_dir = str(folder / handoffs.relative_to(self.folder))
        self.folder = folder

    @property
    def session(self) -> Session | None:
        """The session that the next step resumes."""
        last = self.last_session(self.role)
        return last if last and last.agent is self.options.agent and not last.unusable else None

    def last_session(self, role: Role) -> Session | None:
        return next((each for each in reversed(self.sessions) if each.role is role), None)

    @property
    def current_sessions(self) -> list[Session]:
        return [session for role in Role if (session := self.last_session(role))]

    @property
    def has_own_handoff_dir(self) -> bool:
        return self.handoff_dir == default_handoff_dir(self.folder, self.name)


def default_handoff_dir(folder: str, name: str) -> str:
    return posixpath.join(folder, OWN_FOLDER, name)


def is_valid_name(name: str) -> bool:
    return bool(re.match(_NAME, name))


def require_valid_name(name: str) -> None:
    """A name becomes a folder and a word in commands that people paste."""
    if not is_valid_name(name):
        raise OnwardError(
            "bad_task_name",
            f"{name[:100]!r} cannot be a task name.",
            f"Use up to {MAX_NAME} letters, digits, '-', '_' and '.', as in {name_for(name)!r}.",
        )


def name_for(prompt: str) -> str:
    words = [word for word in re.findall(r"\w+", prompt[:200].lower()) if word not in _FILLER]
    return "-".join(words[:4])[:32].rstrip("-") or "task"
