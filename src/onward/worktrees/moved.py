"""Following a repository that has been moved or renamed, and repairing its worktrees' links."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.model.task import Task
from onward.model.worktree import Worktree
from onward.system.files import write_atomically
from onward.system.git import Repository, ask, commit_of, find_repository, git, repository_at
from onward.system.links import has_dead_link, linked_git_dir
from onward.worktrees.checkouts import checkouts, main_checkout
from onward.worktrees.submodule_checkouts import recorded_commits


def with_moved_repository(task: Task, named: Path | None = None) -> Task:
    """Return a draft of the task in its repository's new place, or the task if that has not moved.

    The new place is where the worktree's link leads, or else the repository at `named` or at the
    current folder, if that has git's record of this very worktree.
    """
    worktree = task.worktree
    if not worktree or is_in_place(worktree):
        return task
    for repository in _candidates(worktree, named):
        main = main_checkout(repository)
        path = _moved_along(worktree.path, worktree, main)
        if str(main) == path:  # a bare repository that has no other checkout left
            continue
        if _relink(repository, worktree, Path(path)) or _has_its_work(repository, task):
            moved = task.moved_to(_moved_along(task.folder, worktree, main))
            return replace(
                moved,
                worktree=replace(worktree, main=str(main), path=path),
                handoff_dir=_moved_along(moved.handoff_dir, worktree, main),
                began_in=task.began_in and _moved_along(task.began_in, worktree, main),
            )
    return task


def is_in_place(worktree: Worktree) -> bool:
    """Return whether the repository is still where the worktree's record says."""
    main, root = Path(worktree.main), Path(worktree.path)
    own, mains = linked_git_dir(root), linked_git_dir(main) or main / ".git"
    if own and worktree.in_use and mains.exists():  # a new clone may have taken the old place
        return own.exists() and (own.parent.parent == mains or _is_same_repository(root, main))
    return mains.exists()


def _is_same_repository(one: Path, other: Path) -> bool:
    first, second = find_repository(one), find_repository(other)
    return bool(first and second and first.common_dir == second.common_dir)


def _candidates(worktree: Worktree, named: Path | None) -> Iterator[Repository]:
    folders = [Path(worktree.path), *filter(None, [named])]
    with suppress(OSError):  # the current folder may be gone
        folders.append(Path.cwd())
    return filter(None, (repository_at(folders[0]), *map(find_repository, folders[1:])))


def _moved_along(path: str, worktree: Worktree, main: Path) -> str:
    """Return where a path is now, if it has moved with the main checkout or a folder above it."""
    if Path(path).is_relative_to(worktree.main):
        return str(main / Path(path).relative_to(worktree.main))
    beside = os.path.normpath(main / os.path.relpath(path, worktree.main))
    return beside if not Path(path).exists() and Path(beside).exists() else path


def _relink(repository: Repository, worktree: Worktree, root: Path) -> bool:
    """Link the worktree at `root` and the repository to each other, if they belong together."""
    known = (str(root), worktree.path)
    if not worktree.in_use or all(
        str(each.path) not in known for each in checkouts(repository.root)
    ):
        return False
    if has_dead_link(root):
        ask(repository.root, "worktree", "repair", str(root))
    if (own := repository_at(root)) and own.common_dir == repository.common_dir:
        _relink_submodules(root, own.git_dir)
        return True
    return not root.exists()


def _relink_submodules(root: Path, git_dir: Path) -> None:
    """Repair the links of the submodules, which `git worktree repair` leaves broken."""
    for inner in (root / path for path in recorded_commits(root)):
        name = str(linked_git_dir(inner)).partition(f"/worktrees/{git_dir.name}/modules/")[2]
        if has_dead_link(inner) and name and (found := git_dir / "modules" / name).is_dir():
            back = os.path.relpath(inner, found)
            git(root, "config", f"--file={found / 'config'}", "core.worktree", back)
            link = f"gitdir: {os.path.relpath(found, inner)}\n"
            write_atomically(inner / ".git", os.fsencode(link))
        if repository_at(inner):
            _relink_submodules(inner, git_dir)


def _has_its_work(repository: Repository, task: Task) -> bool:
    """Return whether the repository has what the task landed, or kept from a removed worktree."""
    landing, kept = task.history.landing, task.kept_work
    commit = kept.files if kept else landing and landing.commit
    return bool(not task.own_worktree and commit and commit_of(repository.root, commit))
