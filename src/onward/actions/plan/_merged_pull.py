"""Asking the forge what has become of a plan's pull request. Git does not show a squash."""

from onward.actions.plan._landing_task import latest_landing_task
from onward.actions.pull._merged import finish_merged
from onward.actions.pull._task_pull import is_all_merged, pull_of, tracker_of
from onward.model.errors import OnwardError
from onward.model.run import Tell
from onward.model.task import Task
from onward.store.registry import Registry


def task_with_open_pull(registry: Registry, plan_id: str) -> Task | None:
    """Return the task that lands the plan, if its pull request is open as far as Onward knows."""
    task = latest_landing_task(registry, plan_id)
    if task and task.is_open and task.history.pull and task.history.last_push and not task.sent:
        return task
    return None


def finish_if_merged(registry: Registry, plan_id: str, tell: Tell) -> None:
    """Record the landing of the plan's pull request, if a person has merged that meanwhile.

    If that fails, as when the forge is down, the person is told so.
    """
    if task := task_with_open_pull(registry, plan_id):
        try:
            tracker = tracker_of(registry.home, task)
            pull = pull_of(tracker.forge, task)
            if pull and is_all_merged(task, tracker.remote, pull):
                finish_merged(registry.home, tracker, task, pull.number, tell)
        except OnwardError as error:
            assumed = "Onward goes on as if the plan's pull request were still open"
            tell("note", f"{assumed}. {error.problem.message}")
