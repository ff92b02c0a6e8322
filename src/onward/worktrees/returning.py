"""Putting work that was done elsewhere into the worktree that it left, with any edits made here."""

from collections.abc import Collection
from pathlib import Path

from onward.model.worktree import Snapshot, Worktree
from onward.system.diffs import ChangedFile, changed_files, merged_change, with_changes
from onward.system.git import NOBODY, answer, git
from onward.system.index import Index
from onward.worktrees.snapshots import restore_snapshot
from onward.worktrees.sparse import reveal_work
from onward.worktrees.submodule_checkouts import move_submodules, recorded_commits


class EditConflictError(Exception):
    """Both sides have changed these files, in ways that cannot be merged."""

    def __init__(self, paths: Collection[str]) -> None:
        self.paths = sorted(paths)


def with_own_edits(root: Path, left: Snapshot, here: Snapshot, theirs: Snapshot) -> Snapshot:
    """Return their snapshot, with what has changed here since the work left.

    If commits were made here, those stay on the branch, and their work is laid over them.
    """
    if (here.head, here.files) == (left.head, left.files):
        return theirs
    files = _merged_tree(root, left.files, here.files, theirs.files)
    if here.head == left.head:
        head, staged = theirs.head, theirs.staged
    else:
        head, staged = here.head, here.staged
    words = ("commit-tree", "--no-gpg-sign", "-m", "The files as they were", "-p", staged, files)
    return Snapshot(head, staged, answer(root, *words, env=NOBODY))


def replace_work(worktree: Worktree, now: Snapshot, wanted: Snapshot) -> None:
    """Change a worktree's files, index and branch from one snapshot to another.

    Whatever `now` has must be in `wanted`, or be stored elsewhere.
    """
    root, was_at = Path(worktree.path), recorded_commits(Path(worktree.path))
    index = Index(root)
    index.git("read-tree", "--empty")
    index.git("read-tree", now.files)  # so that git removes the files that `wanted` lacks
    restore_snapshot(root, wanted)
    if wanted.head and wanted.head != now.head:
        git(root, "update-ref", "-m", "onward: came home", "HEAD", wanted.head, now.head or "")
    reveal_work(root, worktree.start)
    move_submodules(root, Path(worktree.main), was_at)


def _merged_tree(root: Path, start: str, ours: str, theirs: str) -> str:
    their_changes = {each.path: each for each in changed_files(root, {}, start, theirs)}
    merged = {
        each.path: _merged_file(root, each, their_changes.get(each.path))
        for each in changed_files(root, {}, start, ours)
    }
    conflicts = {path for path, file in merged.items() if file is None}
    added_there = {path for path, file in their_changes.items() if file.new}
    conflicts |= _in_each_others_way({p for p, f in merged.items() if f and f.new}, added_there)
    if conflicts:
        raise EditConflictError(conflicts)
    return with_changes(root, {}, theirs, filter(None, merged.values()))


def _in_each_others_way(ours: set[str], theirs: set[str]) -> set[str]:
    """Return the paths that are a file on one side, and a folder on the other."""

    def folders(paths: set[str]) -> set[str]:
        return {str(above) for path in paths for above in Path(path).parents}

    return (ours & folders(theirs)) | (theirs & folders(ours))


def _merged_file(root: Path, ours: ChangedFile, theirs: ChangedFile | None) -> ChangedFile | None:
    """Merge two changes to one file. Return None if they conflict."""
    if theirs is None or ours == theirs:
        return ours
    return merged_change(root, {}, ours, theirs) if ours.new_mode == theirs.new_mode else None
