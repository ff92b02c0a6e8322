"""Getting a worktree ready, before any token is spent."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.workspace import Workspace
from onward.model.task import Task
from onward.model.verdict import CheckProgress, Finding
from onward.model.worktree import Stage
from onward.store.registry import Registry
from onward.tasks.observing import standing_of
from onward.tasks.transitions.holds import record_wrong_code
from onward.tasks.transitions.lifecycle import update_worktree
from onward.worktrees.copying import copy_files, files_to_copy
from onward.worktrees.setup import set_up
from onward.worktrees.wrong_code import wrong_code_holds

Note = Callable[[Finding], None]


def prepare_worktree(
    registry: Registry, task: Task, logs: Path, progress: CheckProgress, note: Note
) -> Task:
    """Set up the task's worktree, unless that has passed before. Return the task as it then is."""
    env = registry.home.env
    if task.own_worktree and task.own_worktree.stage is Stage.NEW:
        workspace = Workspace(registry.home, task, progress)
        bare_tree = task.own_worktree.bare_tree or workspace.trees.snapshot()
        task = update_worktree(registry, task, replace(task.own_worktree, bare_tree=bare_tree))
        with workspace.making_byproducts(bare_tree):
            task = copy_into_worktree(registry, task, note)
            assert task.worktree
            for finding in set_up(task, task.worktree, env, logs, progress):
                note(finding)
        ready = replace(task.worktree, stage=Stage.READY)
        task = update_worktree(registry, task, ready, workspace.tracked)
    return hold_wrong_code(registry, task, note)


def hold_wrong_code(registry: Registry, task: Task, note: Note) -> Task:
    """Hold the work, and say so, if its checks would test another checkout's code."""
    if task.own_worktree:
        holds = wrong_code_holds(task, task.own_worktree, registry.home.env)
        task = record_wrong_code(registry, task, holds)
        for hold in standing_of(registry, task).holds if holds else ():
            if hold in holds:
                note(Finding(hold.kind.value, f"Held ({hold.kind}): {hold.message}"))
    return task


def copy_into_worktree(registry: Registry, task: Task, note: Note) -> Task:
    """Copy the files that the `copy` setting names.

    They are recorded first, so that they are never mistaken for the task's work.
    """
    assert task.worktree
    wanted, findings = files_to_copy(task, task.worktree)
    worktree = replace(task.worktree, copied=task.worktree.copied | wanted)
    task = update_worktree(registry, task, worktree)
    for finding in (*findings, *copy_files(worktree, wanted)):
        note(finding)
    return task
