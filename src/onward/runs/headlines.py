"""One line that says where a task is, and one that says why it needs a person."""

import time

from onward.model.entries import Entry, HandedOver, Reopened, VerdictGiven, WorktreeRestored
from onward.model.errors import ErrorKind, Problem
from onward.model.feedback import FollowState
from onward.model.history import Run, TaskState, after, last
from onward.model.remedies import Remedy
from onward.model.run import Purpose, State
from onward.model.task import Task
from onward.model.text import count, duration, one_line, some
from onward.model.transfer import Transit
from onward.model.verdict import Judgement
from onward.runs.denials import needed_denials
from onward.runs.follow_reports import about_following
from onward.tasks.standing import Next, Standing

_STATES = {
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
_LOST = (
    "The Onward process that supervised this run died, perhaps in a reboot. The agent may still "
    "be working."
)
_DISK_FILLED = "The disk of Onward's state folder filled up, which ended the run."


def problem_of(task: Task, run: Run | None) -> Problem | None:
    """Return what ended the run, if that was not the agent's receipt."""
    if run is None:
        return None
    if run.state is not State.LOST or run.problem:
        return run.problem
    if run.met_full_disk:
        go_on = Remedy.onward("Continue", "continue", task.handle)
        return Problem.of(ErrorKind.DISK_FULL, _DISK_FILLED, "Free some space.", go_on)
    resume = Remedy.onward("Stop any leftover processes, and resume", "continue", task.handle)
    return Problem.of(
        ErrorKind.LOST, _LOST, "", resume, Remedy.onward("Only stop them", "stop", task.handle)
    )


def problem_message(run: Run | None) -> str | None:
    """Return the message of the problem that ended the run, if one did."""
    if run and run.state is State.LOST and not run.problem:
        return _DISK_FILLED if run.met_full_disk else _LOST
    return run.problem.message if run and run.problem else None


def headline(task: Task, now: Standing) -> str:
    if now.run and now.is_live:
        return _while_live(now.run, now)
    if line := about_following(now):
        is_merged = now.follow and now.follow.state is FollowState.MERGED
        return ", ".join((line, *_caveats(now))) if is_merged else line
    if now.state.is_live:
        return "Landing, now that the conflict is resolved"
    about_the_work = ", ".join((_about_the_work(task, now), *_rewritten(now)))
    line = _sent_or_landed(task, now) or _with_its_review(about_the_work, now)
    was_undone = now.hand_over_failed and not task.sent
    return f"{line}. {_about_its_hand_over(task, now)}" if was_undone else line


def needs_you(task: Task, now: Standing) -> str | None:
    """Return why nothing will happen until a person acts, if that is so."""
    if not now.needs_a_person:
        return None
    if now.run and now.state is State.STUCK:
        way_out = f"`onward stop {task.handle}`, then `onward continue {task.handle}`"
        return f"{one_line(_while_live(now.run, now), 200)}. Wait longer, or run {way_out}"
    if now.hand_over_failed:
        way_out = "Send it again, or recall it" if task.sent else "It is still yours"
        way_out = one_line(_cause(now), 300) if now.work_needs_a_person else way_out
        return f"{one_line(_about_its_hand_over(task, now), 260).rstrip('.')}. {way_out}"
    if now.pull_needs_a_person and not now.question:
        return one_line(about_following(now) or _cause(now), 300)
    return one_line(_cause(now), 300)


def failure_after_merge(judged: VerdictGiven | None) -> str | None:
    """Describe a verdict whose checks failed only once a landing had merged the base in."""
    if not (judged and judged.merged and judged.verdict.failed_checks):
        return None
    lead = "Passed on its own branch, but fails" if judged.passed_alone else "Fails"
    return f"{lead} with {judged.merged} merged in"


def _while_live(run: Run, now: Standing) -> str:
    doing = run.doing and f": {run.doing.what} ({duration(time.time() - run.doing.since)})"
    state = _STATES[run.state] + (doing or "")
    if run.start.remote:
        state = run.progress.waits_for or (
            f"{_STATES[run.state]} on {run.host}" if run.host else state
        )
    if run.spec.purpose is Purpose.RESOLVE and now.conflict:
        files = some(list(now.conflict.files), 3)
        return f"Resolving a conflict with {now.conflict.base} in {files}. {state}"
    return f"Being reviewed. {state}" if run.spec.is_review else state


def _sent_or_landed(task: Task, now: Standing) -> str | None:
    """Say where the work has gone, if it has been sent, pushed or landed."""
    if task.sent:
        return _about_its_hand_over(task, now)
    landing, undone = now.landing, task.history.undone
    if undone and now.task_state is TaskState.ACTIVE and _is_latest_news(task, undone):
        return f"Reverted on {undone.landing.base} by {undone.commit[:8]}. The task is open again"
    if landing is None or now.failed_landing or now.next in (Next.CHECK, Next.ANSWER, Next.ACCEPT):
        return None
    where = f"Pushed to {landing.pushed_to}" if landing.pushed_to else f"Landed on {landing.base}"
    line = ", ".join((f"{where} as {landing.commit[:8]}", *_caveats(now), *_rewritten(now)))
    if pull := task.history.pull:
        is_queued = pull.queued == landing.commit
        line += f". Pull request {pull.number}{' is in the merge queue' if is_queued else ''}"
    return line if landing.is_final else _with_its_review(line, now)


def _caveats(now: Standing) -> list[str]:
    """Return what is in doubt about work that has been landed or pushed."""
    if now.judgement is Judgement.CONTRADICTED:  # a person has merged it outside Onward
        return ["although Onward had rejected it"]
    caveats = [] if now.judgement is Judgement.VERIFIED else [str(now.judgement or "unverified")]
    is_finished = now.work_state in (State.DONE, State.IDLE) and not now.unfinished
    return caveats if is_finished else [*caveats, "though not finished"]


def _about_its_hand_over(task: Task, now: Standing) -> str:
    if refusal := task.sent and task.sent.declined:
        reason = f": {one_line(refusal.reason, 300)}" if refusal.reason else ""
        return f"Declined by {one_line(refusal.by or 'its receiver')}{reason}"
    handed = last(task.history.own, HandedOver)
    to = f" to {handed.to}" if handed and handed.to else ""
    if now.transit is Transit.NOT_DELIVERED:
        return f"Not delivered{to}"
    return f"Sending{to}" if now.transit is Transit.SENDING else f"Sent{to}"


def _rewritten(now: Standing) -> list[str]:
    return [f"{count(now.tests_rewritten, 'test')} rewritten"] if now.tests_rewritten else []


def _is_latest_news(task: Task, entry: Entry) -> bool:
    later = after(task.history.own, entry)
    return all(isinstance(each, Reopened | WorktreeRestored) for each in later)


def _about_the_work(task: Task, now: Standing) -> str:
    if now.state is State.IDLE and task.history.retry in task.history.since_arrival:
        return "Started again, and not yet run"
    if now.state is State.IDLE and (arrival := task.history.arrival):
        return f"Taken from {arrival.taken_from}, and not yet run"
    if now.state is State.IDLE and not task.sessions:
        return "Not yet run"
    if now.state is State.REJECTED and (failure := failure_after_merge(now.judged)):
        return failure
    if now.state is not State.DONE:
        in_conflict = now.conflict and not now.is_resolved
        base = now.conflict.base if now.conflict else ""
        return _STATES[now.state] + (f", in a conflict with {base}" if in_conflict else "")
    return _when_done(task, now)


def _when_done(task: Task, now: Standing) -> str:
    if now.judgement is Judgement.STALE:
        if now.verdict and now.verdict.holds:
            return "Stale: its checks passed, but the folder has changed since"
        return "Stale: it was verified, but the folder has changed since"
    if now.holds:
        return f"Done, but held: {some(list(dict.fromkeys(hold.kind for hold in now.holds)))}"
    if denials := needed_denials(now):
        calls = some([one_line(f"{each.tool} {each.detail}", 60) for each in denials], 3)
        how_many = count(len(denials), "call was", "calls were")
        return f"Done, but {how_many} denied: {calls}. The work is {now.judgement or 'unverified'}"
    if now.awaits_hidden_checks:
        return "Done, but the hidden checks have not run yet"
    if now.judgement is not Judgement.VERIFIED:
        return "The agent says it is done, but that is unverified"
    baseline = task.history.baseline
    if now.changes.files == () and baseline and all(baseline.values()):
        when = " in this run" if now.changes.whole_task and now.changes.whole_task.files else ""
        return f"Done, but nothing changed{when}: the checks were already passing"
    return "Done and verified"


def _with_its_review(line: str, now: Standing) -> str:
    if not (now.run and now.run.spec.is_review) or now.run.state is State.NEEDS_INPUT:
        return line
    if now.run.state is State.DONE and now.review:
        return f"{line}. Reviewed: {count(len(now.review.findings), 'finding')}"
    return f"{line}. Its review did not finish"


def _cause(now: Standing) -> str:
    if now.question:
        return f"Asks: {now.question.text}"
    if now.state is State.REJECTED and now.verdict:
        return ": ".join(filter(None, (failure_after_merge(now.judged), now.verdict.reason)))
    if now.state not in (State.DONE, State.IDLE):
        said = now.work.facts.summary if now.work else ""
        return problem_message(now.work) or ": ".join(filter(None, (_STATES[now.state], said)))
    causes = {
        Next.CONTINUE: f"{count(len(now.waiting), 'message')} of yours did not reach the agent",
        Next.CHECK: "The files have changed since they were verified",
        Next.ACCEPT: f"Held: {' '.join(hold.message for hold in now.holds)}",
        Next.FIX: f"The review has {count(len(now.open_findings), 'open finding')}",
    }
    if now.next is Next.USE and now.failed_landing and now.failed_landing.problem:
        return f"Not landed: {now.failed_landing.problem.message}"
    return causes.get(now.next, "It is unverified, and the task requires `verified`")
