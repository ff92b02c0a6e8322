"""Making the commit that takes a change back, and the one that brings it again."""

from collections.abc import Iterable
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.text import some
from onward.model.worktree import Worktree
from onward.system.git import NOBODY, GitError, answer, ask, git, is_ancestor, tree_of
from onward.system.index import Index
from onward.worktrees.merging import unmerged
from onward.worktrees.plan_file import (
    content_at,
    differs_only_in_ticks,
    tree_with_content,
    with_same_ticks,
)

_TRAILER = "Undoes-landing"


def revert_message(task: str, landed: str) -> str:
    return f"Revert the task {task}\n\n{_TRAILER}: {landed}\n"


def find_revert(main: Path, task: str, landed: str, tip: str) -> str | None:
    """Return the commit, up to `tip`, with which Onward has taken the task's landing back.

    The name matters, since a plan and its last task may have landed as the same commit.
    """
    flags = ("--no-show-signature", "--format=%H %s", f"--grep=^{_TRAILER}: {landed}$")
    rows = answer(main, "log", *flags, f"{landed}..{tip}", "--").splitlines()
    subject = revert_message(task, landed).partition("\n")[0]
    found = [commit for commit, _, said in (row.partition(" ") for row in rows) if said == subject]
    return found[-1] if found else None


def lacks_revert(main: Path, commit: str, landed: str, revert: str) -> bool:
    """Return whether the commit has the landing, without the revert that took it back."""
    return is_ancestor(main, landed, commit) and not is_ancestor(main, revert, commit)


def tree_with_change(scratch: Worktree, onto: str, old: str, new: str) -> str:
    """Return the tree of the commit `onto` with the change from `old` to `new` merged in.

    The scratch worktree's files are overwritten. A conflict is refused.
    """
    root, path = Path(scratch.path), scratch.plan_file
    if not (path and differs_only_in_ticks(root, old, new, path)):
        return _cherry_pick(scratch, onto, old, tree_of(root, new))
    ours, before, after = (content_at(root, each, path) for each in (onto, old, new))
    if before is None or after is None:
        return _cherry_pick(scratch, onto, old, tree_of(root, new))
    tree = _cherry_pick(scratch, onto, old, tree_with_content(root, new, path, before))
    if ours is None:
        return tree
    return tree_with_content(root, tree, path, with_same_ticks(ours, before, after))


def _cherry_pick(scratch: Worktree, onto: str, old: str, new_tree: str) -> str:
    root, main = Path(scratch.path), scratch.main
    flags = ("--no-gpg-sign", "-m", "Onward", "-p", old)
    change = answer(root, "commit-tree", *flags, new_tree, env=NOBODY)
    git(root, "reset", "--quiet", "--hard", onto)
    try:
        git(root, "-c", "rerere.enabled=false", "cherry-pick", "--no-commit", change)
    except GitError as error:
        if not (files := unmerged(scratch)):
            raise
        later = ("git", "log", "--oneline", f"{old[:12]}..{scratch.base}", "--", *files[:20])
        raise OnwardError(
            ErrorKind.UNDO_CONFLICT,
            f"Later commits on {scratch.base} conflict with the revert in {some(files, 20)}.",
            "Nothing was changed. Undo those commits first, or revert by hand.",
            Remedy.outside("List them", *later, folder=main),
        ) from error
    return Index(root).write_tree()


def commit_tree(main: Path, tree: str, parents: Iterable[str], message: str) -> str:
    """Return a new commit by the user, which no branch has. As in `git revert`, no hook vets it."""
    signed = ("-S",) if ask(main, "config", "--type=bool", "commit.gpgSign") == "true" else ()
    flags = [*signed, *(word for parent in parents for word in ("-p", parent))]
    return answer(main, "commit-tree", *flags, tree, stdin=message.encode())
