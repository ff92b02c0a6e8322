"""The command that a person is most likely to want next."""

import shlex

from onward.model.run import Run, State
from onward.model.task import Role, Task, TaskState
from onward.model.verdict import Finding


def next_command(task: Task, run: Run, findings: list[Finding]) -> str:
    if task.sent and task.sent.acknowledged and not task.own_worktree:
        return "onward inbox"  # where it shows if it is sent back
    if task.sent and task.state is TaskState.SENT:
        return f"onward {'tidy' if task.sent.delivered else 'recall'} {task.name}"
    return _next_in_worktree(task, run, findings) or _next_for_run(task, run, findings)


def _next_in_worktree(task: Task, run: Run, findings: list[Finding]) -> str | None:
    """Or after a review."""
    name, worktree, landing = task.name, task.worktree, task.landing
    if landing and landing.is_final and task.state is TaskState.CLOSED:
        return f"onward diff {name}"
    if task.state is not TaskState.ACTIVE or run.state.is_live:
        return None
    if (
        task.issue
        and run.state is State.DONE
        and (command := _next_for_issue(task, task.issue.number))
    ):
        return command
    if worktree and landing and landing.description and not task.issue:
        flags = (
            "--base",
            landing.base,
            "--head",
            worktree.branch,
            "--title",
            landing.title or name,
        )
        return shlex.join(["gh", "pr", "create", *flags, "--body-file", landing.description])
    if worktree and (not worktree.in_use or has_finding(findings, "folder_missing")):
        return f"onward continue {name} --worktree"
    if task.is_reviewing and run.state is State.DONE and task.review and task.review.findings:
        return f"onward review {name} --fix"
    return (
        f"onward land {name}" if worktree and run.state is State.DONE and run.is_verified else None
    )


def _next_for_issue(task: Task, number: int) -> str | None:
    if task.role is Role.BRAINSTORM:
        return f"onward issue start {number}"
    if not task.own_worktree or (task.is_reviewing and task.review and task.review.findings):
        return None
    return f"onward issue {'review' if task.role is Role.IMPLEMENT else 'done'} {number}"


def _next_for_run(task: Task, run: Run, findings: list[Finding]) -> str:
    name, verified = task.name, run.is_verified
    if task.state is TaskState.CLOSED:
        return f"onward task reopen {name}"
    if has_finding(findings, "folder_missing"):
        return f"onward continue {name} -C NEW_PLACE"
    if run.state.is_live:
        return f"onward {'stop' if run.state is State.STUCK else 'watch'} {name}"
    if run.state is State.DONE and has_finding(findings, "tree_changed") and task.options.checks:
        return f"onward check {name}"
    if run.state is State.DONE and verified:
        return f'onward continue {name} "WHAT NEXT"'
    command = shlex.join(["onward", "continue", name, *_remedies(run)])
    if run.state is State.NEEDS_INPUT:
        return f'{command} "YOUR ANSWER"'
    if run.state is State.DONE and not _remedies(run):
        return f'onward check {name} --check "COMMAND"'
    return command


def _remedies(run: Run) -> list[str]:
    pairs = (
        pair
        for denial in run.denials
        for pair in zip(denial.remedy[::2], denial.remedy[1::2], strict=True)
    )
    return [word for pair in dict.fromkeys(pairs) for word in pair]


def has_finding(findings: list[Finding], kind: str) -> bool:
    return any(finding.kind == kind for finding in findings)
