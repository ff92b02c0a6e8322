"""Plans: tasks with an order, which Onward reads from a file, and runs and lands unattended."""

from enum import StrEnum

from msgspec import Struct

from onward.model.errors import Exit
from onward.model.options import AgentName
from onward.model.verdict import Judgement
from onward.model.worktree import Landing, PullLink

MAX_TASKS = 1000


class PlanFormat(StrEnum):
    """The kind of file that a plan was read from."""

    SECTIONS = "sections"
    LIST = "list"
    NUMBERED = "numbered"
    STORIES = "stories"


class PlanTask(Struct, frozen=True, kw_only=True):
    """One task, as the plan's file gives it."""

    name: str  # unique in the file, and valid as a task's name
    title: str
    text: str  # all that the file says under it
    line: int
    after: tuple[str, ...] = ()  # names of the tasks that must land first
    checks: tuple[str, ...] = ()
    agent: AgentName | None = None
    model: str | None = None
    is_ticked: bool = False


class PlanFile(Struct, frozen=True, kw_only=True):
    """What was read from a plan's file."""

    format: PlanFormat
    context: str  # the text outside the tasks, which every agent is given
    tasks: tuple[PlanTask, ...]
    notes: tuple[str, ...] = ()  # what was left out that may have been meant as work


class PlanChoices(Struct, frozen=True, kw_only=True):
    """What the user chose for the plan as a whole."""

    name: str | None = None
    parallel: int = 2
    max_cost: float | None = None
    review: bool = False


class PlanTaskState(StrEnum):
    TICKED = "ticked"
    WAITING = "waiting"
    RUNNING = "running"
    LANDED = "landed"
    NEEDS_YOU = "needs_you"
    SKIPPED = "skipped"


class PlanState(StrEnum):
    NOT_STARTED = "not_started"  # a dry run
    RUNNING = "running"
    NEEDS_YOU = "needs_you"  # only a person can move it on
    PAUSED = "paused"
    STOPPED = "stopped"
    LOST = "lost"  # its process has gone, as after a reboot
    DONE = "done"  # nothing is left to run, and the work is on the plan's branch
    LANDED = "landed"

    @property
    def exit_code(self) -> Exit:
        if self in (PlanState.NOT_STARTED, PlanState.DONE, PlanState.LANDED):
            return Exit.OK
        return Exit.RUNNING if self is PlanState.RUNNING else Exit.NEEDS_PERSON


class PlanTaskReport(Struct, frozen=True, kw_only=True):
    task: str
    title: str
    after: tuple[str, ...]
    state: PlanTaskState
    verdict: Judgement | None = None
    reason: str | None = None
    id: str | None = None  # once it has started
    cost_usd: float | None = None
    next: str | None = None  # the command to run, if it needs a person
    evidence: str | None = None  # its checks and the size of its change, once it has landed


class LandedPart(Struct, frozen=True):
    """The tasks that `plan land --anyway` has landed or pushed ahead of the others."""

    landing: Landing
    tasks: tuple[str, ...]


class LandingTaskReport(Struct, frozen=True, kw_only=True):
    """The task that `plan land` has made, while it is pushed or sent and has not landed."""

    task: str
    pull_request: PullLink | None = None
    hand_over: str | None = None  # as in "Sent to bob"
    next: str | None = None  # the command to run


class PlanReport(Struct, frozen=True, kw_only=True):
    """Where a plan stands. This is the JSON of the `plan` commands."""

    plan: str
    state: PlanState
    branch: str
    cost_usd: float | None
    tasks: tuple[PlanTaskReport, ...]  # in the file's order
    id: str | None = None  # None in a dry run
    handle: str | None = None  # what reaches the plan from any folder: its name, or else its id
    base: str | None = None  # the branch that `plan land` puts the work on
    landing: Landing | None = None  # where `plan land` has put it
    part: LandedPart | None = None  # until the whole plan has landed
    landing_task: LandingTaskReport | None = None
    is_merged: bool = False  # the base has all of its work, and `plan land` has yet to finish it
    reason: str | None = None  # its pause, a usage limit that holds it up, or a failed `plan land`
    max_cost: float | None = None
    notice: str | None = None  # what `max_cost` cannot cover
