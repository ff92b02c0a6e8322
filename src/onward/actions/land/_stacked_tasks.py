"""Tasks that are stacked: the base of one is the branch of another."""

from pathlib import Path

from msgspec.structs import replace

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.text import some
from onward.model.worktree import Landing, Worktree
from onward.store.registry import Registry
from onward.system.git import is_ancestor
from onward.tasks.transitions.lifecycle import update_worktree
from onward.worktrees.checkouts import branch_tip
from onward.worktrees.committing import uncommitted_work


def require_committed(registry: Registry, main: Path, base: str) -> None:
    """Refuse a base that is a task's branch, while that task has work which the branch lacks."""
    for task in _tasks_on_branch(registry, str(main), base):
        worktree = task.own_worktree
        is_here = worktree and Path(worktree.path).is_dir()
        files = (
            ["its work on the fleet"] if task.history.away else is_here and uncommitted_work(task)
        )
        if files:
            wait = Remedy.onward("Wait for its run to end", "wait", task.handle)
            raise OnwardError(
                ErrorKind.BASE_DIRTY,
                f"The task {task.name} has work that is not committed to {base} yet, so the new "
                f"task would start without it: {some(files, 20)}",
                "",
                *([wait] if registry.live_run(task) else []),
                Remedy.onward("Commit it", "task commit", task.handle),
            )


def require_nothing_stacked(registry: Registry, task: Task) -> None:
    """Refuse to discard a task's branch while another task builds on it, or has landed on it."""
    if not (below := task.worktree):
        return
    for other in _tasks_based_on(registry, below):
        landing = other.history.final_landing
        if landing and _has_had(below, landing.commit):
            relation = "has landed on"
            remedies = [Remedy.onward("Undo that landing first", "undo", other.handle)]
        elif other.is_open and not landing:
            relation = "builds on"
            remedies = [
                Remedy.onward("Retry that task first", "retry", other.handle, base=below.base),
                Remedy.onward("Or close it", "task close", other.handle, remove=True),
            ]
        else:
            continue
        message = f"The task {other.name} {relation} the work of {task.name}. Nothing was changed."
        raise OnwardError(ErrorKind.TASK_CONFLICT, message, "", *remedies)


def restack_tasks_on(registry: Registry, landed: Task) -> list[Task]:
    """Give the base of a task that has landed to the tasks that were stacked on it. Return them."""
    below, landing = landed.worktree, landed.history.final_landing
    if not (below and landing):
        return []
    return [
        _restack(registry, task, below, landing)
        for task in _tasks_based_on(registry, below)
        if not task.history.final_landing
    ]


def follow_landing(registry: Registry, main: str, landing: Landing) -> Landing:
    """Return the landing with the branch that has it now, if its own has since landed elsewhere."""
    base = landing.base
    for task in registry.tasks()[::-1]:  # a task is newer than the one that it is stacked on
        worktree, later = task.worktree, task.history.final_landing
        if worktree and later and (worktree.main, worktree.branch) == (main, base):
            base = base if branch_tip(Path(main), base) else later.base
    return replace(landing, base=base)


def landing_with_plan(registry: Registry, task: Task, own: Landing) -> Landing | None:
    """Return the landing with which `plan land` took the task's own on to the plan's base."""
    if not (task.plan and task.worktree):
        return None
    main = Path(task.worktree.main)
    for other in registry.tasks():
        whole, landing = other.lands_plan, other.history.final_landing
        if whole and landing and (whole.id, whole.branch) == (task.plan.id, own.base):
            if is_ancestor(main, own.commit, whole.tip):
                return landing
    return None


def follow_landed_base(registry: Registry, task: Task) -> Task:
    """Return the task, with a new base if its own was the branch of a task that has landed."""
    seen = {task.id}
    while (worktree := task.worktree) and not branch_tip(Path(worktree.main), worktree.base):
        below = _tasks_on_branch(registry, worktree.main, worktree.base)
        lower = below[-1] if below and below[-1].id not in seen else None
        if not (lower and lower.worktree and lower.history.final_landing):
            break
        seen.add(lower.id)
        task = _restack(registry, task, lower.worktree, lower.history.final_landing)
    return task


def _restack(registry: Registry, task: Task, below: Worktree, landing: Landing) -> Task:
    worktree = task.worktree
    assert worktree
    has_start = is_ancestor(Path(worktree.main), worktree.start, landing.commit)
    # If the lower task has dropped that commit instead, `land` refuses, with the rebase to run.
    squash = landing.commit if not has_start and _has_had(below, worktree.start) else None
    moved = replace(worktree, base=landing.base, start_squashed_as=squash)
    return update_worktree(registry, task, moved, task.tracked)


def _has_had(worktree: Worktree, commit: str) -> bool:
    """Return whether the worktree's branch has the commit, or had it when it was removed."""
    main = Path(worktree.main)
    tip = branch_tip(main, worktree.branch) or (worktree.kept and worktree.kept.head)
    return bool(tip and is_ancestor(main, commit, tip))


def _tasks_based_on(registry: Registry, below: Worktree) -> list[Task]:
    return [
        task
        for task in registry.tasks()
        if task.worktree and (task.worktree.main, task.worktree.base) == (below.main, below.branch)
    ]


def _tasks_on_branch(registry: Registry, main: str, branch: str) -> list[Task]:
    return [
        task
        for task in registry.tasks()
        if task.worktree and (task.worktree.main, task.worktree.branch) == (main, branch)
    ]
