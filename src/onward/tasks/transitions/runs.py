"""Starting and ending runs, and recording the evidence that they and `check` gather."""

from msgspec.structs import replace

from onward.model.entries import (
    BaselineTaken,
    Entry,
    QuestionAsked,
    ReviewGiven,
    RunEnded,
    RunStarted,
    VerdictGiven,
)
from onward.model.history import Run, last
from onward.model.receipt import Status
from onward.model.remedies import Remedy
from onward.model.run import Ending, RunFacts, RunProgress, RunSetup, State
from onward.model.task import Task, TrackedFiles
from onward.store import writing
from onward.store.registry import Registry
from onward.tasks.transitions._change import change, store_draft
from onward.tasks.transitions.messages import add_message


def start_run(
    registry: Registry,
    draft: Task,
    start: RunStarted,
    setup: RunSetup,
    progress: RunProgress,
    message: str | None = None,
) -> Task:
    """Store a run, with the task as it is set up for it. The caller has both their locks."""
    with registry.transaction():
        task = store_draft(registry, draft)
        if message is not None:
            add_message(registry, task, start.spec.role, message)
        writing.add_run(registry.database, task, start.run, setup, progress)
        return change(registry, task, start)


def continue_run(
    registry: Registry,
    draft: Task,
    run_id: str,
    entries: list[Entry],
    setup: RunSetup,
    progress: RunProgress,
) -> Task:
    """Store a run that began on another machine, with its entries so far as this machine's own."""
    with registry.transaction():
        task = store_draft(registry, draft)
        writing.add_run(registry.database, task, run_id, setup, progress)
        return change(registry, task, *(replace(each, sender=None) for each in entries))


def save_progress(registry: Registry, run_id: str, progress: RunProgress) -> None:
    writing.put_progress(registry.database, run_id, progress)


def record_baseline(
    registry: Registry, task: Task, baseline: BaselineTaken, tracked: TrackedFiles
) -> Task:
    """Record the files and the check results that the work starts from.

    If no check was run, no entry is added.
    """
    return change(registry, task, *([baseline] if baseline.checks else []), tracked=tracked)


def record_verdict(
    registry: Registry, task: Task, judged: VerdictGiven, tracked: TrackedFiles
) -> Task:
    """Add a verdict. A tree that a landing had merged is still that merge when judged again."""
    earlier = last(task.history.since_work_began, VerdictGiven)
    if earlier and earlier.merged and not judged.merged:
        if earlier.verdict.tree == judged.verdict.tree:
            judged = replace(judged, merged=earlier.merged, passed_alone=earlier.passed_alone)
    return change(registry, task, judged, tracked=tracked)


def end_run(
    registry: Registry,
    task: Task,
    run: Run,
    ending: Ending,
    *,
    next_run: str | None = None,
    tracked: TrackedFiles | None = None,
    branch: str | None = None,
) -> Task:
    """End a run, with the question or the review that it leaves. A run ends only once."""
    facts = run.progress.facts
    entries: list[Entry] = []
    if question := _question(ending.state, facts):
        needs_answer = ending.state is State.NEEDS_INPUT
        entries.append(QuestionAsked(run.spec.role, question, run.id, needs_answer))
    if run.spec.is_review and ending.state is State.DONE and (said := facts.receipt):
        tree = run.start.reviewed_tree
        entries.append(ReviewGiven(run.id, run.spec.agent, tree, said.summary, said.issues))
    go_on = Remedy.onward("Continue", "continue", task.handle)
    problem = ending.problem.retried_by(go_on).encodable() if ending.problem else None
    ended = RunEnded(run.id, ending.state, problem, facts, next_run, run.progress.host)
    entries.append(replace(ended, at=run.updated) if ending.state is State.LOST else ended)
    with registry.transaction():
        if registry.run(run.id).end:
            return registry.task_by_id(task.id)
        save_progress(registry, run.id, replace(run.progress, facts=RunFacts()))
        fields = {"tracked": tracked, "branch": branch} if tracked else {}
        return change(registry, task, *entries, **fields)


def _question(state: State, facts: RunFacts) -> str | None:
    receipt = facts.receipt
    if receipt is None or state not in (State.NEEDS_INPUT, State.BLOCKED):
        return None
    if receipt.status is not Status.NEEDS_USER_INPUT:
        return receipt.question
    return receipt.question or receipt.summary or "\n".join(receipt.issues) or facts.last_message
