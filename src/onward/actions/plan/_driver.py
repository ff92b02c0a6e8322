"""A plan's driver: the loop that starts its tasks, and takes the finished ones to its branch.

Each turn reads the plan's standing anew, and does what that calls for. Nothing that matters is
kept in memory, so the driver can be killed at any moment.
"""

import os
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from onward.actions.plan._finishers import Finishers
from onward.actions.plan._launch import LOG
from onward.actions.plan._notify import notify_of_plan
from onward.actions.plan._room import runs_in_the_way
from onward.actions.plan._start_task import start_task
from onward.model.errors import ErrorKind, OnwardError, explain
from onward.model.plan import PlanState
from onward.plans.observing import observe_plan
from onward.plans.restraints import pause_due
from onward.plans.schedule import next_to_start
from onward.plans.standing import Phase, PlanStanding, TaskStanding
from onward.plans.usage_limits import limit_marks, next_reset
from onward.runs.relays import revive_relay
from onward.store.plans import latest_entry_number, plan_by_id, plan_dir
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import GitError
from onward.system.home import Home
from onward.system.wakeups import Wakeups
from onward.tasks.observing import standing_of
from onward.tasks.transitions.plans import pause_as_seen, record_pause

_ALIVE = (PlanState.RUNNING, PlanState.NEEDS_YOU)
# These pass by themselves: somebody else is using the task or its session for now.
_IN_USE = (ErrorKind.TASK_BUSY, ErrorKind.TASK_HELD, ErrorKind.SESSION_LIVE)
_RETRY_SECONDS = 10
# Git may fail to add a worktree while a landing removes another.
_MOST_FAILED_STARTS = 3
# Finishers in a row for one task, with no run in between. One landing may need a few.
_MOST_TRIES = 20
# inotify reports that a lock's file was closed just before the lock is free, so look once more.
_RECHECK_SECONDS = 5
_IDLE_SECONDS = 60


