"""What counts as a task's work, and committing it."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import PARCEL_SUFFIX
from onward.model.remedies import Remedy
from onward.model.task import HANDOFF_FILE, RECEIPT_FILE, Task
from onward.model.text import some
from onward.model.worktree import Worktree
from onward.system.git import (
    ask,
    borrowing,
    commit_of,
    find_repository,
    is_ancestor,
    paths,
    require_repository,
    tree_of,
)
from onward.system.index import Index, private_index
from onward.system.links import linked_git_dir
from onward.worktrees.hooked_commits import commit_staged
from onward.worktrees.ignored import is_rebuilt
from onward.worktrees.local_files import LocalFiles, is_local_link, link_target
from onward.worktrees.sparse import stage_outside_sparse_checkout
from onward.worktrees.submodule_checkouts import catch_up_submodules
from onward.worktrees.submodules import has_changes, submodules

_SOURCE = re.compile(
    r"^(?!(.*/)?\.onward/).*\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h|swift|vue)$"
)


def private_files(task: Task, root: Path, parcel: Path | None = None) -> set[str]:
    """Return the files in the checkout that Onward put there, and that are not the task's work.

    They are the copied files, the handoff, the receipt, and any parcel.
    """
    ours = [Path(task.handoff_dir, name) for name in (HANDOFF_FILE, RECEIPT_FILE)]
    ours += map(Path, task.pinned_files)
    ours += (Path(file) for file in (parcel, task.sent.report.file if task.sent else None) if file)
    ours.append(Path(task.folder, f"{task.name}{PARCEL_SUFFIX}"))
    inside = {str(path.relative_to(root)) for path in ours if path.is_relative_to(root)}
    return inside.union(task.worktree.copied if task.worktree else ())


def stage_work(index: Index, task: Task) -> list[str]:
    """Stage every file that git does not ignore, unless it only means something in this checkout.

    Such a file is also taken out of the index, if the agent has added or committed it. Return
    those that are left out, but for caches, installed packages and Onward's own files.
    """
    assert task.worktree
    worktree, root, tracked = task.worktree, index.root, task.tracked
    index.git("add", "--update")
    stage_outside_sparse_checkout(index)
    listing = ("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A")
    added = set(paths(root, *listing, fork_point(worktree), "--", env=index.env))
    # Git would commit a clone that has lost its .git as an empty folder, and never look inside.
    former_clones = {path for path in added if _is_plain_folder(root / path)}
    index.update(map(os.fsencode, former_clones), "--force-remove", "--stdin")
    untracked = set(map(os.fsdecode, index.untracked()))
    new = untracked | (added - former_clones)
    local, private = LocalFiles(root, tracked.generated), private_files(task, root)
    unnamed = {
        p for p in new if p in private or local.is_made_by_a_tool(p, was_added=p not in untracked)
    }
    left_out = {path for path in new - unnamed if is_local_link(worktree, path)}
    left_out |= {p for p in untracked - unnamed if p.endswith("/")}
    left_out |= (untracked - unnamed).intersection(tracked.byproducts)
    index.update(map(os.fsencode, (unnamed | left_out) - untracked), "--force-remove", "--stdin")
    index.update(map(os.fsencode, untracked - unnamed - left_out), "--add", "--replace", "--stdin")
    return sorted(left_out)


def _is_plain_folder(path: Path) -> bool:
    """Return whether it is a folder with something in it, and no repository of its own."""
    is_folder = path.is_dir() and not path.is_symlink()
    return is_folder and not (path / ".git").exists() and any(path.iterdir())


def commit_work(task: Task, worktree: Worktree, message: str) -> list[str]:
    """Commit the task's work, and return the untracked files that were left out.

    It runs as the user's own `git commit` would, so it also concludes a merge.
    """
    root = Path(worktree.path)
    index = Index(root)
    catch_up_submodules(root, Path(worktree.main))
    left_out = stage_work(index, task)
    commit_staged(worktree, message, lambda: stage_work(index, task))
    return left_out


def uncommitted_work(task: Task) -> list[str]:
    """Return the files that `commit_work` would commit."""
    assert task.worktree
    repository = require_repository(Path(task.worktree.path), "a worktree")
    with tempfile.TemporaryDirectory() as scratch:
        env = borrowing(repository, Path(scratch, "objects"))
        with private_index(repository.root, repository, env) as index:
            stage_work(index, task)
            listing = ("diff-index", "--cached", "-z", "--name-only", "HEAD", "--")
            return list(paths(index.root, *listing, env=index.env))


def uncommittable(
    task: Task, worktree: Worktree, changed: set[str], written: set[str]
) -> list[str]:
    """Return the files that the checks would see and the base would not get, with the reasons."""
    root = Path(worktree.path)
    found = [
        f"{name} (changed inside the submodule)"
        for name in submodules(root)
        if has_changes(root / name)
    ]
    found += (f"{name} (git is told not to look at it)" for name in _hidden_edits(root, changed))
    found += _stranded(task, worktree)
    code = sorted(
        name
        for name in written - private_files(task, root)
        if _SOURCE.search(name) and (root / name).is_file() and not is_rebuilt(name)
    )
    return found + [f"{name} (ignored)" for name in code if ask(root, "check-ignore", "--", name)]


def has_nothing_left(worktree: Worktree) -> bool:
    """Return whether the branch adds nothing to its base, although the base never got its work.

    That is so after a conflict in which the base's side was taken. It is not so for work that
    was merged by hand, where the base has the commits that were made on this branch.
    """
    root = Path(worktree.path)
    if tree_of(root, "HEAD") != tree_of(root, fork := fork_point(worktree)):
        return False
    reflog = ("log", "--no-show-signature", "--walk-reflogs", "--format=%H %gs")
    rows = (ask(root, *reflog, f"refs/heads/{worktree.branch}", "--") or "").splitlines()
    made = (
        row.split()[0] for row in rows if row.partition(" ")[2].startswith(("commit", "onward"))
    )
    landed = (each for each in made if each != worktree.start and is_ancestor(root, each, fork))
    return next(landed, None) is None


def require_no_copy_committed(worktree: Worktree) -> None:
    """Refuse a branch in which any commit adds a copied file, such as `.env`.

    Every commit counts, since a file that was deleted later can still be read from an earlier one.
    """
    root, fork = Path(worktree.path), fork_point(worktree)
    flags = ("-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A")
    added = set(paths(root, "log", "--no-show-signature", *flags, f"{fork}..HEAD"))
    if leaked := sorted(added.intersection(worktree.copied)):
        raise OnwardError(
            ErrorKind.COPY_COMMITTED,
            f"The branch has a commit with {some(leaked)}, which was copied in and may be secret.",
            "",
            Remedy.outside(
                "Undo the commits and keep the files", "git", "reset", fork[:12], folder=root
            ),
        )


def fork_point(worktree: Worktree, tip: str = "HEAD") -> str:
    """Return the last commit that the branch shares with its base, here or on the base's remote."""
    root = Path(worktree.path if tip == "HEAD" else worktree.main)
    bases = _tips_here_and_upstream(root, worktree.base)
    merging = tip == "HEAD" and _may_be_merging(root) and commit_of(root, "MERGE_HEAD")
    fork = ask(root, "merge-base", tip, *bases or [worktree.start]) or worktree.start
    # In an unfinished merge of the base, the files already have what that brings.
    later = merging and ask(root, "merge-base", merging, *bases or [worktree.start])
    fork = later if later and is_ancestor(root, fork, later) else fork
    return fork if has_merged_squash(worktree, fork) else worktree.start


