"""Telling the forge of a pushed commit: the pull request's text, and the verdict as a status."""

from pathlib import Path

from onward.actions.land._remove_worktree import require_worktree
from onward.actions.pull._description import Evidence, new_description, updated_description
from onward.actions.pull._task_pull import Push, branch_of, require_not_closed
from onward.forges.protocol import Forge
from onward.forges.templates import pull_template
from onward.forges.tracker import Tracker
from onward.model.closing_keywords import closing_nothing
from onward.model.issue import Pull
from onward.model.pull import VERDICT_STATUS, CheckState
from onward.model.task import Task
from onward.model.text import count
from onward.model.verdict import Finding, Judgement, Verdict
from onward.redaction.known_values import known_to
from onward.redaction.labels import safe_title
from onward.runs.commit_text import pull_sections, title


def publish(
    tracker: Tracker,
    task: Task,
    push: Push,
    earlier: Pull | None,
    *,
    issue: int | None,
    is_draft: bool,
) -> tuple[Pull, list[Finding]]:
    """Post the status, and open or update the pull request. Return it, with notes for the user."""
    forge, (landing, verdict) = tracker.forge, push
    evidence = Evidence(pull_sections(task, verdict), landing.commit)
    pull = _current(forge, task, earlier, landing.commit)
    if pull:
        if task.history.arrival and not (task.lands_plan or task.history.done_summaries):
            evidence = evidence.with_summary_of(pull.body)  # which is the sender's
        notes = _update(forge, pull, evidence, verdict) + _mismatches(pull, landing.base, is_draft)
    else:
        main = Path(require_worktree(task, "land").main)
        body = new_description(evidence, pull_template(forge, main, landing.onto), issue)
        named = _title(tracker, task, issue)
        pull = forge.create_pull(branch_of(task), landing.base, named, body, is_draft=is_draft)
        notes = [_replaces(earlier)] if earlier else []
    post_verdict(forge, landing.commit, verdict)
    return pull, notes


def publish_failure(forge: Forge, task: Task, push: Push, pull: Pull | None) -> None:
    """Say that a commit which was pushed earlier now fails. Its success would otherwise stand."""
    landing, verdict = push
    post_verdict(forge, landing.commit, verdict)
    if pull and pull.is_open and pull.head == landing.commit:
        current = forge.pull(pull.number)  # people may edit it while the checks run
        evidence = Evidence(pull_sections(task, verdict), landing.commit)
        _update(forge, current, evidence.with_summary_of(current.body), verdict)


def _current(forge: Forge, task: Task, earlier: Pull | None, commit: str) -> Pull | None:
    """Return the pull request to update, read again, as people act on it while the checks run."""
    pull = forge.pull(earlier.number) if earlier and earlier.is_open else None
    if pull and not (pull.merged_at and pull.head != commit):
        require_not_closed(task, pull)
        return pull
    pull = forge.pull_from(branch_of(task))
    return pull if pull and pull.is_open else None


def _title(tracker: Tracker, task: Task, number: int | None) -> str:
    issue = tracker.forge.issue(number) if number else None
    if not (issue and tracker.may_push(issue.author)):  # an outsider may have changed the title
        return title(task)
    return safe_title(closing_nothing(issue.title), known_to(task), 250)


def _update(forge: Forge, pull: Pull, evidence: Evidence, verdict: Verdict) -> list[Finding]:
    # A teammate may lack the checks that verified this very commit.
    is_undecided = verdict.judgement is not Judgement.VERIFIED and not verdict.failed_checks
    if is_undecided and evidence.is_verified_in(pull.body):
        return []
    body = updated_description(evidence, pull.body)
    if body is None:
        message = "The pull request's description has no room for the evidence, and is unchanged."
        return [Finding("description_full", message)]
    if body != pull.body:
        forge.describe_pull(pull.number, body)
    return []


def _mismatches(pull: Pull, base: str, wants_draft: bool) -> list[Finding]:
    notes = []
    if pull.base != base:
        message = f"The work was checked with {base}, but the pull request's base is {pull.base}."
        notes.append(Finding("other_base", f"{message} Change that on the forge."))
    if wants_draft and not pull.is_draft:
        message = "The pull request was open already, and --draft applies only to a new one."
        notes.append(Finding("not_a_draft", message))
    return notes


def _replaces(earlier: Pull) -> Finding:
    fate = "merged" if earlier.merged_at or earlier.is_open else "closed"
    message = f"The pull request {earlier.number} is {fate}, so a new one was opened."
    return Finding("new_pull_request", message)


def post_verdict(forge: Forge, commit: str, verdict: Verdict) -> None:
    """Post the commit status. Unverified work is pending, unless the commit has a verdict."""
    if verdict.judgement is Judgement.VERIFIED:
        ran = f"Onward ran {count(len(verdict.checks), 'check')} on this commit"
        why = ran if verdict.checks else "the agent's own checks passed, and Onward ran none"
        forge.post_status(commit, VERDICT_STATUS, CheckState.PASSED, f"verified: {why}")
    elif verdict.failed_checks:
        summary = f"{verdict.judgement}: {count(len(verdict.failed_checks), 'check')} failed"
        forge.post_status(commit, VERDICT_STATUS, CheckState.FAILED, summary)
    elif all(each.name != VERDICT_STATUS for each in forge.checks(commit)):
        summary = f"{verdict.judgement}: no check has shown that this commit works"
        forge.post_status(commit, VERDICT_STATUS, CheckState.PENDING, summary)
