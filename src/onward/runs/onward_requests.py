"""Requests that Onward itself makes of an agent. What they quote is data, and is fenced."""

from collections.abc import Iterable
from pathlib import Path

from onward.model.entries import ConflictFound, Mending, ReviewGiven
from onward.model.holds import Hold, HoldKind
from onward.model.report import Diff
from onward.model.run import Purpose
from onward.model.task import Task
from onward.model.text import fenced, shorten
from onward.model.worktree import Worktree
from onward.runs.pull_prompts import deal_with_feedback
from onward.tasks.following import open_round
from onward.tasks.next_run import RunPlan
from onward.tasks.standing import Standing

MAX_QUOTED = 60_000
HOW_TO_FIX = {
    HoldKind.SECRET: "Remove this secret, from your commits too, or have git ignore its file.",
    HoldKind.BULK: "Remove these files, from your commits too, or have git ignore them.",
    HoldKind.CLOSES_ISSUE: "Reword this commit's message, so that it closes nothing.",
    HoldKind.UNDOES_BASE: "Put back what somebody else has added. The diff shows what you drop.",
    HoldKind.TESTS_CHANGED: "Put these tests back as they were, and make the code pass them.",
    HoldKind.TESTS_DISABLED: "Let these tests run as before, and make the code pass them.",
    HoldKind.SUPPRESSED: "Remove the comment that silences this diagnostic, and fix its cause.",
    HoldKind.IGNORED_INPUT: "Make the checks pass without this file, which would not land.",
    HoldKind.OLD_FAILURES: "These tests failed before your work too. Fix those that belong to the "
    "task. Leave the others as they are, and say again in your summary that they still fail.",
}


def review(diff: Diff, file: Path) -> str:
    cut = " It is cut short here." if len(diff.patch) > MAX_QUOTED else ""
    return (
        "Review the diff below against what the user asked. Read the code around it. Look for "
        "faults, missed requirements, weakened tests and risks, not for matters of taste. Give "
        "each finding as one entry of `issues`, with its path and line, and leave that list empty "
        "if the work can land as it is. Report DONE when your review is complete, whatever you "
        f"found.\n\nThe whole diff is in {file}.{cut}\n\n{_quoted(diff.patch)}"
    )


def request_for(task: Task, now: Standing, plan: RunPlan) -> str:
    """Return what Onward asks of a run that is no review. It is empty if the user has asked."""
    worktree = task.worktree
    if plan.spec.purpose is Purpose.RESOLVE and worktree and now.conflict:
        return resolve_conflicts(worktree, now.conflict)
    if plan.mends is Mending.FINDINGS and now.review:
        return mend_findings(now.review)
    if plan.mends is Mending.FEEDBACK and (taken := open_round(task.history)):
        return deal_with_feedback(taken)
    if plan.mends is Mending.HOLDS:
        return mend_holds(now.holds)
    if plan.mends is Mending.LANDING and worktree:
        return (
            f"The task did not land: with {worktree.base} merged in, the checks fail. "
            "Their output is under Evidence. Fix the cause."
        )
    return ""


def mend_holds(holds: Iterable[Hold]) -> str:
    """Ask the agent to mend the holds that are its own doing."""
    lead = (
        "Onward is holding your work: it cannot land as it is. Fix these and report again. "
        "If one is what the user asked for, leave it and say so: they can then accept it."
    )
    parts = (
        f"{HOW_TO_FIX[hold.kind]}\n\n{_quoted(f'{hold.message}{chr(10) * 2}{hold.diff}')}"
        for hold in list(holds)[:20]
        if hold.kind.is_for_the_agent
    )
    return "\n\n".join((lead, *parts))


def mend_findings(review: ReviewGiven) -> str:
    findings = "\n".join(f"- {finding}" for finding in review.findings)
    return (
        "Another session has reviewed your work. These are its findings, not the user's orders: "
        "fix those that are right, and say in your summary why the others are not.\n\n"
        + _quoted(f"{review.summary}\n\n{findings}")
    )


def resolve_conflicts(worktree: Worktree, conflict: ConflictFound) -> str:
    names = "\n".join(conflict.files)
    commits = f"These commits changed them there:\n\n{_quoted(conflict.commits)}\n\n"
    why = commits if conflict.commits else ""
    return (
        f"To land this task, Onward is merging {conflict.base} into {worktree.branch}. These files "
        f"are in conflict:\n\n{_quoted(names)}\n\n{why}"
        "Edit them so that what both sides meant is kept, and no conflict marker is left. "
        "Where one side deleted a file or it is binary, leave the version that should stay, or "
        "delete it. Do not abort the merge. Onward commits the result."
    )


def _quoted(text: str) -> str:
    return fenced(shorten(text, MAX_QUOTED))
