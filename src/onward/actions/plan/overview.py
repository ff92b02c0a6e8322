"""The plans that `status`, `doctor`, `gc` and `stop --all` have to know of."""

from pathlib import Path

from onward.model.plan import PlanReport, PlanState, PlanTaskState
from onward.model.plan_history import Plan
from onward.store.plans import created_plans, driver_lock, plan_by_id
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import find_repository
from onward.system.home import Home
from onward.worktrees.checkouts import branch_tip


def open_plans(home: Home) -> list[PlanReport]:
    """Return a report on each plan that has something left to run or to land, the newest first."""
    with Registry(home) as registry:
        plans = [each for each in reversed(all_plans(registry)) if is_open(home, each)]
        if not plans:
            return []
        from onward.actions.plan.status import report_on_plan  # most users have no plan

        reports = [report_on_plan(registry, each.id) for each in plans]
    return [each for each in reports if not _came_to_nothing(each)]


def running_plans(home: Home) -> list[Plan]:
    """Return the plans that could start a task at any moment."""
    with Registry(home) as registry:
        return [each for each in all_plans(registry) if _is_driven(home, each) and not each.halt]


def all_plans(registry: Registry) -> list[Plan]:
    return [plan_by_id(registry, each.id) for each in created_plans(registry)]


def is_open(home: Home, plan: Plan) -> bool:
    """Return whether the plan may still be resumed or landed. Deleting its branch gives it up."""
    if _is_driven(home, plan):
        return True
    main = Path(plan.created.main)
    return not plan.has_landed and is_in_place(plan) and branch_tip(main, plan.branch) is not None


def is_in_place(plan: Plan) -> bool:
    """Return whether the plan's repository is where it was."""
    main = Path(plan.created.main)
    return main.is_dir() and find_repository(main) is not None


def _is_driven(home: Home, plan: Plan) -> bool:
    return locks.is_locked(driver_lock(home, plan.id))


def _came_to_nothing(report: PlanReport) -> bool:
    has_work = any(each.state is PlanTaskState.LANDED for each in report.tasks)
    return report.state is PlanState.DONE and not has_work
