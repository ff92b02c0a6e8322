"""`diff`: all of a task's work against where it began."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.evidence.trees import task_trees
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.report import Diff
from onward.model.task import Task
from onward.runs.relays import picked_up
from onward.store.registry import Registry
from onward.system.git import require_repository
from onward.system.home import Home
from onward.system.index import private_index
from onward.system.trees import Trees
from onward.worktrees.checkouts import branch_tip
from onward.worktrees.committing import fork_point, stage_work
from onward.worktrees.moved import with_moved_repository


class _Span(NamedTuple):
    old: str
    new: str
    left_out: list[str]


def diff_task(home: Home, name: str) -> Diff:
    with Registry(home) as registry:
        return diff_of(home, with_moved_repository(picked_up(registry, name)))


def diff_of(home: Home, task: Task) -> Diff:
    trees, span = _remote_work(home, task) or _work_here(home, task)
    patch, lacking = trees.patch(span.old, span.new, span.left_out)
    return Diff(
        task=task.name,
        base=task.worktree.base if task.worktree else None,
        start=span.old,
        changes=trees.diffstat(span.old, span.new, set(span.left_out)) or [],
        left_out=[*span.left_out, *lacking],
        patch=patch.decode(errors="replace"),
    )


def exact_patch(home: Home, name: str) -> bytes:
    """Return the diff as the exact bytes that `git apply` takes."""
    with Registry(home) as registry:
        task = with_moved_repository(picked_up(registry, name))
    trees, span = _remote_work(home, task) or _work_here(home, task)
    return trees.patch(*span, "--binary")[0]


def _remote_work(home: Home, task: Task) -> tuple[Trees, _Span] | None:
    """Return the span up to the last checkpoint, if the task's work is away and has one.

    If the worktree here was deleted, the main checkout stands in for it.
    """
    if not (task.history.away and (worktree := task.own_worktree)):
        return None
    from onward.fleet.bringing_home import checkpoint_files

    tip, seen_from = "HEAD", task
    if not Path(task.folder).is_dir():
        if not Path(worktree.main).is_dir():
            return None
        tip = branch_tip(Path(worktree.main), task.branch or worktree.branch) or worktree.start
        seen_from = replace(task.moved_to(worktree.folder_in_main), folder=worktree.main)
    trees = task_trees(home, seen_from)
    found = checkpoint_files(home, task, trees.env())
    return (trees, _Span(fork_point(worktree, tip), *found)) if found else None


def _work_here(home: Home, task: Task) -> tuple[Trees, _Span]:
    if not Path(task.folder).is_dir():
        raise OnwardError(
            ErrorKind.FOLDER_MISSING,
            f"The task's folder {task.folder} is gone.",
            "",
            Remedy.onward("See what to do next", "status", task.handle),
        )
    trees = task_trees(home, task)
    return trees, _span(task, trees)


def _span(task: Task, trees: Trees) -> _Span:
    worktree = task.worktree
    if worktree and worktree.in_use:
        repository = require_repository(Path(worktree.path), "a worktree")
        with private_index(repository.root, repository, trees.env()) as index:
            left_out = stage_work(index, task)
            return _Span(fork_point(worktree), index.write_tree(), left_out)
    if landing := task.history.final_landing:
        return _Span(landing.onto, landing.commit, [])
    if worktree and worktree.deleted_ref and not worktree.kept:
        raise OnwardError(
            ErrorKind.NO_DIFF,
            f"The work of {task.name} can no longer be shown: it was kept in "
            f"{worktree.deleted_ref}, which `onward gc` has deleted.",
            "",
            Remedy.onward("See what the task did", "log", task.handle),
        )
    if worktree:
        tip = worktree.kept.files if worktree.kept else worktree.start
        return _Span(fork_point(worktree, tip), tip, [])
    start, now = task.tracked.first_tree or task.tracked.base_tree, trees.snapshot()
    if not (start and now):
        message = f"The content of {task.folder}, before the work or now, is not known."
        raise OnwardError(
            ErrorKind.NO_DIFF,
            message,
            "The file may be too large to read.",
            Remedy.outside("Ask git instead", "git", "diff", folder=task.folder),
        )
    return _Span(start, now, list(task.tracked.byproducts))
