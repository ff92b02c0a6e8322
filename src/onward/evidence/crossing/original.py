"""Which files count as the original: those at the task's start, or as a person last accepted."""

from contextlib import suppress

from onward.evidence.session_files import SessionFiles
from onward.model.entries import HoldsAccepted, SessionAdopted, VerdictGiven
from onward.model.errors import OnwardError
from onward.model.history import only
from onward.model.holds import TEST_HOLDS
from onward.model.task import Original, Task
from onward.model.verdict import Judgement, Verdict
from onward.sessions.locating import transcript_of
from onward.sessions.reader import SessionReader
from onward.system.diffs import ChangedFile, changed_files, merged_change, with_changes
from onward.system.git import GitError, ask
from onward.system.home import Home
from onward.system.trees import Trees


def original_tree(task: Task, trees: Trees) -> str | None:
    """Return the tree that the work is compared with, or None if it is not known.

    It has whatever was merged in from the base since, as that is not the agent's work.
    """
    start, accepted = start_tree(task, trees), accepted_verdict(task)
    if start and accepted and accepted.tree and accepted.crossing and accepted.crossing.start:
        with suppress(GitError):  # `gc` may have removed that snapshot
            return carried_over(trees, accepted.crossing.start, accepted.tree, start)
    return start


def start_tree(task: Task, trees: Trees) -> str | None:
    """Return the tree after which the changes are this task's to answer for.

    For the task that lands a plan, that includes the plan's branch. Each change on it was judged
    with the task that made it.
    """
    start = tree_without_work(task, trees)
    if start and task.lands_plan and task.own_worktree:
        from onward.worktrees.committing import shared_with_base

        with suppress(OnwardError, OSError):
            if shared := shared_with_base(task.own_worktree, tip := task.lands_plan.tip):
                return carried_over(trees, trees.of_commit(shared), trees.of_commit(tip), start)
    return start


def tree_without_work(task: Task, trees: Trees) -> str | None:
    """Return the tree at the task's start, with whatever was merged in from the base since."""
    known = task.tracked.original
    if not (worktree := task.own_worktree):
        return known.tree if known else task.tracked.first_tree
    from onward.worktrees.committing import fork_point

    try:
        commit = fork_point(worktree)
        fork = trees.of_commit(commit)
    except (OnwardError, OSError):  # the agent may have wrecked the worktree
        return task.tracked.first_tree
    if known and known.fork:
        # The base here may lack some of the sender's commits that the task began from.
        shared = ask(trees.root, "merge-base", known.fork, commit) or known.fork
        return carried_over(trees, trees.of_commit(shared), trees.of_commit(known.tree), fork)
    return fork


def accepted_verdict(task: Task) -> Verdict | None:
    """Return the last verdict whose holds a person has all accepted, if one was about tests."""
    history = task.history
    keys = {key for entry in only(history.own, HoldsAccepted) for key in entry.keys}
    for judged in reversed(only(history.own_attempt, VerdictGiven)):
        verdict = judged.verdict
        if verdict.judgement is Judgement.VERIFIED and keys.issuperset(
            h.key for h in verdict.holds
        ):
            if any(hold.kind in TEST_HOLDS for hold in verdict.holds):
                return verdict
    return None


def before_adopted_sessions(home: Home, task: Task, trees: Trees) -> Original | None:
    """Return the folder without its adopted sessions' changes, if Onward has not yet seen it."""
    adopted = {entry.session for entry in only(task.history.own_attempt, SessionAdopted)}
    if task.own_worktree or task.tracked.first_tree or task.tracked.original or not adopted:
        return task.tracked.original
    tree = trees.snapshot()
    for session in (each for each in task.sessions if each.id in adopted):
        with suppress(OnwardError, OSError):
            if tree and (path := transcript_of(session, home.env)):
                tree = SessionFiles(SessionReader(session.agent, path)).tree_before(trees, tree)
    return Original(tree) if tree else None


def carried_over(trees: Trees, start: str, changed: str, onto: str) -> str:
    """Return `onto` with the changes from `start` to `changed`, which win any conflict."""
    if start == onto:
        return changed
    root, env = trees.root, trees.env()
    theirs = {each.path: each for each in changed_files(root, env, start, onto)}

    def merged(ours: ChangedFile) -> ChangedFile:
        other = theirs.get(ours.path)
        return (other and merged_change(root, env, ours, other, "--ours")) or ours

    return with_changes(root, env, onto, map(merged, changed_files(root, env, start, changed)))
