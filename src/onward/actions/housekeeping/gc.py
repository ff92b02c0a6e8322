"""`gc`: show what Onward keeps on disk, and remove what closed tasks no longer need."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.housekeeping._disposable import disposable, spare_checkouts, unowned_logs
from onward.actions.housekeeping._guarded_leftovers import guarded_leftovers
from onward.actions.housekeeping._only_copies import OnlyCopy, only_copies
from onward.actions.housekeeping._plan_leftovers import plan_leftovers, tasks_of_unlanded_plans
from onward.actions.task._task_lock import busy
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.housekeeping import Cleanup, Stored
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.text import some
from onward.store.registry import Registry
from onward.system import locks
from onward.system.disk_usage import bytes_in, entries_in
from onward.system.files import typed_path, unique_stamp
from onward.system.git import git
from onward.system.home import Home
from onward.tasks.transitions.lifecycle import configure
from onward.worktrees.spare.mirror import remove
from onward.worktrees.spare.place import SPARE

_PARTS_OF_A_TASK = {
    "sessions": "sessions",
    "snapshots": "trees",
    "saved": "saved",
    "spare_checkouts": SPARE,
}


def clean_up(home: Home, cutoff: float, *, dry_run: bool) -> Cleanup:
    """Remove the logs and caches of the closed tasks to which nothing has happened since `cutoff`.

    It does the same for guarded sessions and landed plans.
    Killed at any point, it can be run again.
    """
    with Registry(home) as registry:
        sweep = _Sweep(registry, dry_run=dry_run)
        spared = tasks_of_unlanded_plans(registry)
        others = (task for task in registry.tasks() if task.id not in spared)
        cleaned = {task.id for task in others if sweep.clean(task, cutoff)}
        staying = [task for task in registry.tasks() if task.id not in cleaned]
        for task in staying:
            sweep.remove_spare(task, cutoff)
        sweep.remove(unowned_logs(home, staying, cutoff))
        sweep.remove(guarded_leftovers(registry, cutoff, dry_run=dry_run))
        sweep.remove(plan_leftovers(registry, cutoff))
        return sweep.finish()


def remove_named(home: Home, names: Iterable[str], *, dry_run: bool) -> Cleanup:
    """Remove things that may exist nowhere else. If one cannot be removed, none is."""
    with Registry(home) as registry, ExitStack() as stack:
        sweep, listed = _Sweep(registry, dry_run=dry_run), only_copies(home, registry.tasks())
        chosen = [_find(listed, name) for name in names]
        for task in {each.task.id: each.task for each in chosen if each.task}.values():
            if not stack.enter_context(_unless_busy(registry, task)):
                raise busy(task, "in use")
        for stored, owner in chosen:
            if owner and not dry_run:
                _forget(registry, registry.task_by_id(owner.id), stored)
            sweep.remove([stored])
        return sweep.finish()


class _Sweep:
    """Removes things, or in a dry run only notes them, and reports on it."""

    def __init__(self, registry: Registry, *, dry_run: bool) -> None:
        self._registry, self._home, self._dry_run = registry, registry.home, dry_run
        self._sizes = _sizes(self._home, registry.tasks())
        self._trash = self._home.state / "trash"
        self._removed: dict[tuple[str | None, str], Stored] = {}
        self._busy: list[str] = []

    def clean(self, task: Task, cutoff: float) -> bool:
        """Remove the task's logs and caches if it is old enough. Return whether it was."""
        if not _is_closed_since(task, cutoff):
            return False
        with _unless_busy(self._registry, task) as is_ours:
            if not is_ours:
                self._busy.append(task.handle)
                return False
            task = self._registry.task_by_id(task.id)  # it may have been reopened meanwhile
            if is_old := _is_closed_since(task, cutoff):
                self.remove(disposable(self._home, task))
            if is_old and task.history.has_run_remotely and not self._dry_run:
                from onward.fleet.bringing_home import delete_checkpoints

                delete_checkpoints(self._home, task)  # if the remote was down when it came home
            return is_old

    def remove_spare(self, task: Task, cutoff: float) -> None:
        """Remove the spare checkout of a task that is closed, or idle since `cutoff`."""
        is_idle = not task.is_open or all(entry.at <= cutoff for entry in task.history.own[-1:])
        if is_idle and (found := spare_checkouts(self._home, task)):
            with _unless_busy(self._registry, task) as is_ours:
                self.remove(found if is_ours else ())

    def remove(self, things: Iterable[Stored]) -> None:
        for stored in things:
            if _key(stored) not in self._removed and not self._dry_run:
                self._discard(stored)
            self._removed.setdefault(_key(stored), stored)

    def finish(self) -> Cleanup:
        for path in () if self._dry_run else entries_in(self._trash):
            _delete(path)
        listed = (each.stored for each in only_copies(self._home, self._registry.tasks()))
        return Cleanup(
            dry_run=self._dry_run,
            folder=str(self._home.state),
            sizes=self._sizes,
            removed=list(self._removed.values()),
            freed_bytes=sum(each.bytes or 0 for each in self._removed.values()),
            kept=[each for each in listed if _key(each) not in self._removed],
            busy=self._busy,
        )

    def _discard(self, stored: Stored) -> None:
        """Delete a ref, or move a path to the trash, so that nobody finds it half deleted."""
        if stored.repository:
            git(Path(stored.repository), "update-ref", "--no-deref", "-d", stored.name)
            return
        self._trash.mkdir(exist_ok=True)
        try:
            Path(stored.name).rename(self._trash / unique_stamp())
        except OSError:  # it is on another disk, or another `gc` has taken it
            _delete(Path(stored.name))