class Driver:
    def __init__(self, home: Home, plan_id: str, lock: int) -> None:
        self._home, self._plan_id, self._lock = home, plan_id, lock
        self._finishers = Finishers(home, plan_id, lock)
        self._retry_at: dict[str, float] = {}  # for tasks that were in use, by the file's names
        self._failed_starts: Counter[str] = Counter()  # by the file's names
        self._tries: Counter[str] = Counter()  # finishers in a row, by task id
        self._relays: Counter[str] = Counter()  # started again, by run id
        self._in_the_way: list[Path] = []  # locks of the runs that use up `--max-runs`

    def drive(self) -> None:
        """Take turns until the plan is done, stopped or paused. A plan that needs you stays."""
        while Registry.file(self._home).exists():
            with Registry(self._home) as registry:
                finished = self._take_turns(registry)
            if finished is None:
                return
            for task_id in finished:  # only now, as a fork must not inherit an open database
                self._finishers.start(task_id)

    def _take_turns(self, registry: Registry) -> list[str] | None:
        """Return the ids of the tasks that need a finisher, or None when it is time to exit."""
        while True:
            self._finishers.reap()
            seen = latest_entry_number(registry)
            standing = observe_plan(registry, self._plan_id)
            if pause := pause_due(standing):
                pause_as_seen(registry, standing.plan, pause)
                continue
            notify_of_plan(registry, standing)
            if not self._follow_remote_runs(registry, standing):
                continue
            if finished := self._finished(standing):
                if self._count_tries(registry, standing, finished):
                    return finished
                continue
            if self._start_next(registry, standing):
                continue
            if standing.state not in _ALIVE and not self._finishers.pids:
                if self._release_lock(registry):
                    return None
            elif not self._sleep(registry, seen, standing):
                return []

    def _follow_remote_runs(self, registry: Registry, standing: PlanStanding) -> bool:
        """Start a relay for each remote run that has none. If one keeps dying, pause the plan.

        Return False if it has paused.
        """
        for each in standing.tasks if standing.state in _ALIVE else ():
            if each.started and (run := each.started.now.run) and revive_relay(registry, run):
                self._relays[run.id] += 1
                if self._relays[run.id] > _MOST_TRIES:
                    log = self._home.run_dir(run.id) / "relay.log"
                    self._pause(registry, f"Onward cannot follow {each.handle}. {log} may say why.")
                    return False
        return True

    def _finished(self, standing: PlanStanding) -> list[str]:
        """Return the ids of the finished tasks that have no finisher."""
        tasks = standing.tasks if standing.state in _ALIVE else ()
        finished = (t for t in tasks if t.phase is Phase.FINISHED or t.has_worktree_to_remove)
        ids = [standing.plan.task_ids[each.name] for each in finished]
        self._tries = Counter({task_id: self._tries[task_id] for task_id in ids})
        return [task_id for task_id in ids if task_id not in self._finishers]

    def _count_tries(self, registry: Registry, standing: PlanStanding, ids: list[str]) -> bool:
        """Count another finisher for each task. If they get nowhere, pause, and return False."""
        self._tries.update(ids)
        if not (stuck := [task_id for task_id in ids if self._tries[task_id] > _MOST_TRIES]):
            return True
        task, log = registry.task_by_id(stuck[0]), plan_dir(self._home, self._plan_id) / LOG
        failed = standing_of(registry, task).failed_landing
        why = failed.problem.message if failed and failed.problem else f"{log} may say why."
        self._pause(registry, f"{task.handle} did not land in {_MOST_TRIES} tries. {why}")
        return False

    def _start_next(self, registry: Registry, standing: PlanStanding) -> bool:
        """Start or continue one task. Return whether there was one to try."""
        self._retry_at = {name: at for name, at in self._retry_at.items() if at > time.time()}
        at_work = (name for name, key in standing.plan.task_ids.items() if key in self._finishers)
        ready = next_to_start(standing, starting=set(at_work), held_back=self._retry_at)
        self._in_the_way = []
        if not ready:
            return False
        try:
            with runs_in_the_way(registry, standing.plan) as self._in_the_way:
                if self._in_the_way:
                    return False
                start_task(registry, standing, ready[0])
        except (OnwardError, OSError) as error:
            self._after_failed_start(registry, ready[0], error)
        return True

    def _after_failed_start(
        self, registry: Registry, each: TaskStanding, error: OnwardError | OSError
    ) -> None:
        """Try again later if the cause may pass. Any other would stop every task, so pause."""
        problem, is_system_error = explain(error), isinstance(error, GitError | OSError)
        self._failed_starts[each.name] += is_system_error
        if problem.kind in _IN_USE:
            self._retry_at[each.name] = time.time() + _RETRY_SECONDS
        elif is_system_error and self._failed_starts[each.name] < _MOST_FAILED_STARTS:
            self._retry_at[each.name] = time.time() + 1
        else:
            reason = f"{each.handle} could not start. {problem.message} {problem.advice}"
            self._pause(registry, reason.strip())

    def _pause(self, registry: Registry, reason: str) -> None:
        with registry.admission():
            if not (plan := plan_by_id(registry, self._plan_id)).halt:
                record_pause(registry, plan, reason)

    def _release_lock(self, registry: Registry) -> bool:
        """Free the driver's lock, unless the plan has just been resumed."""
        with registry.admission():
            if observe_plan(registry, self._plan_id).state in _ALIVE:
                return False
            os.close(self._lock)
            return True

    def _sleep(self, registry: Registry, seen: int, standing: PlanStanding) -> bool:
        """Sleep until a history grows, a run or a finisher ends, or a retry is due.

        Return False if the database has been deleted.
        """
        held = [*_held_locks(registry, standing), *self._in_the_way]
        wake_at = min([*self._retry_at.values(), next_reset(standing.limits) or float("inf")])
        with Wakeups() as wakeups:
            wakeups.on_change(self._home.state, *held)
            for pid in self._finishers.pids:
                wakeups.on_exit(pid)
            while registry.file(self._home).exists():
                registry.database.await_writer()
                has_news = latest_entry_number(registry) != seen or self._finishers.has_one_ended()
                has_news = has_news or _has_news_of_a_limit(registry, standing)
                if has_news or time.time() >= wake_at or not all(map(locks.is_locked, held)):
                    return True
                longest = _RECHECK_SECONDS if held else _IDLE_SECONDS
                wakeups.wait(min(longest, wake_at - time.time()))
        return False


def _has_news_of_a_limit(registry: Registry, standing: PlanStanding) -> bool:
    """Return whether a live run has met a usage limit, or got past one. No history says that."""
    runs = (each.started.now.run for each in standing.tasks if each.started)
    live = (run for run in runs if run and run.state.is_live)
    return any(limit_marks(registry.run(run.id)) != limit_marks(run) for run in live)


def _held_locks(registry: Registry, standing: PlanStanding) -> Iterable[Path]:
    """Yield the locks of what is at work on the plan's tasks. If that is killed, only they tell."""
    for started in (each.started for each in standing.tasks if each.started):
        if started.now.run and started.now.is_live:
            yield registry.run_lock(started.now.run.id)
        elif started.now.state.is_live:
            yield registry.landing_job_lock(started.task)
