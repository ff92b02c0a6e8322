"""Which files count as the original: those at the task's start, or as a person last accepted."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from onward.evidence.session_files import SessionFiles
from onward.model.entries import HoldsAccepted, SessionAdopted, VerdictGiven
from onward.model.errors import OnwardError
from onward.model.history import only
from onward.model.holds import TEST_HOLDS
from onward.model.task import Original, Task
from onward.model.verdict import Judgement, Verdict
from onward.sessions.locating import transcript_of
from onward.sessions.reader import SessionReader
from onward.system.diffs import ChangedFile, changed_files
from onward.system.git import GitError, answer, ask, git
from onward.system.home import Home
from onward.system.index import private_index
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
        from onward.worktrees.committing import fork_point

        with suppress(OnwardError, OSError):
            tip = task.lands_plan.tip
            shared = answer(trees.root, "merge-base", tip, fork_point(task.own_worktree))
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


def with_files(trees: Trees, tree: str, files: Iterable[ChangedFile]) -> str:
    """Return the tree with each of these changes made to it."""
    rows = [os.fsencode(f"{each.new_mode} {each.new or each.old}\t{each.path}") for each in files]
    if not rows:
        return tree
    with private_index(trees.root, None, trees.env()) as index:
        index.git("read-tree", tree)
        index.update(rows, "--index-info")  # the mode 000000 removes a file
        return index.write_tree()


def carried_over(trees: Trees, start: str, changed: str, onto: str) -> str:
    """Return `onto` with the changes from `start` to `changed`."""
    if start == onto:
        return changed
    theirs = {each.path: each for each in changed_files(trees.root, trees.env(), start, onto)}
    ours = changed_files(trees.root, trees.env(), start, changed)
    return with_files(trees, onto, (_merged(trees, each, theirs.get(each.path)) for each in ours))


def _merged(trees: Trees, ours: ChangedFile, theirs: ChangedFile | None) -> ChangedFile:
    """Merge two changes to one file. Where they conflict, ours stays."""
    if not (theirs and theirs.new and ours.new and ours.old):
        return ours
    root, env = trees.root, trees.env()
    with tempfile.TemporaryDirectory() as scratch, suppress(GitError):  # as for a binary file
        files = [str(Path(scratch, name)) for name in ("ours", "start", "theirs")]
        for file, blob in zip(files, (ours.new, ours.old, theirs.new), strict=True):
            Path(file).write_bytes(git(root, "cat-file", "blob", blob, env=env))
        text = git(root, "merge-file", "--stdout", "--ours", *files, env=env)
        return ours._replace(new=answer(root, "hash-object", "-w", "--stdin", env=env, stdin=text))
    return ours
