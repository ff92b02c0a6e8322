"""Where a plan and each of its tasks are, as a pure function of their histories."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from graphlib import TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from onward.model.entries import LandingTried, LandingUndone, Reopened
from onward.model.errors import Exit
from onward.model.history import History, TaskState, after, last
from onward.model.options import AgentName
from onward.model.plan import PlanState, PlanTask, PlanTaskState
from onward.model.plan_history import Plan, PlanPaused, PlanStopped
from onward.model.run import State
from onward.model.task import Task
from onward.model.verdict import Judgement
from onward.model.worktree import Landing, Stage
from onward.plans.budget import waits_for_money
from onward.plans.evidence import evidence_of
from onward.plans.landing import Need, Step, next_need
from onward.plans.repeated_failures import (
    Ended,
    Streak,
    failure_of,
    failure_to_retry,
    repeated_failure,
)
from onward.plans.usage_limits import Limit, has_lent_its_place, limits_in_force
from onward.tasks.standing import Standing


class Phase(Enum):
    """How far a plan's task has come. Several phases share each state that users see."""

    TICKED = auto()
    SKIPPED = auto()
    LANDED = auto()
    BLOCKED = auto()  # not started, and a task before it has not landed
    READY = auto()  # not started, and may start
    WORKING = auto()  # a run, or a landing's job, is at work on it
    FINISHED = auto()  # the plan takes the next step: a review, a send-back or the landing
    INTERRUPTED = auto()  # its start or its run was cut short, and the plan continues it
    STUCK = auto()
    CLOSED = auto()  # without landing
    SENT = auto()
    UNDONE = auto()
    LANDED_ELSEWHERE = auto()  # pushed, or landed on another branch
    OTHER_BASE = auto()  # finished, but a person has made another branch its base
    NEEDS_YOU = auto()  # for the reason that its own standing gives


_STATES = {
    Phase.TICKED: PlanTaskState.TICKED,
    Phase.SKIPPED: PlanTaskState.SKIPPED,
    Phase.LANDED: PlanTaskState.LANDED,
    Phase.BLOCKED: PlanTaskState.WAITING,
    Phase.READY: PlanTaskState.WAITING,
    Phase.INTERRUPTED: PlanTaskState.WAITING,
    Phase.WORKING: PlanTaskState.RUNNING,
    Phase.FINISHED: PlanTaskState.RUNNING,
}
_SETTLED = (Phase.TICKED, Phase.SKIPPED, Phase.LANDED)
_MOVING = (Phase.WORKING, Phase.FINISHED)


class Started(Struct, frozen=True):
    """A task of the plan that exists, with its standing."""

    task: Task
    now: Standing


class Landed(Struct, frozen=True):
    """What a plan needs to know of a task that has landed on its branch, and is closed.

    A plan may have a thousand of these, so their histories are not read again. For more, look the
    task up by `id`.
    """

    id: str
    handle: str
    landing: Landing
    at: float
    judgement: Judgement | None
    cost_usd: float | None
    evidence: str


class TaskStanding(Struct, frozen=True):
    """Where one task of a plan is."""

    planned: PlanTask
    handle: str  # the name that other commands accept, or will once it has started
    phase: Phase
    state: PlanTaskState
    waits_for: tuple[str, ...] = ()  # the nearest unsettled tasks before it, by the file's names
    started: Started | None = None  # None before it starts, and once `landed` stands for it
    landed: Landed | None = None
    need: Need | None = None  # the next step towards landing, if `started` is set

    @property
    def name(self) -> str:
        """Its name in the file."""
        return self.planned.name

    @property
    def is_settled(self) -> bool:
        """True if nothing is left to do for it."""
        return self.phase in _SETTLED

    @property
    def has_worktree_to_remove(self) -> bool:
        """True if it has landed, and removing its worktree has begun but has not finished."""
        if self.phase is not Phase.LANDED or not self.started or self.started.now.failed_landing:
            return False
        return is_being_removed(self.started.task)

    @property
    def judgement(self) -> Judgement | None:
        known = self.started.now if self.started else self.landed
        return known.judgement if known else None

    @property
    def evidence(self) -> str | None:
        if self.started and self.phase is Phase.LANDED:
            return evidence_of(self.started.task.history, self.started.now)
        return self.landed.evidence if self.landed else None

    @property
    def cost_usd(self) -> float | None:
        known = self.started.now if self.started else self.landed
        return known.cost_usd if known else None

    @property
    def ended(self) -> Ended | None:
        """How it last ended. None if that says nothing about whether the plan's tasks can work."""
        if self.landed:
            return Ended(self.landed.at, self.handle, None)
        end = self.started.now.run.end if self.started and self.started.now.run else None
        if not (self.started and end) or self.phase in (Phase.SKIPPED, Phase.INTERRUPTED):
            return None
        failure = failure_of(self.started.task, self.started.now)
        return Ended(end.at, self.handle, failure if self.phase is Phase.NEEDS_YOU else None)


