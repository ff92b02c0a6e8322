"""Putting a snapshot from elsewhere into a worktree: a new one, or one with an older state."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from onward.model.worktree import Snapshot, Worktree
from onward.system.git import (
    FETCH,
    Repository,
    ask,
    commit_of,
    git,
    paths,
    repository_at,
)
from onward.system.index import Index
from onward.worktrees import creating
from onward.worktrees.checkouts import branch_tip, remote_for
from onward.worktrees.kept_refs import keep_in_ref
from onward.worktrees.snapshots import restore_snapshot, take_snapshot
from onward.worktrees.sparse import reveal_work
from onward.worktrees.submodule_checkouts import move_submodules, recorded_commits

_LOCK_PATIENCE = 3


def worktree_at(path: Path) -> Repository | None:
    return repository_at(path) if path.is_dir() else None


def would_overwrite(
    root: Path, now: Snapshot, wanted: Collection[str], env: dict[str, str]
) -> bool:
    """Return whether an ignored file, which no snapshot has, is where a wanted file would go."""
    known = set(paths(root, "ls-tree", "-r", "-t", "-z", "--name-only", now.files, env=env))
    folders = {str(above) for path in wanted for above in Path(path).parents}
    return any(os.path.lexists(root / path) for path in set(wanted) - known) or any(
        os.path.lexists(root / path) and not (root / path).is_dir() for path in folders - known
    )


def check_out(
    worktree: Worktree, snapshot: Snapshot, name: str, left_out: Collection[str]
) -> Worktree:
    """Put the snapshot's files into the worktree. It can be repeated after a crash.

    Whatever this replaces is kept in a ref first, which the returned worktree names.
    """
    main, root = Path(worktree.main), Path(worktree.path)
    was_at = {}
    if existing := worktree_at(root):
        was_at = recorded_commits(root)
        worktree = _keep_and_track_all(worktree, existing, name, left_out)
    else:
        creating.clear_a_failed_start(main, root)
        creating.check_out_at(main, root, snapshot.staged, "--detach", "--no-checkout")
    restore_snapshot(root, snapshot)
    ref, tip = f"refs/heads/{worktree.branch}", branch_tip(main, worktree.branch)
    if snapshot.head and tip != snapshot.head:
        if tip:
            git(root, "merge-base", "--is-ancestor", tip, snapshot.head)
        git(root, "update-ref", "-m", "onward take", ref, snapshot.head, tip or "")
    git(root, "symbolic-ref", "HEAD", ref)
    if snapshot.head:
        creating.close_private_folders(main, root)
    reveal_work(root, worktree.start)
    move_submodules(root, main, was_at)
    return worktree


def track_remote_branch(worktree: Worktree) -> None:
    """Make the remote's branch the upstream of the worktree's branch, if the remote has it.

    A single-branch clone must first be told to fetch that branch.
    """
    main, branch = Path(worktree.main), worktree.branch
    remote = remote_for(main, worktree.base)
    tracking = f"refs/remotes/{remote}/{branch}"
    if remote is None:
        return
    ask(main, *FETCH, "--", remote, f"+refs/heads/{branch}:{tracking}")
    follow = ("branch", f"--set-upstream-to={tracking}", branch)
    if commit_of(main, tracking) and ask(main, *follow) is None:
        ask(main, "remote", "set-branches", "--add", remote, branch)
        ask(main, *follow)


def _keep_and_track_all(
    worktree: Worktree, repository: Repository, name: str, left_out: Collection[str]
) -> Worktree:
    """Keep the worktree's present work in a ref, and track all of its files.

    Git then removes the files that the new snapshot lacks.
    """
    _clear_git_lock(repository.git_dir / "index.lock")
    now = take_snapshot(repository, left_out)
    if paths(repository.root, "ls-tree", "-z", "--name-only", now.files):
        worktree = replace(keep_in_ref(worktree, repository, name, left_out), kept=None)
    index = Index(repository.root)
    index.git("read-tree", "--empty")
    index.git("read-tree", now.files)
    return worktree


def _clear_git_lock(lock: Path) -> None:
    """Wait briefly for git's lock file to go, then delete it.

    A git that was killed leaves its lock behind. One whose caller was killed ends soon by itself.
    """
    deadline = time.monotonic() + _LOCK_PATIENCE
    while lock.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    lock.unlink(missing_ok=True)
