"""Building the report that every command gives about a task."""

import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from onward.model.charter import Action
from onward.model.crossing import Crossing
from onward.model.entries import (
    Arrived,
    Created,
    Occasion,
    ReviewGiven,
    SessionAdopted,
    VerdictGiven,
)
from onward.model.errors import Problem
from onward.model.history import Message, Run, Worker
from onward.model.holds import Hold, HoldKind
from onward.model.outcomes import Excuse
from onward.model.report import (
    CheckReport,
    CrossingReport,
    DeniedReport,
    HoldReport,
    LastAction,
    LastReceipt,
    LeaseReport,
    QueuedMessage,
    Report,
    ReviewReport,
    SendersVerdict,
    SessionReport,
    Total,
    WorkReport,
    WorktreeReport,
    moment,
)
from onward.model.role import Role
from onward.model.run import RunFacts, State
from onward.model.task import Task
from onward.model.text import some
from onward.model.verdict import CheckResult, Finding, Judgement
from onward.model.worktree import Worktree
from onward.runs.denials import needed_denials
from onward.runs.follow_reports import follow_report
from onward.runs.headlines import headline, needs_you, problem_message, problem_of
from onward.runs.next_command import continue_command, next_command
from onward.runs.stalls import stall_of
from onward.store.registry import Registry
from onward.tasks.standing import Standing
from onward.worktrees.checkouts import project_name

_STALE = "the folder has changed since it was verified"
# How the work's run found its worktree and session. After a review, these would seem to be about
# the reviewer.
_ABOUT_ITS_START = (
    "worktree session_fresh session_lost session_restored session_changed handoff_found".split()
)


def build_report(
    registry: Registry,
    task: Task,
    now: Standing,
    noticed: Iterable[Finding] = (),
    *,
    about: Run | None = None,
) -> Report:
    """Return the report on a task. `noticed` is what the caller has found on the machine.

    Its state and verdict are the standing's. The fields that describe one run are the latest
    run's, unless `about` names another.
    """
    run, verdict = about or now.run, now.verdict
    facts = run.facts if run else RunFacts()
    role, agent = (run.spec.role, run.spec.agent) if about and run else current_worker(task)
    session = task.session_to_resume(role, agent)
    findings = [*noticed, *_findings(now)]
    lease, baseline = registry.lease(task, now.run), task.history.baseline
    resets_at = facts.resets_at or (now.work.facts.resets_at if now.work else None)
    stall, denied = stall_of(task, now.run, time.time()), _denied(task, now)
    if denied:
        findings.sort(key=lambda finding: finding.kind != "denied")
    return Report(
        task=task.name,
        id=task.id,
        handle=task.handle,
        task_state=now.task_state,
        description=task.description,
        updated=moment(now.updated),
        lease=LeaseReport(lease.owner, moment(lease.expires)) if lease else None,
        run=run.id if run else placeholder_run(task),
        state=now.state,
        verdict=now.judgement,
        action=Action.ESCALATE if stall else now.action,
        question=now.question.text if now.question and not now.is_live else None,
        agent=agent,
        session=session.id if session else None,
        transcript=session.transcript if session else None,
        folder=task.folder,
        branch=task.branch,
        handoff_dir=task.handoff_dir,
        steps=facts.steps,
        summary=_summary(run),
        findings=findings,
        role=role,
        sessions=[
            SessionReport(each.role, each.agent, each.id, each.transcript)
            for each in task.current_sessions
        ],
        resets_at=moment(resets_at) if resets_at else None,
        headline=headline(task, now),
        reason=_reason(now.judged, now.judgement),
        problem=stall if now.is_live else with_handle(problem_of(task, now.work), task),
        checks=[check_report(check, baseline) for check in (verdict.checks if verdict else ())],
        claims=list(verdict.claims if verdict else ()),
        changes=None if now.changes.files is None else list(now.changes.files),
        tools=facts.tools,
        skills=list(facts.skills),
        cost_usd=rounded(facts.cost_usd),
        tokens=facts.tokens,
        port=task.port,
        worktree=_worktree(task.worktree) if task.worktree else None,
        review=_review(now.review) if now.review else None,
        landing=now.landing,
        next=next_command(task, now, findings),
        exit_code=now.exit_code,
        issue=task.issue.number if task.issue else None,
        plan=task.plan.name if task.plan else None,
        purpose=run.spec.purpose if run else None,
        work=_work(task, now),
        total=Total(rounded(now.cost_usd), now.tokens),
        needs_you=needs_you(task, now),
        repository=project_name(Path(task.project_folder)),
        size=now.changes.whole_task,
        open_findings=list(now.open_findings),
        queued=queued_messages(now.waiting, now.run),
        holds=hold_reports(now.holds),
        senders_verdict=_senders_verdict(now),
        pull_request=task.history.pull,
        crossing=crossing_report(verdict.crossing if verdict else None),
        tests_rewritten=now.tests_rewritten,
        last_action=_last_action(run),
        last_receipt=_last_receipt(task, run),
        next_suggestions=_suggestions(about or now.work),
        denied=denied,
        follow=follow_report(now.follow) if now.follow else None,
        host=run.host if run else None,
        remote=bool(run and run.start.remote),
    )


