"""`wait` and `watch`: follow runs until they end. Giving up on them leaves them running."""

import math
import time
from collections.abc import Sequence

from onward.actions.task._inspect import Inspector, report_on
from onward.model.history import Run
from onward.model.report import Report
from onward.model.run import Event, State
from onward.model.task import Task
from onward.runs.follow import Progress, follow
from onward.runs.relays import pick_up, picked_up
from onward.runs.stalls import stall_of
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.system.wakeups import Wakeups
from onward.tasks.following import unended_follow
from onward.tasks.observing import is_followed


def wait_for(
    home: Home,
    names: Sequence[str],
    timeout: float | None = None,
    progress: Progress | None = None,
    *,
    with_following: bool = True,
) -> list[Report]:
    """Wait for each task's latest run, and for a landing that goes on after it.

    `with_following` also waits for `pr follow`, which may take days.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    with Registry(home) as registry:
        tasks = pick_up(registry, map(registry.task, names))
        was_live = len(tasks) == 1 and registry.live_run(tasks[0]) is not None
        latest = [run.id for task in tasks if (run := task.history.latest_run)]
        runs = follow(registry, latest, progress=progress, timeout=timeout)
        if not with_following and any(is_followed(registry, task) for task in tasks):
            return [report_on(registry, registry.task_by_id(task.id)) for task in tasks]
        landed = [_await_landing(registry, task, deadline, progress) for task in tasks]
        just_judged = was_live and not (runs[0].spec.is_review or any(landed))
        inspector = Inspector(registry, with_landing_job=True)
        return [inspector.report(registry.task_by_id(t.id), just_judged=just_judged) for t in tasks]


def wait_for_change(home: Home, name: str, timeout: float, progress: Progress) -> Report:
    """Wait until the run ends, stalls, recovers or takes another step.

    A call that starts or ends is no change: there may be several a second.
    """
    deadline = time.monotonic() + timeout
    with Registry(home) as registry:
        task = picked_up(registry, name)
        if first := registry.latest_run(task):

            def has_changed(run: Run) -> bool:
                return not run.state.is_live or _phase(run) != _phase(first)

            [run] = follow(
                registry, [first.id], progress=progress, timeout=timeout, until=has_changed
            )
            if not run.state.is_live:
                _await_landing(registry, task, deadline, progress)
        return Inspector(registry, with_landing_job=True).report(registry.task_by_id(task.id))


def wait_for_run(home: Home, run_id: str, progress: Progress) -> Report:
    """Wait until that very run ends or stalls. Report on it, even if there has been another."""
    with Registry(home) as registry:
        task = registry.task_of(run_id)

        def is_over(run: Run) -> bool:
            return not run.state.is_live or stall_of(task, run, time.time()) is not None

        while True:
            [run] = follow(
                registry, [run_id], progress=progress, until=is_over, only_same_purpose=True
            )
            report = report_on(registry, registry.task_of(run.id), about=run)
            if not run.state.is_live or (report.state.is_live and report.problem):
                return report
            run_id = run.id  # it recovered or ended just now


def _await_landing(
    registry: Registry, task: Task, deadline: float, progress: Progress | None
) -> bool:
    """Wait for a job that resumes a landing, or for `pr follow`. Return whether there was one."""
    lock = registry.landing_job_lock(task)
    if not locks.is_locked(lock):
        return False
    follows = unended_follow(registry.task_by_id(task.id).history)
    doing = "Following the pull request" if follows else "Continuing the landing"
    events = [Event(0, time.time(), "step", doing)]
    with Wakeups() as wakeups:
        wakeups.on_change(lock.parent)
        while locks.is_locked(lock) and time.monotonic() < deadline:
            run = registry.latest_run(registry.task_by_id(task.id))
            if progress and run and run.state is State.DONE:
                progress(run, events)
                events = []
            wakeups.wait(min(1, deadline - time.monotonic()))
    return True


def _phase(run: Run) -> tuple[str, State, int]:
    is_busy = run.state in (State.IN_TOOL, State.CHECKING)
    return run.id, State.WORKING if is_busy else run.state, max(run.facts.steps, 1)
