"""Inspecting a task's work for holds. A run, `check`, `accept` and every landing use this."""

import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.evidence.holds import leaving
from onward.evidence.holds.decrypted import decrypted_files
from onward.evidence.holds.stashes import Work, guard_stashes
from onward.evidence.holds.undone import undone_changes, undone_on_the_pushed_branch
from onward.evidence.trees import task_trees
from onward.model.entries import Inspected
from onward.model.history import last
from onward.model.holds import Hold, HoldKind, Stash, content_key
from onward.model.task import Task
from onward.model.text import encodable
from onward.model.worktree import LandingWay, Worktree
from onward.redaction import mask
from onward.system.git import is_ancestor
from onward.system.home import Home
from onward.worktrees.checkouts import remote_for
from onward.worktrees.committing import has_merged_squash
from onward.worktrees.outgoing import OutgoingWork
from onward.worktrees.wrong_code import wrong_code_holds


class Inspection(NamedTuple):
    holds: tuple[Hold, ...]
    stashes: tuple[Stash, ...]  # the task's, with what has been learned of them
    tree: str | None = None  # of the commit that the work would become


def inspect(
    home: Home, task: Task, way: LandingWay | None = None, commands: Collection[str] = ()
) -> Inspection:
    """Return the holds on the task's work as it is now, whether or not they are accepted.

    `way` is that of the landing which is about to happen, if one is. `commands` are those that
    the agent has just run. A task with no worktree lands nothing, so only stashes can hold it.
    """
    earlier = last(task.history.entries, Inspected)
    known = earlier.holds if earlier else ()
    if not (worktree := task.own_worktree):
        trees = task_trees(home, task)
        old, new = task.tracked.first_tree, task.tracked.stashes and trees.snapshot()
        if not (old and new):
            return Inspection((), task.tracked.stashes)
        return _with_stashes(task, Work(trees.root, trees.env(), old, new), commands, [], None)
    kinds = {hold.kind for hold in known}
    closing = [hold.message for hold in known if hold.kind is HoldKind.CLOSES_ISSUE]
    # Outside a landing, a hold that only a push or the slower scan had found must not be forgotten.
    is_for_push = way.push if way else HoldKind.FOREIGN_COMMITS in kinds
    remote = remote_for(Path(worktree.path), worktree.base) if is_for_push else None
    pushed, branch = task.history.last_push, task.remote_branch or worktree.branch
    home.task_dir(task.id).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.task_dir(task.id)) as scratch:
        squash = bool(way and way.squash and not way.push)
        work = OutgoingWork(task, worktree, Path(scratch), remote, squash=squash)
        holds = [
            *leaving.secrets(work, thorough=way is not None or HoldKind.SECRET in kinds),
            *decrypted_files(work),
            *leaving.bulk(work),
            *leaving.closed_issues(work, task, "\n".join((*commands, *closing))),
            *(leaving.foreign_commits(work, worktree, remote) if remote else ()),
            *undone_changes(work, _start(worktree, work.fork, known), work.fork, worktree.base),
            *(undone_on_the_pushed_branch(work, pushed, branch) if pushed else ()),
            *_senders_stashes(task, work, known),
            *wrong_code_holds(task, worktree, home.env),
        ]
        changes = Work(work.root, work.env, work.fork, work.tree, work.commits())
        return _with_stashes(task, changes, commands, holds, work.tree)


def _with_stashes(
    task: Task, work: Work, commands: Iterable[str], holds: list[Hold], tree: str | None
) -> Inspection:
    watched = task.tracked.stashes
    guarded = list(guard_stashes(work, watched, commands)) if watched else []
    found = (*holds, *(hold for _, hold in guarded if hold))
    return Inspection(tuple(map(_fit_to_show, found)), tuple(each for each, _ in guarded), tree)


def _start(worktree: Worktree, fork: str, known: Iterable[Hold]) -> str:
    """Return where the work began. For a task that was taken, a hold may know an earlier commit."""
    if worktree.start_squashed_as and has_merged_squash(worktree, fork):
        return worktree.start_squashed_as
    earlier = (hold.since for hold in known if hold.since)
    main = Path(worktree.main)
    return next(
        (each for each in earlier if is_ancestor(main, each, worktree.start)), worktree.start
    )


def _senders_stashes(task: Task, work: OutgoingWork, known: Iterable[Hold]) -> Iterator[Hold]:
    """Yield the holds about a sender's stash, for as long as the work changes those files.

    The stash itself stayed on their machine, so there is nothing here to compare the work with.
    """
    own = {content_key(HoldKind.STASH, [stash.commit]) for stash in task.tracked.stashes}
    for hold in known if task.history.arrival else ():
        if hold.kind is HoldKind.STASH and hold.key not in own:
            if any(each.path in hold.files for each in work.changed_files()):
                yield hold


def _fit_to_show(hold: Hold) -> Hold:
    """Mask secrets in a hold, which is stored and shown to agents, and make its names text."""
    message, diff = encodable(hold.message), mask(encodable(hold.diff))
    return replace(hold, message=message, diff=diff, files=tuple(map(encodable, hold.files)))
