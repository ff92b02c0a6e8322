"""Giving a new task a name that other tasks have, without touching what is theirs."""

import os
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.actions.task._task_lock import busy
from onward.model.task import HANDOFF_FILE, Task
from onward.model.verdict import Finding
from onward.store.names import in_project
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import leads_through_link, rename_durably
from onward.tasks.transitions.names import set_handoff_dir


class UsedByNamesakes(NamedTuple):
    branches: list[str]
    paths: list[Path]


def used_by_namesakes(registry: Registry, task: Task, main: Path) -> UsedByNamesakes:
    """Return the branches and paths that other tasks of this name have on record.

    They stay theirs even once deleted, since the remote may have the branch, and a task's
    worktree can be checked out again. A task with an issue keeps to the issue's branch.
    """
    others = [each for each in registry.tasks_named(task.name) if each.id != task.id]
    near = [] if task.issue else in_project(others, main)
    return UsedByNamesakes(
        [each.worktree.branch for each in near if each.worktree],
        [Path(each.worktree_path) for each in others if each.worktree_path],
    )


def make_room_for(registry: Registry, draft: Task) -> Task:
    """Free `.onward/NAME` for a new task, and return its draft. The caller has the admission lock.

    The handoff of the project's closed namesake moves to `.onward/NAME@ID`.
    """
    if not draft.name_was_used or registry.is_stored(draft):
        return draft
    namesakes = registry.tasks_named(draft.name)
    for older in in_project(namesakes, Path(draft.project_folder)):
        if older.handoff_name is None:
            _move_handoff_aside(registry, older)
    may_have_moved_here = any(not Path(each.folder).exists() for each in namesakes)
    if may_have_moved_here and Path(draft.handoff_dir, HANDOFF_FILE).exists():
        return _with_id_in_handoff_dir(draft)
    return draft


def name_findings(registry: Registry, draft: Task) -> list[Finding]:
    """Return a finding that says how to reach the project's last task of that name, if any."""
    others = [each for each in registry.tasks_named(draft.name) if each.id != draft.id]
    return [
        Finding(
            "name_reused",
            f"This is a new task. The closed task {older.name} is now reached by its id: "
            f"`onward status {older.id}`",
        )
        for older in in_project(others, Path(draft.project_folder))[-1:]
    ]


def _move_handoff_aside(registry: Registry, task: Task) -> None:
    """Rename the task's handoff directory, and then record that. It can be repeated if killed."""
    if (lock := locks.acquire(registry.task_lock(task))) is None:
        raise busy(task, "in use by another command")
    try:
        task = registry.task_by_id(task.id)
        moved, old = _with_id_in_handoff_dir(task), Path(task.handoff_dir)
        if old.is_dir() and not leads_through_link(old) and not os.path.lexists(moved.handoff_dir):
            rename_durably(old, Path(moved.handoff_dir))
        set_handoff_dir(registry, moved)
    finally:
        os.close(lock)


def _with_id_in_handoff_dir(task: Task) -> Task:
    """Return a draft whose own handoff directory has its id. One that the user chose stays."""
    renamed = replace(task, handoff_name=task.name_with_id)
    own = renamed.own_handoff_dir(task.folder)
    return replace(renamed, handoff_dir=own) if task.has_own_handoff_dir else renamed
