"""Plans on the board, and what a plan changes on the cards of its tasks."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from onward.actions.plan._finding import plan_handle
from onward.actions.plan.status import plan_report
from onward.model.board import Attention, Card, PlanCard
from onward.model.plan import PlanState, PlanTaskReport, PlanTaskState
from onward.model.plan_history import SUBJECT_PREFIX
from onward.model.task import Task
from onward.model.text import encodable
from onward.plans.budget import is_spent
from onward.plans.observing import observe_plan
from onward.store.plans import driver_lock
from onward.store.registry import Registry
from onward.system import locks
from onward.tasks.observing import FolderReader
from onward.tasks.standing import Standing
from onward.worktrees.checkouts import project_name

# A history is only ever added to, so the number of its last entry stands for all of it.
_STAMPS = """
    SELECT subject, max(number) FROM history WHERE subject GLOB ?
    GROUP BY subject ORDER BY min(number)"""
_ATTENTION = {
    PlanState.NEEDS_YOU: Attention.NEEDED,
    PlanState.PAUSED: Attention.NEEDED,
    PlanState.LOST: Attention.NEEDED,
    PlanState.DONE: Attention.READY,
}


class PlanCards:
    """Makes each plan's card, and reuses it until the plan, its driver or its tasks change."""

    def __init__(self, registry: Registry, read_folder: FolderReader) -> None:
        self._registry, self._read_folder = registry, read_folder
        self._made: dict[str, tuple[object, PlanCard]] = {}
        self._driven: dict[str, bool] = {}

    def has_a_driver_changed(self) -> bool:
        """Return whether a driver has started or ended since `read`. Only its lock shows that."""
        return any(self._is_driven(plan_id) != was for plan_id, was in self._driven.items())

    def read(self, tasks: list[tuple[Task, Standing]]) -> dict[str, PlanCard]:
        """Return the cards by their plans' ids, the oldest first."""
        members = defaultdict(list)
        for task, now in tasks:
            if link := task.plan or task.lands_plan:
                members[link.id].append((task, now))
        earlier, self._made, self._driven = self._made, {}, {}
        for subject, stamp in self._registry.database.query(_STAMPS, f"{SUBJECT_PREFIX}*"):
            plan_id = subject.removeprefix(SUBJECT_PREFIX)
            self._driven[plan_id] = self._is_driven(plan_id)
            sources, made = (stamp, self._driven[plan_id], members[plan_id]), earlier.get(plan_id)
            card = made[1] if made and made[0] == sources else self._make(plan_id)
            self._made[plan_id] = (sources, card)
        return {plan_id: card for plan_id, (_, card) in self._made.items()}

    def _is_driven(self, plan_id: str) -> bool:
        return locks.is_locked(driver_lock(self._registry.home, plan_id))

    def _make(self, plan_id: str) -> PlanCard:
        standing = observe_plan(self._registry, plan_id, self._read_folder)
        max_cost = standing.plan.choices.max_cost
        return PlanCard(
            id=plan_id,
            project=encodable(project_name(Path(standing.plan.created.main))),
            attention=_ATTENTION.get(standing.state),
            max_cost=max_cost,
            is_out_of_money=is_spent(max_cost, standing.cost_usd),
            report=plan_report(standing, plan_handle(self._registry, standing.plan)),
        )


def with_plans_attention(cards: Iterable[Card], plans: Iterable[PlanCard]) -> list[Card]:
    """Return the cards, so that a plan's task asks for a person only if its plan says so.

    A task that the plan is about to land or send back needs nobody. One that changed nothing does.
    """
    unlanded = (plan.report for plan in plans if plan.report.state is not PlanState.LANDED)
    planned = {task.id: task for report in unlanded for task in report.tasks}
    return [_as_planned(card, planned.get(card.work.id)) if card.work else card for card in cards]


def _as_planned(card: Card, task: PlanTaskReport | None) -> Card:
    work = card.work
    if not (task and work) or work.state.is_live or card.handover:
        return card
    if task.state is PlanTaskState.NEEDS_YOU:
        work = replace(work, needs_you=work.needs_you or task.reason)
        return replace(card, attention=Attention.NEEDED, work=work)
    if card.attention is None:
        return card
    return replace(card, attention=None, work=replace(work, needs_you=None))
