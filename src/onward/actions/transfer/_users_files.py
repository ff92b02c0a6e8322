"""Telling the user's own untracked files from the work of a task that has no worktree."""

import os
import time
from contextlib import suppress
from pathlib import Path

from onward.evidence.session_files import SessionFiles, changed_at
from onward.evidence.trees import task_trees
from onward.model.entries import SessionAdopted
from onward.model.errors import OnwardError
from onward.model.history import only
from onward.model.task import Session, Task
from onward.sessions.locating import transcript_of
from onward.sessions.reader import SessionReader
from onward.system.git import paths
from onward.system.git_rules import UNWANTED
from onward.system.home import Home
from onward.system.index import Index


def users_files(home: Home, task: Task, root: Path) -> set[str]:
    """Return the untracked files that were there before the task, and that it has not changed.

    What a session made before it joined the task is the task's work, and is not returned.
    """
    if task.own_worktree or (task.issue and not task.tracked.first_tree):
        return set()  # the whole checkout was made for the work, by Onward or by superwork
    names = {os.fsdecode(path) for path in Index(root).untracked(UNWANTED)}
    names = _as_before_the_task(home, task, root, {n for n in names if not n.endswith("/")})
    adopted = {entry.session for entry in only(task.history.own, SessionAdopted)}
    from_runs = {run.spec.role for run in task.history.own_runs}
    for session in task.sessions:
        if names and (session.id in adopted or session.role not in from_runs):
            with suppress(OSError, OnwardError):  # `send` reports a transcript that it cannot read
                names -= _made_by(home, session, root, names)
    return names


def _as_before_the_task(home: Home, task: Task, root: Path, names: set[str]) -> set[str]:
    """Return those of the files that are unchanged: by content if that is known, else by time."""
    trees, first = task_trees(home, task), task.tracked.first_tree
    if first and trees.root == root and (now := trees.snapshot()):
        with suppress(OnwardError):  # the first tree may be of a repository that is gone
            listing = ("-r", "-z", "--name-only")
            before = paths(root, "ls-tree", *listing, first, env=trees.env())
            changed = paths(root, "diff-tree", *listing, first, now, env=trees.env())
            return names.intersection(before).difference(changed)
    began = min((entry.at for entry in task.history.own), default=time.time())
    return {name for name in names if changed_at(root / name) < began}


def _made_by(home: Home, session: Session, root: Path, names: set[str]) -> set[str]:
    """Return the files that a session wrote by name, or that changed while its commands ran."""
    path = transcript_of(session, home.env)
    if path is None:
        return set()
    files = SessionFiles(SessionReader(session.agent, path))
    return {name for name in names if files.changed(root / name)}
