"""Getting a worktree ready, before any token is spent."""

from collections.abc import Iterator
from pathlib import Path

from onward.evidence.workspace import Workspace
from onward.model.task import Task
from onward.model.verdict import CheckProgress, Finding
from onward.model.worktree import Stage, Worktree
from onward.store.registry import Registry
from onward.worktrees.editable import wrong_code_warning
from onward.worktrees.setup import set_up


def prepare_worktree(
    registry: Registry, task: Task, worktree: Worktree, logs: Path, progress: CheckProgress
) -> Iterator[Finding]:
    env = registry.home.env
    if worktree.stage is Stage.NEW:
        workspace = Workspace(registry.home, task, progress)
        worktree.bare_tree = worktree.bare_tree or workspace.trees.snapshot()
        registry.save_task(task)
        with workspace.making_byproducts(worktree.bare_tree):
            yield from set_up(task, worktree, env, logs, progress)
        registry.save_task(task)
    yield from filter(None, [wrong_code_warning(task, worktree, env)])
