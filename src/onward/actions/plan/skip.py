"""`plan skip`: leave a task out, so that the tasks after it can start."""

from difflib import get_close_matches
from pathlib import Path

from onward.actions.plan._finding import find_plan, plan_handle
from onward.actions.plan._finishers import end_finishers
from onward.actions.plan.status import report_on_plan
from onward.actions.task.stop import stop_task
from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan import PlanReport
from onward.model.remedies import Remedy
from onward.plans.observing import observe_plan
from onward.plans.standing import Phase, PlanStanding, TaskStanding
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.transitions.plans import record_skip


def skip_task(home: Home, name: str | None, task: str, folder: Path | None = None) -> PlanReport:
    """Skip a task. If it is running, it is stopped. Its worktree and its session are kept."""
    with Registry(home) as registry:
        plan_id = find_plan(registry, name, folder).id
        with registry.admission():
            standing = observe_plan(registry, plan_id)
            each = _find_task(registry, standing, task)
            _require_not_landed(standing, each)
            if not each.is_settled:
                record_skip(registry, standing.plan, each.name)
        if each.started:
            end_finishers(registry, plan_id, each.started.task.id)
            stop_task(home, each.started.task.id)
        return report_on_plan(registry, plan_id)


def _find_task(registry: Registry, standing: PlanStanding, typed: str) -> TaskStanding:
    """Return the task that has this name in `plan status`, or this id, or this name in the file."""
    names = {each.planned.title.casefold(): each for each in reversed(standing.tasks)}
    names |= {each.name.casefold(): each for each in standing.tasks}
    names |= {key: standing.by_name[name] for name, key in standing.plan.task_ids.items()}
    names |= {each.handle.casefold(): each for each in standing.tasks}
    if found := names.get(typed.strip().casefold()):
        return found
    close = get_close_matches(typed[:100], [each.handle for each in standing.tasks], n=1)
    raise OnwardError(
        ErrorKind.UNKNOWN_TASK,
        f"The plan {standing.plan.name} has no task named {typed[:100]!r}.",
        f"Did you mean {close[0]}?" if close else "",
        Remedy.onward("List its tasks", "plan status", plan_handle(registry, standing.plan)),
    )


def _require_not_landed(standing: PlanStanding, each: TaskStanding) -> None:
    if each.phase is Phase.LANDED:
        raise OnwardError(
            ErrorKind.TASK_CLOSED,
            f"The task {each.handle} has already landed on {standing.plan.branch}.",
            "",
            Remedy.onward("Take its work out again", "undo", each.handle),
        )
