"""A landing that is cut short: stopping the run that it started, and noting that it failed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from onward.actions.task.stop import stop_run
from onward.model.entries import Mending
from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.remedies import Remedy
from onward.model.run import Purpose
from onward.model.task import Task
from onward.model.worktree import LandingWay
from onward.store.registry import Registry
from onward.tasks.transitions.landings import record_failed_landing


@contextmanager
def recording_interruption(registry: Registry, task: Task) -> Iterator[None]:
    """Record a failed landing if Ctrl-C, a closed terminal or `stop` ends it before it is done.

    A run that works for the landing is stopped first.
    """
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        with suppress(OnwardError):
            _stop_its_run(registry, task)
            now = registry.task_by_id(task.id)
            if now.worktree and now.history.landing in (None, task.history.landing):
                again = Remedy.onward("Land again", "land", task.handle)
                problem = Problem.of(ErrorKind.INTERRUPTED, "It was interrupted.", "", again)
                record_failed_landing(registry, now, now.worktree.base, problem)
        raise


def landing_request(task: Task, way: LandingWay) -> Remedy:
    """Return the request that lands the task in the same way again."""
    given = {"squash": way.squash, "anyway": way.anyway}
    if not way.issue_verb:
        given |= {"push": way.push and not way.pr, "pr": way.pr, "draft": way.draft}
    flags = {name: True for name, is_set in given.items() if is_set}
    if task.issue and way.issue_verb:
        verb = way.issue_verb.replace("_", " ")
        return Remedy.onward("Land again", verb, None, issue=task.issue.number, **flags)
    return Remedy.onward("Land again", "land", task.handle, **flags)


def _stop_its_run(registry: Registry, task: Task) -> None:
    run = registry.live_run(registry.task_by_id(task.id))
    if run and (run.spec.purpose is Purpose.RESOLVE or run.start.mends is Mending.HOLDS):
        stop_run(registry, run.id)
