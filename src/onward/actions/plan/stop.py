"""`plan stop`: stop a plan and the runs of its tasks. All work is kept."""

from pathlib import Path

from onward.actions.plan._finding import find_plan
from onward.actions.plan._finishers import end_finishers
from onward.actions.plan.status import report_on_plan
from onward.actions.task.stop import stop_task
from onward.model.plan import PlanReport, PlanState
from onward.model.plan_history import Plan
from onward.model.run import State
from onward.model.task import Task
from onward.plans.observing import observe_plan
from onward.runs.left_commands import end_left_commands
from onward.runs.relays import revive_relay, stop_request
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.transitions.plans import record_stop


def stop_plan(home: Home, name: str | None = None, folder: Path | None = None) -> PlanReport:
    """Stop the plan. It is recorded first, so that nothing new starts meanwhile."""
    with Registry(home) as registry:
        plan_id = find_plan(registry, name, folder).id
        with registry.admission():
            standing = observe_plan(registry, plan_id)
            if standing.state in (PlanState.DONE, PlanState.LANDED):
                return report_on_plan(registry, plan_id)
            plan = record_stop(registry, standing.plan)
        end_finishers(registry, plan_id)
        tasks = _tasks_at_work(registry, plan)
        _ask_remote_runs_to_stop(registry, tasks)
        for task in tasks:
            stop_task(home, task.id)
        return report_on_plan(registry, plan_id)


def _ask_remote_runs_to_stop(registry: Registry, tasks: list[Task]) -> None:
    """Ask them all at once. Otherwise a worker that one stop frees would start the next run."""
    for run in filter(None, map(registry.live_run, tasks)):
        if run.start.remote:
            stop_request(registry.home, run.id).touch()
            revive_relay(registry, run)


def _tasks_at_work(registry: Registry, plan: Plan) -> list[Task]:
    """Return the tasks that may have processes. A lost run's agent may still be working."""
    standing = observe_plan(registry, plan.id)
    started = [each.started for each in standing.tasks if each.started]
    for each in started:
        end_left_commands(registry, each.task)
    return [
        each.task
        for each in started
        if each.now.state.is_live or (each.now.run and each.now.run.state is State.LOST)
    ]
