"""Which files a session changed while Onward was not watching, and what they were like before."""

import math
import os
from collections.abc import Callable
from pathlib import Path

from onward.evidence.calls import CallLog
from onward.model.activity import Said
from onward.sessions.reader import SessionReader
from onward.system.diffs import changed_files
from onward.system.git import ask, commit_of, find_repository
from onward.system.index import private_index
from onward.system.trees import Trees

# How far a transcript's times may be from those of the commands that it records.
SLACK_SECONDS = 2


class SessionFiles:
    """Tells a session's changes from other people's, by its transcript and the files' times."""

    def __init__(self, reader: SessionReader, *, before_turn_at: float | None = None) -> None:
        """With `before_turn_at`, only the turns before the one under way at that time count."""
        log = CallLog(reader, every_tally=False)
        self._began, until = 0.0, math.inf if before_turn_at is None else 0
        for activity, _, by_subagent in log.update(to_the_end=True):
            at = getattr(activity, "at", 0)
            self._began = min(filter(None, (self._began, at)), default=0)
            if isinstance(activity, Said) and activity.by_user and not by_subagent:
                until = at if before_turn_at and at <= before_turn_at else until
        calls = [call for call in log.calls if call.start.at < until]
        self._written = {os.path.realpath(each) for call in calls for each in call.written()}
        ran = [call for call in calls if call.start.command and not call.never_ran]
        self._commands = [call.start.command or "" for call in ran]
        self._spans = [
            (
                max(self._began, call.start.at - SLACK_SECONDS),
                call.ended + SLACK_SECONDS if call.ended and not call.background else math.inf,
            )
            for call in ran
        ]

    def changed(self, path: Path) -> bool:
        """Return whether the session wrote the file by name, or it changed while a command ran.

        A deleted file has no time, so it counts if a command names it, or its deleted folder.
        """
        if str(path) in self._written:
            return True
        if not os.path.lexists(path):
            gone = [each.name for each in (path, *path.parents) if not os.path.lexists(each)]
            return any(name in command for name in gone for command in self._commands)
        return any(start <= changed_at(path) <= end for start, end in self._spans)

    def tree_before(self, trees: Trees, now: str) -> str:
        """Return the tree `now` with the session's changes taken back.

        Each such file is as in the commit that was checked out when the session began.
        """
        commit = self._first_commit(trees.root)
        return taken_back(trees, trees.of_commit(commit) if commit else None, now, self.changed)

    def _first_commit(self, root: Path) -> str | None:
        """Return the commit that was checked out when the session began, by git's reflog."""
        repository = find_repository(root)
        if repository is None or repository.root != root:
            return None
        form = ("--no-show-signature", "--walk-reflogs", "--date=unix", "--format=%H %gd %s")
        rows = [row.split(" ", 2) for row in (ask(root, "log", *form, "HEAD") or "").splitlines()]
        earlier = (commit for commit, when, *subject in rows if self._is_earlier(when, *subject))
        return next(earlier, rows[-1][0] if rows else commit_of(root, "HEAD"))

    def _is_earlier(self, when: str, subject: str = "") -> bool:
        """Return whether a reflog's entry, such as `HEAD@{1700000000}`, is from before the session.

        It has whole seconds. In the session's first, a commit is its own if it typed the subject.
        """
        second = int(when.removeprefix("HEAD@{").removesuffix("}"))
        if second == int(self._began):
            return not any(subject in command for command in self._commands)
        return second < self._began


def taken_back(trees: Trees, start: str | None, now: str, chosen: Callable[[Path], bool]) -> str:
    """Return the tree `now` with the chosen files as they were in `start`. None has no files."""
    root, env = trees.root, trees.env()
    with private_index(root, None, env) as index:
        start = start or index.write_tree()
        index.git("read-tree", now)
        rows = (
            os.fsencode(f"{each.old_mode} {each.old or each.new}\t{each.path}")
            for each in changed_files(root, env, start, now)
            if chosen(root / each.path)
        )
        index.update(rows, "--index-info")  # the mode 000000 removes a file
        return index.write_tree()


def changed_at(path: Path) -> float:
    """Return when the file last changed. Unlike its mtime, `mv` and `cp -p` cannot set it back."""
    try:
        return path.lstat().st_ctime
    except OSError:
        return math.inf
