"""A stored plan: the entries of its history, and what they add up to.

A task's own history says how its work went. The plan's says only what was read, which tasks belong
to it, and what was done to the plan as a whole. Entries are JSON, so a new field needs a default.
"""

from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct, field

from onward.model.entries import BaseEntry
from onward.model.options import AgentName, Options
from onward.model.plan import PlanChoices, PlanFile
from onward.model.worktree import Landing

SUBJECT_PREFIX = "plan:"
BRANCH_PREFIX = "plan/"


class PlanCreated(BaseEntry, frozen=True, kw_only=True, tag="plan"):
    """The first entry of a plan. Its `id` is the plan's id."""

    name: str
    path: str  # of the user's file
    folder: str  # where `plan run` was asked to work
    main: str  # the repository's main checkout
    base: str  # the branch that `plan land` puts the work on
    start: str  # the commit that the plan's branch was made from
    branch: str = ""  # the plan's branch, if that is not `plan/NAME`
    choices: PlanChoices = PlanChoices()
    path_in_repository: str | None = None  # of the file, from the root, if git tracks it


class PlanRead(BaseEntry, frozen=True, tag="plan_read"):
    """The file was read. A task keeps its `name` from one reading to the next."""

    file: PlanFile
    # The name that a task will run under, by its name in the file, where the two differ.
    renamed: dict[str, str] = field(default_factory=dict)
    flags: dict[str, Any] = field(default_factory=dict)  # those of `run` that the user gave
    options: Options = Options()  # what each task starts from: the settings, with those flags


class PlanTaskCreated(BaseEntry, frozen=True, tag="plan_task"):
    """A task of the file became a real task. This is stored together with that task."""

    name: str  # in the file
    task_id: str


class PlanTaskSkipped(BaseEntry, frozen=True, tag="plan_skip"):
    name: str  # in the file


class PlanStopped(BaseEntry, frozen=True, tag="plan_stop"):
    pass


class PlanPaused(BaseEntry, frozen=True, tag="plan_pause"):
    reason: str
    failure: str | None = None  # the key of the failure that tasks repeated, if that is why


class PlanLimitMet(BaseEntry, frozen=True, tag="plan_limit"):
    """A run of the plan met a usage limit, and ended instead of waiting for it."""

    agent: AgentName
    resets_at: float | None


class PlanResumed(BaseEntry, frozen=True, tag="plan_resume"):
    choices: PlanChoices | None = None  # replaces the earlier ones


class PlanLanded(BaseEntry, frozen=True, tag="plan_landing"):
    """`plan land` put the plan's branch on its base, or pushed it."""

    landing: Landing


class PlanPartLanded(BaseEntry, frozen=True, tag="plan_part"):
    """`plan land --anyway` landed or pushed the finished tasks, while others were left."""

    landing: Landing
    task_id: str  # of the task that carried them
    tasks: tuple[str, ...]  # by their names in the file


class PlanLandingUndone(BaseEntry, frozen=True, tag="plan_undo"):
    commit: str  # the base's first commit without the work
    task_id: str = ""  # of the task that had carried it


PlanEntry = (
    PlanCreated
    | PlanRead
    | PlanTaskCreated
    | PlanTaskSkipped
    | PlanStopped
    | PlanPaused
    | PlanLimitMet
    | PlanResumed
    | PlanLanded
    | PlanPartLanded
    | PlanLandingUndone
)
Kind = TypeVar("Kind", bound=PlanEntry)


class Plan(Struct, frozen=True, dict=True):
    """A plan's history, oldest entry first."""

    entries: tuple[PlanEntry, ...]

    def only(self, *kinds: type[Kind]) -> list[Kind]:
        return [entry for entry in self.entries if isinstance(entry, kinds)]

    @cached_property
    def created(self) -> PlanCreated:
        return self.only(PlanCreated)[0]

    @property
    def id(self) -> str:
        return self.created.id

    @property
    def name(self) -> str:
        return self.created.name

    @property
    def branch(self) -> str:
        return self.created.branch or branch_of(self.name)

    @cached_property
    def choices(self) -> PlanChoices:
        changed = [each.choices for each in self.only(PlanResumed) if each.choices]
        return changed[-1] if changed else self.created.choices

    @cached_property
    def reading(self) -> PlanRead:
        return self.only(PlanRead)[-1]

    @property
    def file(self) -> PlanFile:
        """The file as it was last read."""
        return self.reading.file

    @cached_property
    def task_ids(self) -> dict[str, str]:
        """The id of each task that has started, by its name in the file, the oldest first."""
        return {entry.name: entry.task_id for entry in self.only(PlanTaskCreated)}

    @cached_property
    def skipped(self) -> frozenset[str]:
        return frozenset(entry.name for entry in self.only(PlanTaskSkipped))

    @cached_property
    def halt(self) -> PlanStopped | PlanPaused | None:
        """The entry that stopped or paused the plan, unless it was resumed since."""
        for entry in reversed(self.entries):
            if isinstance(entry, PlanStopped | PlanPaused | PlanResumed):
                return None if isinstance(entry, PlanResumed) else entry
        return None

    def was_stopped_at(self, moment: float) -> bool:
        """Return whether `plan stop` was in force at that time."""
        earlier = [each for each in self._stops_and_resumes if each.at <= moment]
        return bool(earlier) and isinstance(earlier[-1], PlanStopped)

    @cached_property
    def _stops_and_resumes(self) -> list[PlanEntry]:
        return [each for each in self.entries if isinstance(each, PlanStopped | PlanResumed)]

    @cached_property
    def resumed_at(self) -> float:
        """When the plan was last resumed, or else when it was created."""
        return max([self.created.at, *(each.at for each in self.only(PlanResumed))])

    @cached_property
    def landing(self) -> Landing | None:
        """Where the plan was last landed or pushed, unless that was undone."""
        for entry in reversed(self.entries):
            if isinstance(entry, PlanLanded | PlanLandingUndone):
                return entry.landing if isinstance(entry, PlanLanded) else None
        return None

    @cached_property
    def parts(self) -> list[PlanPartLanded]:
        """The parts that were landed or pushed and not undone, the oldest first."""
        by_task: dict[str, PlanPartLanded] = {}
        for entry in self.entries:
            if isinstance(entry, PlanPartLanded | PlanLandingUndone):
                by_task.pop(entry.task_id, None)
            if isinstance(entry, PlanPartLanded):
                by_task[entry.task_id] = entry
        return list(by_task.values())

    @property
    def has_landed(self) -> bool:
        """True if the work is on the base. A push does not count."""
        return self.landing is not None and self.landing.is_final

    def task_name(self, name: str) -> str:
        """Return the name that a task of the file will run under."""
        return self.reading.renamed.get(name, name)


def branch_of(name: str) -> str:
    return BRANCH_PREFIX + name


def subject_of(plan_id: str) -> str:
    return SUBJECT_PREFIX + plan_id
