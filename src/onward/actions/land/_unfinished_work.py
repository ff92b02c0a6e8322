"""What a person must agree to before a landing: unfinished work, and a review's open findings."""

from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import Purpose, Tell
from onward.model.task import Task
from onward.model.text import count, one_line
from onward.store.registry import Registry
from onward.tasks.observing import standing_of
from onward.tasks.standing import Standing
from onward.worktrees.merging import open_conflicts

_LAND_ANYWAY = Remedy.retry("Land it anyway", anyway=True)


def require_finished(task: Task, now: Standing) -> None:
    """Refuse work whose run was cut short, or whose agent lacks an answer or a message."""
    if now.question and not _was_resolved_by_hand(task, now):
        why = f"its agent has asked, and got no answer: {one_line(now.question.text, 500)}"
        finish = Remedy.onward("Answer it", "continue", task.handle, prompt=Placeholder("ANSWER"))
    elif run := now.unfinished:
        where = f" on {one_line(run.start.sender)}'s machine" if run.start.sender else ""
        why = f"its last run{where} ended as {run.state}, so the work may be half done."
        finish = Remedy.onward("Finish it", "continue", task.handle)
    elif now.waiting:
        why = f"a message has not reached its agent: {one_line(now.waiting[0].text, 500)}"
        finish = Remedy.onward("Deliver it", "continue", task.handle)
    else:
        return
    raise OnwardError(
        ErrorKind.NOT_DONE,
        f"The task {task.name} is not done: {why}",
        "",
        finish,
        _LAND_ANYWAY,
    )


def show_open_findings(task: Task, registry: Registry, tell: Tell, *, ask: bool) -> None:
    """Tell of the findings that no run has mended. With `ask`, raise them as a question."""
    findings = standing_of(registry, task).open_findings
    if not findings or task.state is not TaskState.ACTIVE:
        return
    lead = f"The review of {task.name} has {count(len(findings), 'open finding')}:"
    message = "\n".join((lead, *(f"- {one_line(finding, 500)}" for finding in findings)))
    if ask:
        raise OnwardError(
            ErrorKind.OPEN_FINDINGS,
            message,
            "",
            Remedy.onward("Send them to the agent", "review", task.handle, fix=True),
            _LAND_ANYWAY,
        )
    tell("note", message)


def _was_resolved_by_hand(task: Task, now: Standing) -> bool:
    """Return whether the question was about a conflict that the user has since resolved."""
    if not (now.conflict and now.work and now.work.spec.purpose is Purpose.RESOLVE):
        return False
    assert task.worktree
    return not open_conflicts(task.worktree, now.conflict.files, resolved=False)