def with_handle(problem: Problem | None, task: Task) -> Problem | None:
    """Return a stored problem with the task's id in its remedies, if the name no longer does."""
    if not (problem and task.needs_id and any(each.task == task.name for each in problem.remedies)):
        return problem
    remedies = tuple(
        replace(each, task=task.id) if each.task == task.name else each for each in problem.remedies
    )
    lines = filter(None, (problem.advice, *(each.for_shell() for each in remedies)))
    return replace(problem, hint="\n".join(lines), remedies=remedies)


def current_worker(task: Task) -> Worker:
    """Return the role and the agent that a report names: those that last had the task."""
    worker = task.history.last_worker(with_reviews=True)
    return worker or Worker(Role.IMPLEMENT, task.agent_for(Role.IMPLEMENT))


def placeholder_run(task: Task) -> str:
    """Return what `run` says of a task with no run here: the id of the entry that brought it."""
    brought = (e for e in task.history.own if isinstance(e, Arrived | Created | SessionAdopted))
    return next((entry.id for entry in reversed(list(brought))), task.id)


def queued_messages(waiting: Iterable[Message], run: Run | None) -> list[QueuedMessage]:
    """Return the messages that can be withdrawn: those that no agent at work has been given."""
    given = run.progress.in_prompt if run and run.end is None else ()
    return [
        QueuedMessage(each.id, each.role, each.text) for each in waiting if each.id not in given
    ]


def check_report(check: CheckResult, baseline: Mapping[str, bool]) -> CheckReport:
    before = baseline.get(check.command) if check.passed_before is None else check.passed_before
    if check.passed:
        result = {None: "passes", True: "already passing", False: "failed, now passes"}[before]
    else:
        now = "times out" if check.exit_code is None else f"fails ({check.ending})"
        now = "fails" if check.is_hidden else now
        result = {None: "", True: "passed, now ", False: "still "}[before] + now
        result += ", for known failures only" if check.excuse is Excuse.KNOWN else ""
    return CheckReport(
        check.command,
        check.passed,
        before,
        check.exit_code,
        result,
        check.output,
        check.log,
        check.comparison,
        check.excuse,
        check.is_hidden,
    )


def rounded(cost: float | None) -> float | None:
    return None if cost is None else round(cost, 6)


def hold_reports(holds: Iterable[Hold]) -> list[HoldReport]:
    return [HoldReport(each.kind, each.message, each.diff, each.key) for each in holds]


def crossing_report(crossing: Crossing | None) -> CrossingReport | None:
    if crossing is None:
        return None
    names = list(crossing.rewritten.names if crossing.rewritten else ())
    return CrossingReport(
        crossing.summary, names, crossing.new_tests, crossing.new_tests_failing_before
    )


def _summary(run: Run | None) -> str:
    """Return the agent's account. During a step, that is the summary in the run's last receipt."""
    if run is None:
        return ""
    earlier = run.progress.last_receipt if run.state.is_live and not run.facts.receipt else None
    return (earlier and earlier.summary) or run.facts.summary


