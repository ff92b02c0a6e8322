"""Keeping a worktree's work in a ref, before the worktree is removed or replaced."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from onward.model.worktree import Snapshot, Worktree
from onward.system.git import Repository, ask, commit_of, git, is_ancestor, paths
from onward.worktrees.checkouts import branch_tip
from onward.worktrees.creating import slug_for
from onward.worktrees.snapshots import differs_from_head, snapshot_to_keep

KEPT_REFS = "refs/onward/kept"


def keep_in_ref(
    worktree: Worktree, repository: Repository, name: str, left_out: Collection[str]
) -> Worktree:
    """Put the worktree's work in a ref, unless the base has all of it.

    Return the worktree with that ref noted. An earlier ref of the same name is not replaced.
    """
    snapshot = snapshot_to_keep(repository, left_out)
    is_clean = not differs_from_head(repository.root, snapshot)
    return _keep(worktree, name, snapshot, snapshot.head if is_clean else snapshot.files)


def keep_branch(worktree: Worktree, name: str) -> Worktree:
    """Put the branch's tip in a ref, for a worktree whose folder is gone."""
    tip = branch_tip(Path(worktree.main), worktree.branch)
    return _keep(worktree, name, Snapshot(tip, tip, tip), tip) if tip else worktree


def left_out_of_merge(worktree: Worktree, head: str, merged: str) -> list[str]:
    """Return the kept files with changes that neither a pull request's head nor its merge has."""
    main, kept = Path(worktree.main), worktree.kept_ref
    if not (kept and commit_of(main, merged)):
        return []
    shared = ask(main, "merge-base", kept, head) or worktree.start
    since_head, since_merge = (
        set(paths(main, "diff", "--name-only", "--no-renames", "-z", each, kept))
        for each in (shared, merged)
    )
    return sorted(since_head & since_merge)


def _keep(worktree: Worktree, name: str, snapshot: Snapshot, commit: str | None) -> Worktree:
    main, ref = Path(worktree.main), f"{KEPT_REFS}/{slug_for(name)}"
    if commit is None or is_ancestor(main, commit, f"refs/heads/{worktree.base}"):
        return worktree
    if commit_of(main, ref) not in (None, commit):
        ref = f"{ref}-{commit[:8]}"
    git(main, "update-ref", ref, commit)
    kept = snapshot if commit == snapshot.files else Snapshot(commit, commit, commit)
    return replace(worktree, kept_ref=ref, kept=kept)
