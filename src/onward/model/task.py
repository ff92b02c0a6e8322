"""A task: a named piece of work in one folder, which outlives its runs and sessions."""

import posixpath
import re
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from onward.model.charter import Charter
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import History, TaskState
from onward.model.holds import Stash
from onward.model.issue import IssueLink
from onward.model.options import AgentName, Options
from onward.model.role import Role
from onward.model.run import RunSpec
from onward.model.transfer import Sent
from onward.model.worktree import Snapshot, Stage, Worktree

OWN_FOLDER = ".onward"
RECEIPT_FILE = "result.json"
HANDOFF_FILE = "HANDOFF.md"
DEFAULT_TTL = 900
MAX_NAME = 64
_NAME = rf"\A\w[\w.-]{{0,{MAX_NAME - 1}}}\Z"
TaskName = Annotated[str, Meta(pattern=_NAME)]
_FILLER = frozenset({"a", "an", "the", "please"})


class Lease(Struct, frozen=True):
    owner: str
    expires: float
    ttl: float = DEFAULT_TTL


class Session(Struct, frozen=True):
    """One conversation in the agent's own files."""

    agent: AgentName
    id: str
    transcript: str | None = None
    role: Role = Role.IMPLEMENT
    unusable: bool = False  # it must not be resumed, as when the agent has refused to
    # The session that a person left for this one inside `open`, until a run has said so.
    follows: str | None = None


class Original(Struct, frozen=True):
    """The files at the start of a task whose work began before Onward first saw its folder."""

    tree: str  # or a commit, if it came in a parcel
    fork: str | None = None  # for a task that was taken: the base's commit that it then built on


class TrackedFiles(Struct, frozen=True):
    """What Onward remembers of a task's folder, to tell the agent's work from the rest."""

    first_tree: str | None = None  # before any of the work
    # Before the work that is not yet done, so that a diff spans interrupted runs.
    base_tree: str | None = None
    byproducts: tuple[str, ...] = ()  # files that the checks or the set-up created
    generated: tuple[str, ...] = ()  # folders that they created, named like `node_modules`
    stashes: tuple[Stash, ...] = ()  # the user's, which the agent must not take
    # For a task with no worktree, fingerprints of the settings in `.onward.toml`: as its last
    # run found or left them, and those that changed during a run.
    settings_seen: tuple[str, ...] | None = None
    agents_settings: tuple[str, ...] = ()
    original: Original | None = None


class PlanLink(Struct, frozen=True):
    """The plan that a task belongs to."""

    id: str
    name: str
    task: str  # the task's name in the plan's file
    briefing: str = ""  # what each new session is told of the plan, and of the earlier tasks


class WholePlan(Struct, frozen=True, kw_only=True):
    """What the task that lands a plan's branch knows of that plan."""

    id: str
    branch: str
    tip: str  # of that branch
    tasks: tuple[str, ...]  # those that have landed on it, by their names in the plan's file
    summary: str  # their titles
    is_complete: bool  # no task of the plan is left
    has_grown: bool = False  # the branch has moved since this task was made from it
    test_changes: tuple[str, ...] = ()  # for its pull request: accepted holds and rewritten tests
    dropped_checks: tuple[str, ...] = ()  # checks of single tasks that a person has left out


