"""Plans for an agent that calls Onward: within its limits, and only once however often it asks.

The limits are stored with the plan's flags, so they bind every run that its driver starts later.
"""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.plan._finding import find_plan
from onward.actions.plan._names import unlanded_plans
from onward.actions.plan._task_settings import as_flags, stored_choices
from onward.actions.plan.resume import reread_and_resume
from onward.actions.plan.run import run_plan
from onward.actions.plan.status import report_on_plan
from onward.actions.task._caller_limits import CallerLimits
from onward.actions.task._chosen_options import Choices
from onward.actions.task._delegated_runs import delegation_lock
from onward.actions.task._folders import usable_folder
from onward.actions.task.delegate import require_depth, require_room
from onward.model.plan import PlanChoices, PlanReport
from onward.model.plan_history import Plan
from onward.settings.files import read_user_settings
from onward.store.plans import plan_by_id
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import typed_path
from onward.system.home import Home


def delegate_plan(
    home: Home, file: Path, whole: PlanChoices, choices: Choices, caller_limits: CallerLimits
) -> tuple[PlanReport, bool]:
    """Start a plan. Return its report, and whether this call started it.

    If the file's plan has not landed, it is returned as it is. Unlike `plan run`, this changes
    none of that plan's choices, which may be the user's.
    """
    for place in (file, choices.folder or Path.cwd()):
        caller_limits.require_inside(place)
    folder = usable_folder(choices.folder or Path.cwd())
    choices = caller_limits.applied(choices, None, read_user_settings(home.settings))
    with Registry(home) as registry, locks.locked(delegation_lock(home)):
        for plan in reversed(unlanded_plans(registry, folder)):
            if plan.created.path == str(typed_path(file)):
                caller_limits.require_inside(plan.created.folder)
                return report_on_plan(registry, plan.id), False
        require_room(registry, caller_limits.limits)
        return run_plan(home, file, whole, replace(choices, limits=caller_limits.limits)), True


def resume_within_limits(
    home: Home, plan_id: str, owner: str, caller_limits: CallerLimits
) -> PlanReport:
    """Resume a plan that the caller could have started. Its limits bind the plan from now on."""
    with Registry(home) as registry, registry.admission():
        plan = plan_by_id(registry, plan_id)
        if not plan.has_landed:
            _require_allowed(registry, plan, caller_limits)
            earlier = stored_choices(plan)
            limits = caller_limits.narrowed_to(earlier.limits)
            permissions = plan.reading.options.permissions  # the user's default may have grown
            given = Choices(owner=owner, limits=limits, permissions=permissions)
            flags = plan.reading.flags | as_flags(registry, given)
            reread_and_resume(registry, plan, plan.choices, flags)
        return report_on_plan(registry, plan.id)


def allowed_plan(home: Home, name: str | None, caller_limits: CallerLimits) -> str:
    """Return the id of the plan that the caller means. It sees only those in its own folders."""
    with Registry(home) as registry:
        return find_plan(registry, name, among=lambda each: caller_limits.allows(each.folder)).id


def _require_allowed(registry: Registry, plan: Plan, caller_limits: CallerLimits) -> None:
    caller_limits.require_inside(plan.created.folder)
    caller_limits.require_inside(plan.created.path)
    defaults = read_user_settings(registry.home.settings)
    caller_limits.require_options(plan.reading.options, f"The plan {plan.name}", defaults)
    require_depth(registry, caller_limits.limits)
