"""Keeping a worktree's work in a ref, before the worktree is removed or replaced."""

from collections.abc import Collection
from pathlib import Path

from onward.model.worktree import Snapshot, Worktree
from onward.system.git import Repository, commit_of, git, is_ancestor
from onward.worktrees.checkouts import branch_tip
from onward.worktrees.creating import slug_for
from onward.worktrees.snapshots import differs_from_head, take_snapshot

KEPT_REFS = "refs/onward/kept"


def keep_in_ref(
    worktree: Worktree, repository: Repository, name: str, left_out: Collection[str]
) -> None:
    """Unless the base has all of it. An earlier ref of that name is not replaced."""
    snapshot = take_snapshot(repository, left_out)
    is_clean = not differs_from_head(repository.root, snapshot)
    _keep(worktree, name, snapshot, snapshot.head if is_clean else snapshot.files)


def keep_branch(worktree: Worktree, name: str) -> None:
    """For a worktree whose folder is gone."""
    if tip := branch_tip(Path(worktree.main), worktree.branch):
        _keep(worktree, name, Snapshot(tip, tip, tip), tip)


def _keep(worktree: Worktree, name: str, snapshot: Snapshot, commit: str | None) -> None:
    main, ref = Path(worktree.main), f"{KEPT_REFS}/{slug_for(name)}"
    if commit is None or is_ancestor(main, commit, f"refs/heads/{worktree.base}"):
        return
    if commit_of(main, ref) not in (None, commit):
        ref = f"{ref}-{commit[:8]}"
    git(main, "update-ref", ref, commit)
    worktree.kept_ref = ref
    worktree.kept = snapshot if commit == snapshot.files else Snapshot(commit, commit, commit)
