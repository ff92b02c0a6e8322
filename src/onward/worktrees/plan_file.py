"""A plan's file in git: comparing its ticks, and moving a base past the user's edits to it."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from onward.model.boxes import without_ticks
from onward.system.files import leads_through_link, write_atomically
from onward.system.git import GitError, answer, ask, commit_of, git
from onward.system.index import Index, private_index

_PIECE = re.compile(rb"(?<=[\n}])")  # braces too, as JSON may be on one line
# Keeps a version that the user had staged, while the index has another.
_STAGED_REFS = "refs/onward/staged"


def content_at(root: Path, commit: str, path: str) -> bytes | None:
    """Return the file as a checkout of the commit has it. The commit "" stands for the index."""
    try:
        return git(root, "cat-file", "--filters", f"{commit}:{path}")
    except GitError:
        return None


def differs_only_in_ticks(root: Path, old: str, new: str, path: str) -> bool:
    """Return whether two commits have the same file, if its ticks are left aside."""
    before, after = (content_at(root, commit, path) for commit in (old, new))
    if before is None or after is None:
        return before == after
    return without_ticks(before) == without_ticks(after)


def with_same_ticks(content: bytes, before: bytes, after: bytes) -> bytes:
    """Return `content` with the ticks set or cleared as they were from `before` to `after`.

    Git's merge would not do, as it finds a conflict between ticks on neighbouring lines.
    """
    old, new, ours = (_PIECE.split(each) for each in (before, after, content))
    if len(old) != len(new):
        return content
    if without_ticks(content) == without_ticks(before) and len(ours) == len(old):
        return b"".join(
            b if piece == a else piece for piece, a, b in zip(ours, old, new, strict=True)
        )
    seen = Counter(ours) | Counter(old)
    changes = {a: b for a, b in zip(old, new, strict=True) if seen[a] == 1}
    return b"".join(changes.get(piece, piece) for piece in ours)


def read_plain_file(file: Path) -> bytes | None:
    """Return the file's content, unless it is missing or a link leads to it."""
    return file.read_bytes() if file.is_file() and not leads_through_link(file) else None


def rewrite(file: Path, old: bytes, new: bytes) -> None:
    """Replace the file's content if it differs, and keep its permissions."""
    if new != old:
        mode = file.stat().st_mode & 0o777
        write_atomically(file, new, mode)
        file.chmod(mode)


def tree_with_content(root: Path, tree: str, path: str, content: bytes) -> str:
    """Return the tree with other content in one of its files."""
    with private_index(root, None, {}) as index:
        index.git("read-tree", tree)
        _stage(index, path, _store(root, path, content))
        return index.write_tree()


@contextmanager
def keeping_edits(checkout: Path, path: str, old: str, new: str) -> Iterator[None]:
    """Let git fast-forward past ticks in a file that the user has edited, and add them to it.

    Git leaves a file alone if the index already has its new version. So the user's file is
    never moved or emptied, even for a moment.
    """
    index, staged = Index(checkout), ask(checkout, "rev-parse", "--verify", f":{path}")
    before, after, in_index = (content_at(checkout, each, path) for each in (old, new, ""))
    if not staged or before is None or after is None or in_index is None:
        yield
        return
    git(checkout, "update-ref", ref := f"{_STAGED_REFS}/{staged}", staged)
    _stage(index, path, answer(checkout, "rev-parse", f"{new}:{path}"))
    try:
        yield
    finally:
        if commit_of(checkout, "HEAD") == new:
            staged = _store(checkout, path, with_same_ticks(in_index, before, after))
            if (content := read_plain_file(checkout / path)) is not None:
                rewrite(checkout / path, content, with_same_ticks(content, before, after))
        with suppress(GitError):  # the failure that led here says more
            _stage(index, path, staged)
            git(checkout, "update-ref", "-d", ref)


def _store(root: Path, path: str, content: bytes) -> str:
    return answer(root, "hash-object", "-w", "--stdin", f"--path={path}", stdin=content)


def _stage(index: Index, path: str, blob: str) -> None:
    mode = index.git("--literal-pathspecs", "ls-files", "--stage", "--", path)[:6].decode()
    index.git("update-index", "--cacheinfo", mode, blob, path)