def shared_with_base(worktree: Worktree, tip: str) -> str | None:
    """Return the last commit up to `tip` whose work the base has, even if only as a squash."""
    on_base = worktree.start if worktree.start_squashed_as else fork_point(worktree)
    return ask(Path(worktree.path), "merge-base", tip, on_base)


def _tips_here_and_upstream(root: Path, branch: str) -> list[str]:
    """Return the commits of the branch and of its upstream. With no upstream, git runs once."""
    ref = f"refs/heads/{branch}"
    listed = ask(root, "for-each-ref", "--format=%(objectname) %(refname)%(upstream)", ref) or ""
    tip, _, rest = listed.partition(" ")
    if rest == ref:
        return [tip]
    return [commit for name in (ref, f"{branch}@{{upstream}}") if (commit := commit_of(root, name))]


def _may_be_merging(root: Path) -> bool:
    """Return False if the checkout's files show, without git, that no merge is under way."""
    git_dir = linked_git_dir(root)
    return git_dir is None or not git_dir.is_dir() or (git_dir / "MERGE_HEAD").exists()


def has_merged_squash(worktree: Worktree, commit: str) -> bool:
    """Return False if the task began from work that was squashed, and `commit` lacks the squash."""
    squash = worktree.start_squashed_as
    return squash is None or is_ancestor(Path(worktree.main), squash, commit)


def _stranded(task: Task, worktree: Worktree) -> Iterator[str]:
    """Yield, with the reason, what the checks can follow here but the base could not."""
    root, index = Path(worktree.path), Index(Path(worktree.path))
    local = LocalFiles(root, task.tracked.generated)
    untracked = [
        path
        for path in map(os.fsdecode, index.untracked())
        if path.rstrip("/") not in task.tracked.byproducts
        and not local.is_made_by_a_tool(path, was_added=False)
    ]
    changed = paths(root, "diff-tree", "-r", "-z", "--name-only", fork_point(worktree), "HEAD")
    declared = ask(root, "config", "--file=.gitmodules", "--get-regexp", r"\.path$") or ""
    linked = {line.partition(".path ")[2] for line in declared.splitlines()}
    undeclared = set(submodules(root)).intersection(changed) - linked
    for name in (*(path for path in untracked if path.endswith("/")), *sorted(undeclared)):
        yield f"{name} (a git repository of its own: make it a submodule, or delete its .git)"
    for name in untracked:
        if (target := link_target(root, name)) and target.is_relative_to(root):
            yield f"{name} (a link by this worktree's own path: make it relative)"
    yield from (
        f"{name} (now a link to this machine)" for name in changed if is_local_link(worktree, name)
    )


def _hidden_edits(root: Path, changed: set[str]) -> list[str]:
    with private_index(root, find_repository(root), {}) as index:
        entries = index.entries()
        index.forget_flags(entries)
        edited = set(paths(root, "ls-files", "-z", "--modified", env=index.env))
    flagged = (p for p, each in entries.items() if each.skip_worktree or each.assume_unchanged)
    return sorted(edited.intersection(changed, map(os.fsdecode, flagged)))
