"""Sparse checkouts, in which git hides some of the tracked files. A new worktree hides the same."""

from collections.abc import Iterator
from pathlib import Path

from onward.model.verdict import Finding
from onward.system.git import ask, fields
from onward.system.index import Index, private_index


def is_sparse(root: Path) -> bool:
    return ask(root, "config", "--type=bool", "core.sparseCheckout") == "true"


def stage_outside_sparse_checkout(index: Index) -> None:
    """Stage the changes to files that the patterns would hide, which `git add` passes over."""
    if is_sparse(index.root):
        hidden = (path for path, entry in index.entries().items() if entry.skip_worktree)
        present = [path for path in hidden if index.size(path) is not None]
        index.update(present, "--no-skip-worktree", "--stdin")
        index.update(fields(index.git("ls-files", "-z", "--modified")), "--remove", "--stdin")


def reveal_work(root: Path, since: str) -> None:
    """Write out the hidden files that differ from the commit `since`, so that checks see the work.

    Git hides files outside the patterns again whenever it merges or checks out.
    """
    if is_sparse(root):
        index = Index(root)
        changed = set(fields(index.git("diff-index", "--cached", "-z", "--name-only", since)))
        hidden = (path for path, entry in index.entries().items() if entry.skip_worktree)
        absent = [path for path in hidden if path in changed and index.size(path) is None]
        listed = b"".join(path + b"\0" for path in absent)
        # In this order, since a file that is neither flagged nor there counts as deleted.
        with private_index(root, None, {}) as unflagged:
            rows = fields(index.git("ls-files", "-z", "--stage"))
            wanted = set(absent)
            unflagged.update((r for r in rows if r.partition(b"\t")[2] in wanted), "--index-info")
            unflagged.git("checkout-index", "-z", "--stdin", stdin=listed)
        index.update(absent, "--no-skip-worktree", "--stdin")


def sparse_note(root: Path) -> Iterator[Finding]:
    """Yield a finding if the worktree is sparse, as its checks may fail for a hidden file."""
    if is_sparse(root):
        yield Finding(
            "sparse",
            "The worktree is a sparse checkout, like yours. If the work or the checks need "
            "more of it, run `git sparse-checkout add FOLDER` there.",
        )