def _last_action(run: Run | None) -> LastAction | None:
    action = run.progress.last_action if run and run.state.is_live else None
    if action is None:
        return None
    return LastAction(action.what, moment(action.since), max(0, int(time.time() - action.since)))


def _last_receipt(task: Task, run: Run | None) -> LastReceipt | None:
    """Return a live run's latest receipt, or else the last one that its role wrote before."""
    if not (run and run.state.is_live):
        return None
    same_role = (each for each in task.history.current_runs if each.spec.role is run.spec.role)
    receipts = [
        *(each.facts.receipt for each in same_role),
        run.progress.last_receipt,
        run.facts.receipt,
    ]
    receipt = next(filter(None, reversed(receipts)), None)
    return LastReceipt(receipt.status, receipt.summary) if receipt else None


def _suggestions(run: Run | None) -> list[str]:
    return list(run.facts.receipt.next_suggestions) if run and run.facts.receipt else []


def _denied(task: Task, now: Standing) -> DeniedReport | None:
    calls = [f"{each.tool} {each.detail}" for each in needed_denials(now)]
    return DeniedReport(calls, continue_command(task, now)) if calls else None


def _reason(judged: VerdictGiven | None, judgement: Judgement | None) -> str | None:
    """Return the verdict's reason, or else why its `verified` does not count now."""
    if judged is None or judgement is judged.verdict.judgement:
        return judged.verdict.reason if judged else None
    return (
        _STALE if judgement is Judgement.STALE else f"{judged.verdict.reason}, but the work is held"
    )


def _findings(now: Standing) -> Iterator[Finding]:
    """Yield those of the verdict, of the work's run, of any review since, and of a landing."""
    if now.tree_changed:
        yield Finding("tree_changed", "The folder's content has changed since the verdict.")
    if now.failed_landing and (problem := now.failed_landing.problem):
        yield Finding("not_landed", f"The last landing failed. {problem.message}")
    yield from now.verdict.findings if now.verdict else ()
    review = now.run if now.run and now.run.spec.is_review else None
    for run in filter(None, (now.work, review)):
        current = (each for each in _findings_of(run) if not _is_outdated(each, now))
        told = _ABOUT_ITS_START if review and run is not review else ()
        yield from (each for each in current if each.kind not in told)
    if review and not now.is_live and review.state not in (State.DONE, State.NEEDS_INPUT):
        why = problem_message(review) or f"It ended as {review.state}."
        yield Finding("review_failed", f"The review did not finish. {why}")
    yield from (Finding("review", finding) for finding in now.open_findings)


def _is_outdated(finding: Finding, now: Standing) -> bool:
    """Return whether a later command has looked again at what a run noted as it started."""
    if finding.kind == HoldKind.WRONG_CODE:
        return not any(hold.message in finding.message for hold in now.holds)
    is_rejudged = now.judged is not None and now.judged.occasion is not Occasion.STEP
    return finding.kind in ("settings_differ", "no_settings") and is_rejudged


def _findings_of(run: Run) -> Iterator[Finding]:
    facts = run.facts
    yield from facts.findings
    if facts.outside:
        names = some(list(facts.outside), 20)
        yield Finding("outside_folder", f"The agent wrote outside its folder: {names}")
    yield from (Finding("denied", f"Denied: {each.tool} {each.detail}") for each in facts.denials)
    if facts.receipt and not run.spec.is_review:
        yield from (Finding("agent_issue", issue) for issue in facts.receipt.issues)


def _work(task: Task, now: Standing) -> WorkReport:
    if now.work is None:
        worker = task.history.last_worker(with_reviews=False)
        agent = worker.agent if worker else task.options.agent
        return WorkReport(None, now.work_state, now.judgement, agent, "")
    work = now.work
    return WorkReport(work.id, now.work_state, now.judgement, work.spec.agent, _summary(work))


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


def _review(review: ReviewGiven) -> ReviewReport:
    findings = list(review.findings)
    return ReviewReport(review.agent, review.summary, findings, not findings, review.sender)


def _senders_verdict(now: Standing) -> SendersVerdict | None:
    judged, judgement = now.senders_verdict, now.senders_judgement
    if not (judged and judged.sender and judgement):
        return None
    return SendersVerdict(judged.sender, judgement, _reason(judged, judgement) or "")
