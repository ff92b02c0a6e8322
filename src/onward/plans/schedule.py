"""Which tasks of a plan may start next, as a pure function of the plan's standing."""

from collections.abc import Collection

from onward.model.plan import PlanState
from onward.plans.restraints import why_held_back
from onward.plans.standing import Phase, PlanStanding, TaskStanding, in_running_order


def next_to_start(
    standing: PlanStanding, starting: Collection[str] = (), held_back: Collection[str] = ()
) -> list[TaskStanding]:
    """Return the tasks to start or continue now, the most urgent first.

    `starting` names tasks whose start is under way, so that each takes a place already. `held_back`
    names tasks that must wait for another reason, such as a usage limit. Both use the file's names.
    """
    if standing.state is not PlanState.RUNNING:
        return []
    ready = ready_to_start(standing)
    places = standing.free_places - sum(each.name in starting for each in ready)
    left = [each for each in ready if each.name not in starting and each.name not in held_back]
    left = [each for each in left if not why_held_back(standing, each)]
    return left[: max(places, 0)]


def ready_to_start(standing: PlanStanding) -> list[TaskStanding]:
    """Return every task that waits only for a place, the most urgent first.

    Interrupted tasks come first. Then comes the task with the longest chain still ahead of it,
    since that chain decides when the plan ends. Ties go by the file's order.
    """
    ready = standing.in_phase(Phase.READY, Phase.INTERRUPTED)
    chains = _chain_lengths(standing) if len(ready) > 1 else {}
    return sorted(ready, key=lambda each: (each.phase is Phase.READY, -chains.get(each.name, 0)))


def _chain_lengths(standing: PlanStanding) -> dict[str, int]:
    """Return, for each task, the most unsettled tasks on any chain that begins with it."""
    lengths = dict.fromkeys(standing.by_name, 0)
    for task in reversed(in_running_order(standing.plan.file.tasks)):
        lengths[task.name] += not standing.by_name[task.name].is_settled
        for name in task.after:
            lengths[name] = max(lengths[name], lengths[task.name])
    return lengths
