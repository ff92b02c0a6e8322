"""Removing a worktree, once everything that only it has is stored elsewhere."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from onward.model.errors import OnwardError
from onward.model.worktree import Worktree
from onward.system.files import rename_durably, sync_folder
from onward.system.git import git, is_ancestor, moved_error
from onward.system.links import has_dead_link
from onward.worktrees.checkouts import branch_tip, checkouts
from onward.worktrees.creating import forget_worktree
from onward.worktrees.journal import Journal
from onward.worktrees.submodules import has_work_of_its_own, repositories_inside


def reason_to_keep(worktree: Worktree) -> str | None:
    root = Path(worktree.path)
    if has_dead_link(root) and not Path(worktree.main).exists():
        raise moved_error(root)
    everyone = checkouts(Path(worktree.main))
    if any(each.path == root and each.is_locked for each in everyone):
        return "it is locked (`git worktree unlock`)"
    if not root.exists():
        return None
    if not any(each.path == root for each in everyone) or not (root / ".git").is_file():
        return "git no longer knows it as a worktree"
    for inner in repositories_inside(root):
        if has_work_of_its_own(inner):
            return f"the repository {inner} in it has work that is nowhere else"
    return None


def save_files(root: Path, names: list[str], folder: Path) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:  # a hard link takes no time and no space
            os.link(root / name, folder / name, follow_symlinks=False)
        except OSError:
            shutil.copy2(root / name, folder / name, follow_symlinks=False)
    for parent in {folder / each for name in names for each in Path(name).parents}:
        sync_folder(parent)  # the originals are deleted next


def delete_worktree(worktree: Worktree, task_id: str) -> None:
    """Delete the worktree's folder, and git's record of it.

    The folder is renamed first, so that a half-deleted one is never mistaken for the task's work.
    """
    main, root = Path(worktree.main), Path(worktree.path)
    doomed = root.with_name(f".removing-{task_id}")
    if root.exists():
        _delete_folder(doomed)
        rename_durably(root, doomed)
    forget_worktree(main, root)
    _delete_folder(doomed)


def delete_branch(worktree: Worktree) -> None:
    """Delete the branch, if its commits are on the base or in the kept ref.

    A branch that is checked out somewhere stays.
    """
    main = Path(worktree.main)
    tip = branch_tip(main, worktree.branch)
    keeping_refs = filter(None, (f"refs/heads/{worktree.base}", worktree.kept_ref))
    if tip and any(is_ancestor(main, tip, ref) for ref in keeping_refs):
        journal = Journal.at(main, worktree.branch)
        with suppress(OnwardError), journal.writing(in_checkout=False, deleting=True):
            git(main, "branch", "--delete", "--force", worktree.branch)


def _delete_folder(folder: Path) -> None:
    for inner, names, _ in os.walk(folder):  # Go's module cache, for one, is read-only
        for path in (Path(inner, name) for name in names):
            if not path.is_symlink() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                path.chmod(0o700)
    if folder.exists():
        shutil.rmtree(folder)
