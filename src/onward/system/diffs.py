"""What differs between two git trees, and applying such changes to another tree."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from onward.system.git import GitError, answer, fields, git
from onward.system.index import private_index


class ChangedFile(NamedTuple):
    path: str
    old: str | None  # the ids of its content. None where there is no such file
    new: str | None
    old_mode: str
    new_mode: str


def changed_files(root: Path, env: dict[str, str], old: str, new: str) -> list[ChangedFile]:
    rows = fields(git(root, "diff-tree", "-r", "-z", "--no-renames", old, new, env=env))
    found = []
    for about, path in zip(rows[::2], rows[1::2], strict=True):
        old_mode, new_mode, *ids, _ = about.decode().lstrip(":").split()
        old_id, new_id = (each if each.strip("0") else None for each in ids)
        found.append(ChangedFile(os.fsdecode(path), old_id, new_id, old_mode, new_mode))
    return found


def with_changes(root: Path, env: dict[str, str], tree: str, files: Iterable[ChangedFile]) -> str:
    """Return the tree with each of these changes made to it."""
    rows = [os.fsencode(f"{each.new_mode} {each.new or each.old}\t{each.path}") for each in files]
    if not rows:
        return tree
    with private_index(root, None, env) as index:
        index.git("read-tree", tree)
        index.update(rows, "--index-info")  # the mode 000000 removes a file
        return index.write_tree()


def merged_change(
    root: Path, env: dict[str, str], ours: ChangedFile, theirs: ChangedFile, *flags: str
) -> ChangedFile | None:
    """Merge two edits of one file, with `git merge-file` and its flags. None if that fails."""
    if not (ours.old and ours.new and theirs.new):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        files = [str(Path(scratch, name)) for name in ("ours", "start", "theirs")]
        try:
            for file, blob in zip(files, (ours.new, ours.old, theirs.new), strict=True):
                Path(file).write_bytes(git(root, "cat-file", "blob", blob, env=env))
            text = git(root, "merge-file", "--stdout", *flags, *files, env=env)
        except GitError:  # a conflict, or a binary file
            return None
    return ours._replace(new=answer(root, "hash-object", "-w", "--stdin", env=env, stdin=text))


class Hunk(NamedTuple):
    """One change, without blank lines and without indentation."""

    removed: list[str]
    added: list[str]


def hunks(root: Path, env: dict[str, str], old: str, new: str, *paths: str) -> list[Hunk]:
    """Return the changes between two trees: to those paths, or to every file."""
    found: list[Hunk] = []
    is_in_hunk = False
    for line in patch(root, env, old, new, *paths, context=0).split("\n"):
        if line.startswith(("@@", "diff --git")):
            is_in_hunk = line.startswith("@@")
            found += [Hunk([], [])] if is_in_hunk else []
        elif is_in_hunk and line[:1] in ("-", "+") and line[1:].strip():
            (found[-1].removed if line[0] == "-" else found[-1].added).append(line[1:].strip())
    return found


def joined(changes: list[Hunk]) -> Hunk:
    removed = [line for hunk in changes for line in hunk.removed]
    return Hunk(removed, [line for hunk in changes for line in hunk.added])


def patch(
    root: Path, env: dict[str, str], old: str, new: str, *paths: str, context: int = 3
) -> str:
    form = ("-c", "core.quotePath=false", "--literal-pathspecs", "diff-tree", "-r", "--no-renames")
    return git(root, *form, f"-U{context}", old, new, "--", *paths, env=env).decode(
        errors="replace"
    )
