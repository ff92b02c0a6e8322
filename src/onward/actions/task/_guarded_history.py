"""What a task takes over from the guard when it adopts a session: verdicts and snapshots."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.ignored_inputs.writes import IgnoredWrites
from onward.evidence.session_files import SessionFiles, taken_back
from onward.evidence.trees import task_trees
from onward.model.entries import Occasion, RunStarted, VerdictGiven
from onward.model.guard import GuardedSession
from onward.model.history import last
from onward.model.holds import HoldKind
from onward.model.task import Task, TrackedFiles
from onward.model.verdict import Judgement, Verdict
from onward.sessions.locating import Located
from onward.sessions.reader import SessionReader
from onward.store.guarded import guarded_session
from onward.store.registry import Registry
from onward.system.files import copy_atomically
from onward.system.git import GitError, project_root
from onward.system.guard_names import subject_of
from onward.system.home import Home
from onward.system.trees import Trees


def guarded_in(registry: Registry, session: str, task: Task) -> GuardedSession | None:
    """Return what the guard knows of the session, if that is about the task's own checkout."""
    guarded = guarded_session(registry, session)
    is_here = guarded and project_root(Path(guarded.folder)) == project_root(Path(task.folder))
    return guarded if is_here else None


def files_before(
    home: Home, task: Task, located: Located, guarded: GuardedSession | None
) -> TrackedFiles:
    """Return where a new task starts: its folder as it is now, without the session's changes."""
    trees, files = task_trees(home, task), SessionFiles(SessionReader(*located))
    now = trees.snapshot()
    if now and guarded and guarded.first_tree:
        copy_snapshots(home, guarded, task)
        with suppress(GitError):  # `gc` has removed the guard's snapshots
            tree = _before_guarded(trees, now, located, files, guarded)
            return TrackedFiles(tree, tree, guarded.latest.byproducts)
    before = now and files.tree_before(trees, now)
    return TrackedFiles(before, before, guarded.latest.byproducts if guarded else ())


def copy_snapshots(home: Home, guarded: GuardedSession, task: Task) -> None:
    """Give the task its own copy of the guard's snapshots, so that either can be cleaned up."""
    source, target = (
        home.task_dir(each) / "trees/objects" for each in (subject_of(guarded.id), task.id)
    )
    for file in source.glob("*/*"):
        copy = target / file.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # one of git's temporary files
                copy_atomically(file, copy)


def copy_ignored_writes(home: Home, guarded: GuardedSession, task: Task) -> None:
    """Tell the task which ignored files the session wrote, if a hold is about them.

    No snapshot has those files, so the task's next check would take them for the user's.
    """
    if any(hold.kind is HoldKind.IGNORED_INPUT for hold in guarded.verdicts[-1].verdict.holds):
        trees = task_trees(home, task)
        judged = replace(task, id=subject_of(guarded.id), folder=guarded.latest.checked_in)
        IgnoredWrites(home, task, trees).take_over(IgnoredWrites(home, judged, trees))


def new_verdicts(guarded: GuardedSession, task: Task) -> list[VerdictGiven]:
    """Return the guard's verdicts since the task's own last run or verdict, as its entries."""
    marks = (e.at for e in task.history.own if isinstance(e, RunStarted | VerdictGiven))
    since = max(marks, default=0)
    return [
        replace(entry, verdict=_for_task(entry.verdict, task))
        for entry in guarded.verdicts
        if entry.at > since
    ]


def _for_task(verdict: Verdict, task: Task) -> Verdict:
    """Keep the task's own holds, and withhold `verified` unless all its checks have passed."""
    own = last(task.history.attempt, VerdictGiven, lambda each: each.occasion is not Occasion.TURN)
    holds = {hold.key: hold for hold in (*(own.verdict.holds if own else ()), *verdict.holds)}
    verdict = replace(verdict, holds=tuple(holds.values()))
    has_run = {check.command for check in verdict.checks}.issuperset(task.options.checks)
    if verdict.judgement is Judgement.VERIFIED and (task.options.hidden_checks or not has_run):
        reason = f"{verdict.reason}, but the guard did not run all of the task's checks"
        return replace(verdict, judgement=Judgement.UNVERIFIED, reason=reason)
    return verdict


def _before_guarded(
    trees: Trees, now: str, located: Located, files: SessionFiles, guarded: GuardedSession
) -> str:
    """Return `now` with each file that the session changed as it was at the first prompt.

    What the session did before the guard's first verdict is known only from its transcript.
    """
    first = next(turn for turn in guarded.turns if turn.tree_at_prompt)
    early = SessionFiles(SessionReader(*located), before_turn_at=first.at)
    start = early.tree_before(trees, first.tree_at_prompt or now)
    in_turns = {
        trees.root / change.path
        for turn in guarded.turns
        for change in trees.changes(turn.tree_at_prompt, turn.verdict.tree) or ()
    }
    return taken_back(trees, start, now, lambda path: path in in_turns or files.changed(path))