def _key(stored: Stored) -> tuple[str | None, str]:
    return stored.repository, stored.name


def _delete(path: Path) -> None:
    with suppress(FileNotFoundError):  # another `gc` is deleting it too
        remove(path)


def _is_closed_since(task: Task, cutoff: float) -> bool:
    return task.state is TaskState.CLOSED and task.history.own[-1].at <= cutoff


@contextmanager
def _unless_busy(registry: Registry, task: Task) -> Iterator[bool]:
    """Take the task's lock if it is free, and yield whether it was."""
    lock = locks.acquire(registry.task_lock(task))
    try:
        if lock is not None:
            os.ftruncate(lock, 0)
            os.write(lock, b"being cleaned up")
        yield lock is not None
    finally:
        if lock is not None:
            os.close(lock)


def _sizes(home: Home, tasks: list[Task]) -> dict[str, int]:
    folders = entries_in(home.state / "tasks")
    sizes = {
        "logs": bytes_in(home.state / "runs") + sum(bytes_in(f / "logs") for f in folders),
        **{use: sum(bytes_in(f / name) for f in folders) for use, name in _PARTS_OF_A_TASK.items()},
        "backups": bytes_in(home.state / "backups"),
        "databases": sum(map(bytes_in, home.state.glob("*.db*"))),
    }
    sizes["other"] = max(0, bytes_in(home.state.resolve()) - sum(sizes.values()))
    worktrees = {task.own_worktree.path for task in tasks if task.own_worktree}
    return sizes | {"worktrees": sum(bytes_in(Path(path)) for path in worktrees)}


def _find(listed: list[OnlyCopy], name: str) -> OnlyCopy:
    """Return what a name means: a path, a ref, or `REPOSITORY:REF` for a ref that several have."""
    found = [each for each in listed if name and _is_named(each.stored, name)]
    if len(found) == 1:
        return found[0]
    if found:
        choices = some([f"{each.stored.repository}:{name}" for each in found])
        message, advice = f"Several repositories have {name}.", f"Name one of {choices}."
    else:
        message, advice = f"Onward keeps nothing named {name[:300]!r}.", "Nothing was removed."
    listing = Remedy.onward("List what is kept", "gc", dry_run=True)
    raise OnwardError(ErrorKind.NOT_KEPT, message, advice, listing)


def _is_named(stored: Stored, name: str) -> bool:
    if stored.repository:
        return name in (stored.name, f"{stored.repository}:{stored.name}")
    return typed_path(name) == typed_path(stored.name)


def _forget(registry: Registry, task: Task, stored: Stored) -> None:
    """Make the task stop pointing to what is about to be removed."""
    worktree = task.worktree
    if stored.kind == "snapshots":
        tracked = replace(task.tracked, first_tree=None, base_tree=None)
        configure(registry, replace(task, tracked=tracked))
    elif worktree and stored.name == worktree.kept_ref:
        emptied = replace(worktree, kept=None, kept_ref=None, deleted_ref=stored.name)
        configure(registry, replace(task, worktree=emptied))
    elif worktree and stored.name == worktree.saved:
        configure(registry, replace(task, worktree=replace(worktree, saved=None)))
