"""A task: a named piece of work in one folder, which outlives its runs and sessions."""

import posixpath
import re
from enum import StrEnum

from msgspec import Struct

from onward.model.charter import Charter
from onward.model.errors import OnwardError
from onward.model.options import AgentName, Options

OWN_FOLDER = ".onward"
RECEIPT_FILE = "result.json"
HANDOFF_FILE = "HANDOFF.md"
DEFAULT_TTL = 900
MAX_NAME = 64
_FILLER = frozenset({"a", "an", "the", "please"})


class TaskState(StrEnum):
    ACTIVE = "active"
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


def require_valid_name(name: str) -> None:
    """A name becomes a folder and a word in commands that people paste."""
    if not re.fullmatch(rf"\w[\w.-]{{0,{MAX_NAME - 1}}}", name):
        raise OnwardError(
            "bad_task_name",
            f"{name[:100]!r} cannot be a task name.",
            f"Use up to {MAX_NAME} letters, digits, '-', '_' and '.', as in {name_for(name)!r}.",
        )


def name_for(prompt: str) -> str:
    words = [word for word in re.findall(r"\w+", prompt[:200].lower()) if word not in _FILLER]
    return "-".join(words[:4])[:32].rstrip("-") or "task"
