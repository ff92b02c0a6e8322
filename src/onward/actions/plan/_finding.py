"""Which plan a name means, or which is meant when no name is given."""

from collections.abc import Callable
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.plan import PlanState
from onward.model.plan_history import BRANCH_PREFIX, Plan, PlanCreated
from onward.model.remedies import Placeholder, Remedy
from onward.model.text import some
from onward.plans.observing import observe_plan
from onward.store import names
from onward.store.plans import created_plans, plan_by_id
from onward.store.registry import Registry
from onward.system.files import typed_path

_MOST_CHOICES = 20


def find_plan(
    registry: Registry,
    name: str | None,
    folder: Path | None = None,
    among: Callable[[PlanCreated], bool] | None = None,
) -> Plan:
    """Return the plan that a name or an id means in `folder`, by default the current one.

    The project's plans come before those of other projects, and an unfinished plan before a
    finished one. With no name, any plan is a candidate. `among` hides the plans that it rejects.
    """
    every = list(filter(among, created_plans(registry)))
    named = every if name is None else _named(every, name)
    if not named:
        raise _unknown(name, every)
    if len(named) > 1:
        here = typed_path(folder) if folder else names.current_folder()
        named = (in_project(named, here) if here else None) or named
    chosen = named[0] if len(named) == 1 else _choose(registry, named)
    return plan_by_id(registry, chosen.id)


def plan_handle(registry: Registry, plan: Plan) -> str:
    """Return what to type to reach the plan from any folder: its name, or else its id."""
    namesakes = _named(created_plans(registry), plan.name)
    is_meant = {each.main for each in namesakes} == {plan.created.main}
    return plan.name if is_meant and namesakes[-1].id == plan.id else plan.id


def in_project(plans: list[PlanCreated], folder: Path) -> list[PlanCreated]:
    """Return the plans of the project that `folder` is in."""
    places = {Path(each.main) for each in plans}
    projects = {place: names.project_at(place) for place in ({folder, *places} if plans else ())}
    return [each for each in plans if projects[Path(each.main)] == projects[folder]]


def _named(plans: list[PlanCreated], name: str) -> list[PlanCreated]:
    """Return the plans with that id, name or branch, or else those read from that file."""
    wanted = name.removeprefix(BRANCH_PREFIX).casefold()
    found = [each for each in plans if wanted in (each.id, each.name.casefold())]
    if found or not name.lower().endswith((".md", ".markdown", ".json", ".txt")):
        return found
    path = typed_path(Path(name)).resolve()
    return [each for each in plans if Path(each.path).resolve() == path]


def _choose(registry: Registry, plans: list[PlanCreated]) -> PlanCreated:
    """Return the only plan that has not landed, or else the only one with work left.

    If one project's plans are all finished, return the latest.
    """
    open_ones = [each for each in plans if not plan_by_id(registry, each.id).has_landed]
    if len(open_ones) > 1:
        states = {each.id: observe_plan(registry, each.id).state for each in open_ones}
        unfinished = [each for each in open_ones if states[each.id] is not PlanState.DONE]
        if len(unfinished) != 1:
            raise _ambiguous(open_ones, states)
        return unfinished[0]
    if not open_ones and len({each.main for each in plans}) > 1:
        raise _ambiguous(plans, {each.id: PlanState.LANDED for each in plans})
    return (open_ones or plans)[-1]


def _unknown(name: str | None, plans: list[PlanCreated]) -> OnwardError:
    known = list(dict.fromkeys(each.name for each in reversed(plans)))
    return OnwardError(
        ErrorKind.UNKNOWN_PLAN,
        "There is no plan yet." if name is None else f"There is no plan named {name[:100]!r}.",
        f"The plans are: {some(known, _MOST_CHOICES)}." if known else "",
        Remedy.onward("Start a plan", "plan run", Placeholder("FILE")),
    )


def _ambiguous(plans: list[PlanCreated], states: dict[str, PlanState]) -> OnwardError:
    lines = [
        f"  {each.id}  {each.name}  {states[each.id]}  {each.main}"
        for each in plans[-_MOST_CHOICES:]
    ]
    return OnwardError(
        ErrorKind.AMBIGUOUS_PLAN,
        "\n".join([f"{len(plans)} plans could be meant:", *lines]),
        "Name the one that you mean. If several share its name, give its id.",
        Remedy.onward("Show a plan", "plan status", Placeholder("PLAN")),
    )