class PlanStanding(Struct, frozen=True, dict=True):
    plan: Plan
    tasks: tuple[TaskStanding, ...]  # in the file's order
    is_driven: bool  # its driver is alive
    at: float = 0  # when it was observed
    landing_tasks: tuple[Started, ...] = ()  # those that `plan land` has made, the oldest first

    @cached_property
    def by_name(self) -> dict[str, TaskStanding]:
        return {each.name: each for each in self.tasks}

    def in_phase(self, *phases: Phase) -> list[TaskStanding]:
        return [each for each in self.tasks if each.phase in phases]

    @cached_property
    def limits(self) -> dict[AgentName, Limit]:
        """The usage limits that keep tasks from starting, by agent."""
        runs = (each.started.now.run for each in self.tasks if each.started)
        return limits_in_force(self.plan, (r for r in runs if r and r.state.is_live), self.at)

    @cached_property
    def streak(self) -> Streak | None:
        """The like failures in a row, since the last resume, for which the driver pauses."""
        endings = filter(None, (each.ended for each in self.tasks))
        return repeated_failure(endings, self.plan.resumed_at)

    @cached_property
    def free_places(self) -> int:
        """How many more tasks may run now.

        A task keeps its place until it has landed, since it may be sent back until then. A stuck
        or skipped task keeps it for as long as its agent lives. A run that sleeps at a usage
        limit lends its place out.
        """
        busy = sum(
            each.phase in _MOVING or bool(each.started and each.started.now.is_live)
            for each in self.tasks
            if not (each.started and has_lent_its_place(each.started.now.run, self.at))
        )
        return max(self.plan.choices.parallel - busy, 0)

    @cached_property
    def state(self) -> PlanState:
        can_start = self.free_places and self.in_phase(Phase.READY, Phase.INTERRUPTED)
        is_settled = all(each.is_settled for each in self.tasks)
        is_tidy = not any(each.has_worktree_to_remove for each in self.tasks)
        rows = (
            (self.plan.has_landed, PlanState.LANDED),
            (is_settled and is_tidy, PlanState.DONE),
            (isinstance(self.plan.halt, PlanStopped), PlanState.STOPPED),
            (isinstance(self.plan.halt, PlanPaused), PlanState.PAUSED),
            (not self.is_driven, PlanState.LOST),
            (can_start or self.in_phase(*_MOVING) or self.streak or is_settled, PlanState.RUNNING),
        )
        return next((state for fits, state in rows if fits), PlanState.NEEDS_YOU)

    @property
    def exit_code(self) -> Exit:
        return self.state.exit_code

    @property
    def cost_usd(self) -> float | None:
        """What its tasks and `plan land` have cost. None if no run reported a cost."""
        every = [each.cost_usd for each in self.tasks]
        every += (each.now.cost_usd for each in self.landing_tasks)
        costs = [cost for cost in every if cost is not None]
        return sum(costs) if costs else None


def plan_standing(
    plan: Plan, found: Mapping[str, Started | Landed], *, is_driven: bool, at: float = 0
) -> PlanStanding:
    """Say where a plan is. `found` has the tasks that have started, by their names in the file."""
    standings: dict[str, TaskStanding] = {}
    is_at_work = is_driven and not plan.halt and not plan.has_landed
    for planned in in_running_order(plan.file.tasks):
        waits_for = _unsettled([standings[name] for name in planned.after])
        each = _task_standing(plan, planned, found.get(planned.name), waits_for)
        if each.phase is Phase.FINISHED and not is_at_work:
            each = replace(each, state=PlanTaskState.WAITING)
        standings[planned.name] = each
    return PlanStanding(
        plan, tuple(standings[each.name] for each in plan.file.tasks), is_driven, at
    )


def in_running_order(tasks: Sequence[PlanTask]) -> list[PlanTask]:
    """Return the tasks so that each comes after all that it waits for."""
    by_name = {task.name: task for task in tasks}
    order = TopologicalSorter({task.name: task.after for task in tasks}).static_order()
    return [by_name[name] for name in order]


