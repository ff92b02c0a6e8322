"""The driver's finishers: forked processes that each land, review or send back one task.

A landing's checks may take minutes, and the driver must go on starting tasks meanwhile.
"""

import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import msgspec

from onward.actions.plan._landing import take_step
from onward.actions.plan._task_settings import later_choices
from onward.actions.plan._warm_up import warm_up
from onward.model.run import ProcessId
from onward.store.plans import plan_by_id, plan_dir
from onward.store.registry import Registry
from onward.system import locks, processes
from onward.system.files import write_atomically
from onward.system.home import Home
from onward.system.wakeups import Wakeups

_GRACE = 10


class Finishers:
    """One driver's finishers, by the id of their task."""

    def __init__(self, home: Home, plan_id: str, driver_lock: int) -> None:
        self._home, self._plan_id, self._driver_lock = home, plan_id, driver_lock
        self._pids: dict[str, int] = {}

    def __contains__(self, task_id: str) -> bool:
        return task_id in self._pids

    @property
    def pids(self) -> list[int]:
        return list(self._pids.values())

    def start(self, task_id: str) -> None:
        """Fork a finisher. The caller must have no database open."""
        warm_up()
        if not (pid := os.fork()):
            os.close(self._driver_lock)
            _work_and_exit(self._home, self._plan_id, task_id)
        self._pids[task_id] = pid

    def has_one_ended(self) -> bool:
        return not all(map(processes.identify, self.pids))

    def reap(self) -> None:
        """Forget the finishers that have ended."""
        ended = {pid for pid in self.pids if os.waitpid(pid, os.WNOHANG)[0]}
        self._pids = {task_id: pid for task_id, pid in self._pids.items() if pid not in ended}


def end_finishers(registry: Registry, plan_id: str, task_id: str = "*") -> None:
    """End a task's finishers, or all the plan's. That includes those of a driver that was killed.

    Store the stop or the skip first. A finisher that this misses then finds it, and does nothing.
    """
    finishers = []
    for note in _notes(registry.home, plan_id).glob(f"{task_id}.*.json"):
        with suppress(OSError, msgspec.DecodeError):
            finishers.append(msgspec.json.decode(note.read_bytes(), type=ProcessId))
    for finisher in finishers:  # only the finisher at first, so that it ends its commands in order
        processes.send(finisher, signal.SIGTERM)
    for finisher in finishers:
        with Wakeups() as wakeups:
            wakeups.on_exit(finisher.pid)
            for _ in range(_GRACE):
                if processes.is_alive(finisher):
                    wakeups.wait(1)
    processes.end_family(finishers, grace=0, spare=registry.keepers())


def _work_and_exit(home: Home, plan_id: str, task_id: str) -> NoReturn:
    note, code = _notes(home, plan_id) / f"{task_id}.{os.getpid()}.json", 0
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that a running check ends too
        note.parent.mkdir(exist_ok=True)
        write_atomically(note, msgspec.json.encode(processes.identify(os.getpid())))
        _work(home, plan_id, task_id)
    except SystemExit:
        pass
    except BaseException:
        traceback.print_exc()
        code = 1
    finally:
        with suppress(BaseException):
            note.unlink()
        os._exit(code)


def _work(home: Home, plan_id: str, task_id: str) -> None:
    with Registry(home) as registry:
        # A person may be checking or landing it, or a finisher of a driver that was killed.
        locks.await_release(registry.task_lock(registry.task_by_id(task_id)))
        plan, task = plan_by_id(registry, plan_id), registry.task_by_id(task_id)
        if plan.halt or (task.plan and task.plan.task in plan.skipped):
            return
        take_step(home, plan, task_id, later_choices(plan))


def _notes(home: Home, plan_id: str) -> Path:
    return plan_dir(home, plan_id) / "finishers"
