"""Wording a run for people and scripts."""

import shlex
import time
from collections.abc import Iterable

from onward.model.errors import Problem
from onward.model.receipt import Status
from onward.model.report import CheckReport, LeaseReport, Report, SessionReport, moment
from onward.model.run import Run, State
from onward.model.task import Task, TaskState
from onward.model.text import duration, some
from onward.model.verdict import CheckResult, Finding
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
    findings += (Finding("agent_issue", issue) for issue in (receipt.issues if receipt else ()))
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
        headline=_headline(run, findings),
        reason=verdict.reason if verdict else None,
        problem=_LOST if run.state is State.LOST else run.problem,
        checks=[_check(check, run) for check in (verdict.checks if verdict else ())],
        claims=list(verdict.claims if verdict else ()),
        changes=None if run.changes is None else list(run.changes),
        tools=run.tools,
        skills=run.skills,
        cost_usd=None if run.cost_usd is None else round(run.cost_usd, 6),
        tokens=run.tokens,
        next=_next_command(task, run, findings),
        exit_code=run.exit_code,
    )


def question_of(run: Run) -> str | None:
    receipt = run.receipt
    if receipt is None or run.state not in (State.NEEDS_INPUT, State.BLOCKED):
        return None
    if receipt.status is Status.NEEDS_USER_INPUT:
        return receipt.question or receipt.summary or "\n".join(receipt.issues) or run.last_message
    return receipt.question


def _headline(run: Run, findings: list[Finding]) -> str:
    if run.state is not State.DONE:
        doing = run.doing and f": {run.doing.what} ({duration(time.time() - run.doing.since)})"
        return _HEADLINES[run.state] + (doing or "")
    if not run.is_verified:
        return "The agent says it is done, but that is unverified"
    if _tree_changed(findings):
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


def _next_command(task: Task, run: Run, findings: list[Finding]) -> str:
    name, verified = task.name, run.is_verified
    if task.state is TaskState.CLOSED:
        return f"onward task reopen {name}"
    if any(finding.kind == "folder_missing" for finding in findings):
        return f"onward continue {name} -C NEW_PLACE"
    if run.state.is_live:
        return f"onward {'stop' if run.state is State.STUCK else 'watch'} {name}"
    if run.state is State.DONE and _tree_changed(findings) and task.options.checks:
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


def _tree_changed(findings: list[Finding]) -> bool:
    return any(finding.kind == "tree_changed" for finding in findings)