def landing_on(branch: str, history: History) -> LandingTried | None:
    """Return the task's latest landing on the branch that was not undone.

    Once the plan has landed, a task is undone on the plan's base. Landing there again counts too.
    """
    landings: list[LandingTried] = []
    branches = {branch}
    for entry in history.own:
        if isinstance(entry, LandingTried) and entry.landing and entry.landing.is_final:
            landings.append(entry)
        elif isinstance(entry, LandingUndone):
            branches.update(entry.landing.base for each in landings[-1:] if each.base == branch)
            del landings[-1:]
    return next((each for each in reversed(landings) if each.base in branches), None)


def is_being_removed(task: Task) -> bool:
    return task.worktree is not None and task.worktree.stage is Stage.REMOVING


def _unsettled(earlier: list[TaskStanding]) -> tuple[str, ...]:
    """Return which of these tasks are not settled.

    A settled task passes on what it waits for itself. Otherwise, skipping the second of three
    tasks would let the third overtake the first.
    """
    names = (n for each in earlier for n in (each.waits_for if each.is_settled else (each.name,)))
    return tuple(dict.fromkeys(names))


def _task_standing(
    plan: Plan, planned: PlanTask, known: Started | Landed | None, waits_for: tuple[str, ...]
) -> TaskStanding:
    if isinstance(known, Landed):
        state = PlanTaskState.LANDED
        return TaskStanding(planned, known.handle, Phase.LANDED, state, waits_for, landed=known)
    if known:
        handle, (phase, need) = known.task.handle, _once_started(plan, planned.name, known)
    else:
        handle, need = plan.task_name(planned.name), None
        phase = _before_start(plan, planned, waits_for)
    state = _STATES.get(phase, PlanTaskState.NEEDS_YOU)
    return TaskStanding(planned, handle, phase, state, waits_for, known, need=need)


def _once_started(plan: Plan, name: str, started: Started) -> tuple[Phase, Need]:
    """Return the task's phase, which is that of the first row that fits, and what it needs next."""
    history, worktree, now = started.task.history, started.task.worktree, started.now
    need = next_need(history, now, review=plan.choices.review, resumed=plan.resumed_at)
    is_skipped = name in plan.skipped
    landed = landing_on(plan.branch, history)
    is_latest_landing = landed is not None and landed.landing == history.final_landing
    is_over = is_skipped or plan.has_landed or now.task_state is TaskState.CLOSED
    was_reopened = last(after(history.own, landed), Reopened)
    rows = (
        # Its landing has yet to close it, or was killed before that.
        (
            is_latest_landing and need.step is Step.LAND and not (is_over or was_reopened),
            Phase.FINISHED,
        ),
        (is_latest_landing or (landed and is_over), Phase.LANDED),
        (is_skipped, Phase.SKIPPED),
        (now.state is State.STUCK, Phase.STUCK),
        (now.state.is_live, Phase.WORKING),
        (now.task_state is TaskState.SENT, Phase.SENT),
        (history.final_landing, Phase.LANDED_ELSEWHERE),
        (now.task_state is TaskState.CLOSED, Phase.CLOSED),
        (now.landing, Phase.LANDED_ELSEWHERE),
        (last(history.since_work_began, LandingUndone), Phase.UNDONE),
        (_was_interrupted(plan, history, now), Phase.INTERRUPTED),
        (waits_for_money(now) or failure_to_retry(plan, started.task, now), Phase.INTERRUPTED),
        (need.step in (Step.PERSON, Step.NOTHING), Phase.NEEDS_YOU),
        # A plan never moves any branch but its own.
        (worktree and worktree.base != plan.branch, Phase.OTHER_BASE),
    )
    return next((phase for fits, phase in rows if fits), Phase.FINISHED), need


def _before_start(plan: Plan, planned: PlanTask, waits_for: tuple[str, ...]) -> Phase:
    if planned.name in plan.skipped:
        return Phase.SKIPPED
    if planned.is_ticked:
        return Phase.TICKED
    return Phase.BLOCKED if waits_for else Phase.READY


def _was_interrupted(plan: Plan, history: History, now: Standing) -> bool:
    """Return whether the task's start was killed, or its run was lost or ended by `plan stop`.

    A run that is lost twice with no `plan resume` in between may be the cause of that itself, so it
    needs a person.
    """
    if now.run is None:
        return not history.runs and not history.arrival
    if now.run.state is State.LOST:
        recent = [run for run in history.current_runs if run.start.at >= plan.resumed_at]
        return sum(run.state is State.LOST for run in recent) < 2
    return now.run.state is State.STOPPED and plan.was_stopped_at(now.run.updated)
