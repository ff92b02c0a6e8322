"""`task commit`: commit a task's work to its own branch, as `land` would, and stop there."""

from msgspec.structs import replace

from onward.actions.land._merge_and_check import HeldError, WorktreeMerge
from onward.actions.land._remove_worktree import require_worktree
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_available
from onward.actions.task._task_lock import taking_over
from onward.evidence.holds.likely_secrets import require_no_secret_in_message
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import some
from onward.model.verdict import Finding
from onward.model.worktree import LandingWay
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.observing import standing_of
from onward.worktrees import merging


def commit_task(
    home: Home, name: str, message: str | None, owner: str | None, tell: Tell
) -> Report:
    """Commit what is uncommitted in the task's worktree, so that another task can start from it."""
    require_no_secret_in_message(message or "")
    with Registry(home) as registry:
        with taking_over(registry, name, "being committed") as (_, task):
            require_available(registry, task, owner)
            merging.require_ready(task, require_worktree(task, "commit"))
            findings: list[Finding] = []
            work = WorktreeMerge(registry, task, LandingWay(message=message), findings, tell)
            if conflicts := work.open_conflicts():
                raise _in_conflict(task, conflicts)
            try:
                work.inspect_and_commit()
            except HeldError:
                raise _held(registry, work.task) from None
        return replace(report_on(registry, work.task, findings), exit_code=Exit.OK)


def _in_conflict(task: Task, files: list[str]) -> OnwardError:
    return OnwardError(
        ErrorKind.OPERATION_IN_PROGRESS,
        f"The task {task.name} has a merge conflict in {some(files)}.",
        "",
        Remedy.onward("Have the agent resolve it", "land", task.handle),
    )


def _held(registry: Registry, task: Task) -> OnwardError:
    return OnwardError(
        ErrorKind.HELD,
        " ".join(hold.message for hold in standing_of(registry, task).holds),
        "",
        Remedy.onward("Look at each hold, and accept it if it is right", "accept", task.handle),
    )
