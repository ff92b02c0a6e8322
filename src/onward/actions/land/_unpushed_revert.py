"""Telling a person where work that was undone here is still to be found. `undo` pushes nothing."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._stacked_tasks import landing_with_plan
from onward.actions.plan._merged_pull import task_with_open_pull
from onward.model.entries import LandingUndone
from onward.model.remedies import shell_line
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.store.plans import plan_by_id
from onward.store.registry import Registry
from onward.worktrees.checkouts import remote_for
from onward.worktrees.reverting import lacks_revert


def about_the_remote(registry: Registry, task: Task) -> list[Finding]:
    """Return a finding if the remote had the work, and not its revert, at the last fetch."""
    if not (task.worktree and (undone := task.history.undone)):
        return []
    main, landing = Path(task.worktree.main), undone.landing
    plan = plan_by_id(registry, task.plan.id) if task.plan else None
    if plan and landing.base == plan.branch:
        message = _still_in_the_pull(registry, plan.id, main, undone)
    else:
        with_plan = plan and landing_with_plan(registry, task, replace(landing, base=plan.branch))
        message = _still_on_the_base(main, (with_plan or landing).commit, undone)
    return [Finding("revert_not_pushed", message)] if message else []


def _still_on_the_base(main: Path, landed: str, undone: LandingUndone) -> str | None:
    base = undone.landing.base
    remote = remote_for(main, base)
    if not (remote and lacks_revert(main, f"refs/remotes/{remote}/{base}", landed, undone.commit)):
        return None
    return (
        f"The revert is only in your {base}, and {remote}/{base} still has the work. To revert it "
        f"there too, run `{shell_line('git', 'push', remote, base)}`, or open a pull request with "
        f"the commit {undone.commit[:8]}."
    )


def _still_in_the_pull(
    registry: Registry, plan_id: str, main: Path, undone: LandingUndone
) -> str | None:
    carrier = task_with_open_pull(registry, plan_id)
    push = carrier.history.last_push if carrier else None
    if not (push and lacks_revert(main, push.commit, undone.landing.commit, undone.commit)):
        return None
    return (
        "The plan's pull request still has the work. Skip this task or land it again, and then "
        "run `onward plan land --pr`."
    )
