"""Removing a worktree, once whatever it alone holds has been stored elsewhere."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.model.worktree import Snapshot, Worktree
from onward.system.files import digest
from onward.system.git import (
    GitError,
    Repository,
    ask,
    commit_of,
    git,
    is_ancestor,
    paths,
)
from onward.system.trees import UNWANTED
from onward.worktrees.checkouts import branch_tip, checkouts, uncommitted
from onward.worktrees.creating import forget_worktree, slug_for
from onward.worktrees.snapshots import differs_from_head, take_snapshot
from onward.worktrees.submodules import repositories_inside

KEPT_REFS = "refs/onward/kept"


class Ignored(NamedTuple):
    to_save: list[str]
    to_drop: list[str]


def reason_to_keep(worktree: Worktree) -> str | None:
    root = Path(worktree.path)
    everyone = checkouts(Path(worktree.main))
    if any(each.path == root and each.is_locked for each in everyone):
        return "it is locked (`git worktree unlock`)"
    if not root.exists():
        return None
    if not any(each.path == root for each in everyone) or not (root / ".git").is_file():
        return "git no longer knows it as a worktree"
    for inner in repositories_inside(root):
        unpushed = ask(
            inner,
            "rev-list",
            "-1",
            "--branches",
            "--glob=refs/stash*",
            "HEAD",
            "--not",
            "--remotes",
        )
        if unpushed or uncommitted(inner):
            return f"the repository {inner} in it has work that is nowhere else"
    return None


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


def sort_ignored(worktree: Worktree) -> Ignored:
    """The files that git would not keep. Only caches and installed packages are dropped."""
    root = Path(worktree.path)
    changed = [
        name
        for name, was in worktree.copied.items()
        if (root / name).is_file() and digest(root / name) != was
    ]
    excluded = [f"--exclude={pattern}" for pattern in UNWANTED]
    flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory", *excluded)
    listed = [
        os.path.normpath(inner.relative_to(root) / name) + "/" * name.endswith("/")
        for inner in (root, *repositories_inside(root))
        for name in paths(inner, "ls-files", *flags)
    ]
    sorted_out = Ignored(changed, [])
    for entry in outermost(listed):
        if is_rebuilt(entry):
            sorted_out.to_drop.append(entry)
        else:
            files = _files_within(root, entry)
            sorted_out.to_save.extend(name for name in files if name not in worktree.copied)
    return sorted_out


def save_files(root: Path, names: list[str], folder: Path) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:  # a second name takes no time and no room
            os.link(root / name, folder / name, follow_symlinks=False)
        except OSError:
            shutil.copy2(root / name, folder / name, follow_symlinks=False)


def delete_worktree(worktree: Worktree, task_id: str) -> None:
    """It is renamed first, so that a half-deleted one is never taken for the task's work."""
    main, root = Path(worktree.main), Path(worktree.path)
    doomed = root.with_name(f".removing-{task_id}")
    if root.exists():
        _delete_folder(doomed)
        root.rename(doomed)
    forget_worktree(main, root)
    _delete_folder(doomed)


def delete_branch(worktree: Worktree) -> None:
    """Only if its commits are on the base or in the kept ref, and it is not checked out."""
    main = Path(worktree.main)
    tip = branch_tip(main, worktree.branch)
    holders = filter(None, (f"refs/heads/{worktree.base}", worktree.kept_ref))
    if tip and any(is_ancestor(main, tip, holder) for holder in holders):
        with suppress(GitError):
            git(main, "branch", "--delete", "--force", worktree.branch)


def _delete_folder(folder: Path) -> None:
    for inner, names, _ in os.walk(folder):  # Go's module cache, for one, is read-only
        for path in (Path(inner, name) for name in names):
            if not path.is_symlink() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                path.chmod(0o700)
    if folder.exists():
        shutil.rmtree(folder)


def outermost(entries: list[str]) -> Iterator[str]:
    """Git lists a folder that holds only ignored files, and then those files too."""
    folder = None
    for entry in sorted(entries):
        if not (folder and entry.startswith(folder)):
            folder = entry if entry.endswith("/") else None
            yield entry


def is_rebuilt(path: str) -> bool:
    return any(name.rstrip("/") in path.split("/") for name in UNWANTED if name != ".onward")


def _files_within(root: Path, entry: str) -> Iterator[str]:
    for path in (root / entry).rglob("*") if entry.endswith("/") else [root / entry]:
        name = str(path.relative_to(root))
        if (path.is_symlink() or path.is_file()) and not is_rebuilt(name):
            yield name
