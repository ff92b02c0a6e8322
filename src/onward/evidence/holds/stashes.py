"""Keeping the user's stashes safe from an agent.

All worktrees share one stash. With nothing of its own to stash, an agent's `git stash; pytest;
git stash pop` pops the user's entry: the entry is gone, and its edit has become the task's work.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.model.holds import Hold, HoldKind, Stash, content_key
from onward.model.task import Task
from onward.model.text import one_line, shorten, some
from onward.system.diffs import changed_files, hunks, joined, patch
from onward.system.git import GitError, answer, ask, commit_of, git

_USES_ONE = re.compile(r"\bgit\b.*\bstash\s+(pop|apply|branch)\b")
_DROPS_ONE = re.compile(r"\bgit\b.*\bstash\s+(pop|drop|clear|branch)\b")


class Work(NamedTuple):
    """The trees before and after a task's work, and where git finds them."""

    root: Path
    env: dict[str, str]
    old: str
    new: str
    commits: tuple[str, ...] = ()  # those between the two that would land or leave


def users_stashes(task: Task) -> tuple[Stash, ...]:
    """Return the entries to watch from now on: those that no run of the task has made."""
    runs = [(run.start.at - 1, run.updated) for run in task.history.own_runs if run.end]
    listed = _listed(Path(task.folder))
    theirs = [stash for stash, made in listed if not any(a <= made <= b for a, b in runs)]
    present = {stash.commit for stash, _ in listed}
    used = [replace(s, is_listed=s.commit in present) for s in task.tracked.stashes if s.was_used]
    known = {stash.commit for stash in used}
    return (*used, *(stash for stash in theirs if stash.commit not in known))


def guard_stashes(
    work: Work, watched: Iterable[Stash], commands: Iterable[str]
) -> Iterator[tuple[Stash, Hold | None]]:
    """Put back each entry that the agent took away. Yield every entry, with its hold if it has one.

    `commands` are those that the agent has run. They tell its doing from the user's own.
    """
    present, typed = {stash.commit for stash, _ in _listed(work.root)}, "\n".join(commands)
    for stash in watched:
        is_gone = stash.is_listed and stash.commit not in present
        may_be_used = stash.was_used or is_gone or _USES_ONE.search(typed)
        files = _files_taken(work, stash) if may_be_used else []
        if is_gone and ((files and not stash.was_used) or _DROPS_ONE.search(typed)):
            with suppress(GitError):  # git has pruned it since
                git(work.root, "stash", "store", "--quiet", "-m", stash.message, stash.commit)
        stash = replace(stash, was_used=stash.was_used or bool(files))
        yield stash, _hold(work, stash, files) or _hold_on_earlier_commit(work, stash)


def _listed(folder: Path) -> list[tuple[Stash, int]]:
    """Return the entries, the oldest first, each with the time at which it was made."""
    form = ("log", "--no-show-signature", "--walk-reflogs", "--format=%H %ct %gs", "refs/stash")
    rows = (row.split(" ", 2) for row in reversed((ask(folder, *form, "--") or "").splitlines()))
    return [(Stash(commit, message), int(made)) for commit, made, message in rows]


def _files_taken(work: Work, stash: Stash) -> list[str]:
    """Return the files in which the work has at least half of the entry's changed lines."""
    root, env = work.root, work.env
    if not commit_of(root, stash.commit):
        return []
    spans = [(f"{stash.commit}^1", stash.commit)]
    if untracked := commit_of(root, f"{stash.commit}^3"):
        spans.append((answer(root, "hash-object", "-t", "tree", "--stdin"), untracked))
    ours = {each.path: each.new for each in changed_files(root, env, work.old, work.new)}
    taken = []
    for span in spans:
        for file in (each for each in changed_files(root, env, *span) if each.path in ours):
            if file.new == ours[file.path] or _has_most_of(work, span, file.path):
                taken.append(file.path)
    return taken


def _has_most_of(work: Work, span: tuple[str, str], path: str) -> bool:
    stashed = joined(hunks(work.root, work.env, *span, path))
    edit = joined(hunks(work.root, work.env, work.old, work.new, path))
    wanted, found = (
        (stashed.added, edit.added) if stashed.added else (stashed.removed, edit.removed)
    )
    return bool(wanted) and 2 * sum(line in found for line in wanted) >= len(wanted)


def _hold_on_earlier_commit(work: Work, stash: Stash) -> Hold | None:
    """Return a hold if the entry's edits were taken out again, and a commit still has them."""
    for commit in work.commits if stash.was_used else ():
        earlier = work._replace(new=commit)
        if files := _files_taken(earlier, stash):
            return _hold(earlier, stash, files, f"The branch's commit {commit[:8]}")
    return None


def _hold(work: Work, stash: Stash, files: list[str], where: str = "The work") -> Hold | None:
    if not files:
        return None
    kept = " The stash entry is kept." if stash.is_listed else ""
    return Hold(
        HoldKind.STASH,
        f"{where} has edits from the stash “{one_line(stash.message)}” in {some(files)}.{kept}",
        content_key(HoldKind.STASH, [stash.commit]),
        shorten(patch(work.root, work.env, work.old, work.new, *files[:200]), 8000),
        tuple(files[:200]),
    )