class Task(Struct, frozen=True):
    """Where a task is and how it is set up, with the history of what has happened to it.

    Only `onward.tasks` stores one. Anywhere else, a changed copy is a draft.
    """

    name: str
    id: str
    folder: str
    handoff_dir: str
    description: str
    options: Options
    charter: Charter = Charter()
    branch: str | None = None
    # Oldest first. The last session of a role is the one that the role uses now.
    sessions: tuple[Session, ...] = ()
    role_agents: dict[Role, AgentName] = {}  # the agent that was chosen for each role
    tracked: TrackedFiles = TrackedFiles()
    port: int | None = None
    worktree: Worktree | None = None
    # Where, from the root, the settings file is that `copy` and `setup` came from.
    settings_dir: str = ""
    settings_taken: dict[str, tuple[str, ...]] | None = None  # that file's, when it was read
    offered_checks: tuple[str, ...] = ()  # a parcel's, until they are trusted or replaced
    lineage: str | None = None  # its id on the machine where it began, if that is another
    began_in: str | None = None  # the folder that it was made for, before any worktree
    issue: IssueLink | None = None
    plan: PlanLink | None = None
    lands_plan: WholePlan | None = None  # set for the task that `plan land` makes
    pull_branch: str | None = None  # of a sender's pull request that it continues
    name_was_used: bool = False  # another task had its name when it was made
    handoff_name: str | None = None  # of its folder in `.onward`, if that is not its name
    pinned_dirs: tuple[str, ...] = ()  # handoff directories that a prompt names, from `folder`
    found_handoff: bool = False  # it goes on from an unfinished handoff that was already there
    earlier_transcripts: tuple[str, ...] = ()  # those that a handoff listed when it was found
    remote: bool = False  # its runs go to the fleet
    sent_briefing: str | None = None  # on a worker: that of the sender's plan, if it has one
    # The rest is not part of the stored record. The registry fills it in.
    history: History = History()
    has_namesake: bool = False  # another task has its name
    needs_id: bool = False  # in some folder, its name would not reach it

    @property
    def handle(self) -> str:
        """What to type to reach it from any folder: its name if that will do, or else its id.

        Use this in hints. To look the task up again, use `id`.
        """
        return self.id if self.needs_id else self.name

    @property
    def remote_branch(self) -> str | None:
        """The branch on the remote that it pushes to, if that may differ from its worktree's."""
        link = self.issue or self.lands_plan
        return self.pull_branch or (link.branch if link else None)

    @property
    def is_of_a_plan(self) -> bool:
        """True for a plan's task, also on a worker, which does not have the plan itself."""
        return self.plan is not None or self.sent_briefing is not None

    @property
    def name_with_id(self) -> str:
        """A label that no other task has, since a name cannot contain `@`."""
        return f"{self.name[:48]}@{self.id}"

    @property
    def is_open(self) -> bool:
        return self.state is not TaskState.CLOSED

    @property
    def state(self) -> TaskState:
        return self.history.task_state

    @property
    def sent(self) -> Sent | None:
        return self.history.sent

    @property
    def own_worktree(self) -> Worktree | None:
        """Its worktree, unless that has been removed."""
        return self.worktree if self.worktree and self.worktree.in_use else None

    @property
    def worktree_path(self) -> str | None:
        """Where its worktree is, until the removal of that has finished."""
        worktree = self.worktree
        return worktree.path if worktree and worktree.stage is not Stage.REMOVED else None

    @property
    def kept_work(self) -> Snapshot | None:
        """What was in its worktree, if that was removed without landing."""
        return self.worktree.kept if self.worktree and not self.history.final_landing else None

    @property
    def project_folder(self) -> str:
        """The main checkout of a task with a worktree, or else the task's own folder."""
        return self.worktree.main if self.worktree else self.folder

    @property
    def has_own_handoff_dir(self) -> bool:
        return self.handoff_dir == self.own_handoff_dir(self.folder)

    @property
    def pinned_files(self) -> list[str]:
        """The paths of the receipt and the handoff in each directory that a prompt names."""
        names = (RECEIPT_FILE, HANDOFF_FILE)
        return [str(PurePosixPath(self.folder, d, n)) for d in self.pinned_dirs for n in names]

    def own_handoff_dir(self, folder: str) -> str:
        """Return where its handoff directory is by default, when it works in `folder`."""
        return default_handoff_dir(folder, self.handoff_name or self.name)

    @property
    def current_sessions(self) -> list[Session]:
        return [session for role in Role if (session := self.last_session(role))]

    def last_session(self, role: Role) -> Session | None:
        return next((each for each in reversed(self.sessions) if each.role is role), None)

    def session_to_resume(self, role: Role, agent: AgentName) -> Session | None:
        """Return the role's session if that agent can resume it. None means a new session."""
        last = self.last_session(role)
        return last if last and last.agent is agent and not last.unusable else None

    def agent_for(self, role: Role) -> AgentName:
        """Return the agent chosen for the role, else its session's, else the task's default."""
        session = self.last_session(role)
        return self.role_agents.get(role) or (session.agent if session else self.options.agent)

    def has_terminals(self, spec: RunSpec) -> bool:
        return self.options.terminals and spec.permissions.has_shell

    def with_session(self, session: Session) -> "Task":
        """Return a copy in which this is the current session of its role."""
        last = self.last_session(session.role)
        if last and last.id == session.id:
            return replace(self, sessions=tuple(session if s is last else s for s in self.sessions))
        return replace(self, sessions=(*self.sessions, session))

    def moved_to(self, folder: str) -> "Task":
        """Return a copy in another folder. A handoff directory inside the folder goes along."""
        handoffs = PurePosixPath(self.handoff_dir)
        if handoffs.is_relative_to(self.folder):
            handoffs = folder / handoffs.relative_to(self.folder)
        return replace(self, folder=folder, handoff_dir=str(handoffs))


def default_handoff_dir(folder: str, name: str) -> str:
    return posixpath.join(folder, OWN_FOLDER, name)


def is_valid_name(name: str) -> bool:
    return bool(re.match(_NAME, name))


def require_valid_name(name: str) -> None:
    """Refuse a name that is unsafe as a folder, or as a word in a pasted command."""
    if not is_valid_name(name):
        raise OnwardError(
            ErrorKind.BAD_TASK_NAME,
            f"{name[:100]!r} cannot be a task name.",
            f"Use up to {MAX_NAME} letters, digits, '-', '_' and '.', as in {name_for(name)!r}.",
        )


def name_for(prompt: str) -> str:
    words = [word for word in re.findall(r"\w+", prompt[:200].lower()) if word not in _FILLER]
    return "-".join(words[:4])[:32].rstrip("-") or "task"
