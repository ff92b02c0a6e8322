"""Wording a run for people and scripts."""

import time
from collections.abc import Iterable

from onward.model.errors import Problem
from onward.model.receipt import Status
from onward.model.report import (
    CheckReport,
    LeaseReport,
    Report,
    ReviewReport,
    SessionReport,
    WorktreeReport,
    moment,
)
from onward.model.run import Run, State
from onward.model.task import Review, Task
from onward.model.text import count, duration, some
from onward.model.verdict import CheckResult, Finding
from onward.model.worktree import Worktree
from onward.runs.next_command import has_finding, next_command
from onward.store.registry import Registry

_HEADLINES = {
    State.WORKING: "Working",
    State.IN_TOOL: "In a tool call",
    State.CHECKING: "Checking",
    State.QUIET: "Quiet",
    State.STUCK: "Stuck",
    State.LIMITED: "At a usage limit",
    State.IDLE: "Adopted, and not yet run",
    State.REJECTED: "Rejected: the agent says it is done, and the evidence says otherwise",
    State.NEEDS_INPUT: "Needs your input",
    State.BLOCKED: "Blocked",
    State.UNFINISHED: "Unfinished",
    State.FAILED: "Failed",
    State.STOPPED: "Stopped",
    State.LOST: "Lost",
}
_LOST = Problem(
    "lost",
    "The run's supervisor died, as in a reboot. Its agent may still be working.",
    "`onward continue` ends what is left and resumes; `onward stop` only ends it.",
)


def build_report(
    registry: Registry, task: Task, run: Run, noticed: Iterable[Finding] = ()
) -> Report:
    """`noticed` is what the caller has found by looking at the machine now."""
    verdict, receipt, session = run.verdict, run.receipt, task.session
    findings = [*noticed, *(verdict.findings if verdict else ()), *run.findings]
    if run.outside:
        message = f"The agent wrote outside its folder: {some(run.outside, 20)}"
        findings.append(Finding("outside_folder", message))
    findings += (Finding("denied", f"Denied: {each.tool} {each.detail}") for each in run.denials)
    kind = "review" if task.is_reviewing else "agent_issue"
    findings += (Finding(kind, issue) for issue in (receipt.issues if receipt else ()))
    lease = registry.lease(task, run)
    return Report(
        task=task.name,
        task_state=task.state,
        description=task.description,
        updated=moment(run.updated),
        lease=LeaseReport(lease.owner, moment(lease.expires)) if lease else None,
        run=run.id,
        state=run.state,
        verdict=verdict.judgement if verdict else None,
        action=run.action,
        question=question_of(run),
        agent=task.options.agent,
        session=session.id if session else None,
        transcript=session.transcript if session else None,
        folder=task.folder,
        branch=task.branch,
        handoff_dir=task.handoff_dir,
        steps=run.steps,
        summary=(receipt and receipt.summary) or run.last_message,
        findings=findings,
        role=task.role,
        sessions=[
            SessionReport(each.role, each.agent, each.id, each.transcript)
            for each in task.current_sessions
        ],
        resets_at=moment(run.resets_at) if run.resets_at else None,
        headline=_outcome(task, run) or _headline(run, findings),
        reason=verdict.reason if verdict else None,
        problem=_LOST if run.state is State.LOST else run.problem,
        checks=[_check(check, run) for check in (verdict.checks if verdict else ())],
        claims=list(verdict.claims if verdict else ()),
        changes=None if run.changes is None else list(run.changes),
        tools=run.tools,
        skills=run.skills,
        cost_usd=None if run.cost_usd is None else round(run.cost_usd, 6),
        tokens=run.tokens,
        port=task.port,
        worktree=_worktree(task.worktree) if task.worktree else None,
        review=_review(task.review) if task.review else None,
        landing=task.landing,
        next=next_command(task, run, findings),
        exit_code=run.exit_code,
        issue=task.issue.number if task.issue else None,
    )


def question_of(run: Run) -> str | None:
    receipt = run.receipt
    if receipt is None or run.state not in (State.NEEDS_INPUT, State.BLOCKED):
        return None
    if receipt.status is Status.NEEDS_USER_INPUT:
        return receipt.question or receipt.summary or "\n".join(receipt.issues) or run.last_message
    return receipt.question


def _worktree(worktree: Worktree) -> WorktreeReport:
    return WorktreeReport(
        path=worktree.path,
        branch=worktree.branch,
        base=worktree.base,
        start=worktree.start,
        removed=not worktree.in_use,
        kept_ref=worktree.kept_ref,
        saved=worktree.saved,
    )


def _review(review: Review) -> ReviewReport | None:
    if review.findings is None:
        return None
    return ReviewReport(review.agent, review.summary, list(review.findings), not review.findings)


def _outcome(task: Task, run: Run) -> str | None:
    """What has come of the work since its own last run."""
    if task.sent and not run.state.is_live:
        to = f" to {task.sent.report.to}" if task.sent.report.to else ""
        return f"Sent{to}" if task.sent.delivered else f"Sending{to} has not finished"
    if task.received and run.state is State.IDLE:
        return f"Taken from {task.received.sender}, and not yet run"
    if landing := task.landing:
        where = (
            f"Pushed to {landing.pushed_to}" if landing.pushed_to else f"Landed on {landing.base}"
        )
        return f"{where} as {landing.commit[:8]}{'' if run.is_verified else ', unverified'}"
    if task.review and task.is_reviewing and run.state is State.DONE:
        return f"Reviewed: {count(len(task.review.findings or ()), 'finding')}"
    return None


def _headline(run: Run, findings: list[Finding]) -> str:
    if run.state is not State.DONE:
        doing = run.doing and f": {run.doing.what} ({duration(time.time() - run.doing.since)})"
        return _HEADLINES[run.state] + (doing or "")
    if not run.is_verified:
        return "The agent says it is done, but that is unverified"
    if has_finding(findings, "tree_changed"):
        return "Done and verified, but the folder has changed since"
    if run.changes == () and run.baseline and all(check.passed for check in run.baseline):
        return "Done, but nothing changed: the checks were already passing"
    return "Done and verified"


def _check(check: CheckResult, run: Run) -> CheckReport:
    before = next((old.passed for old in run.baseline if old.command == check.command), None)
    if check.passed:
        result = {None: "passes", True: "already passing", False: "failed, now passes"}[before]
    else:
        now = "times out" if check.exit_code is None else f"fails ({check.ending})"
        result = {None: "", True: "passed, now ", False: "still "}[before] + now
    return CheckReport(
        check.command, check.passed, before, check.exit_code, result, check.output, check.log
    )
