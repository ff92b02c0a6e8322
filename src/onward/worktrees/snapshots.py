"""A checkout's whole state as commits, and putting that back into a new worktree.

`git add -A` would not do: it passes over files that git was told to ignore changes in, and its
filters and line-end rules change bytes. So whatever differs from the index is stored raw, except
for the files that a filter encrypts.
"""

import os
import stat
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.text import some
from onward.model.worktree import Snapshot
from onward.system.files import sync_folder
from onward.system.git import NOBODY, GitError, Repository, blobs, borrowing, commit_of, fields, git
from onward.system.git_rules import UNWANTED
from onward.system.index import LINK, SUBMODULE, Entry, Index, private_index
from onward.worktrees.encryption import (
    decrypt_in_place,
    exposed_files,
    key_folder,
    require_encryptable,
)
from onward.worktrees.outgoing import list_objects
from onward.worktrees.sparse import is_sparse


def take_snapshot(
    repository: Repository, left_out: Collection[str] = (), env: Mapping[str, str] | None = None
) -> Snapshot:
    """Store the checkout's state as commits. Caches and untracked files in `left_out` are omitted.

    This only adds objects to the repository, and the same state always gives the same ids.
    """
    head = commit_of(repository.root, "HEAD")
    with private_index(repository.root, repository, {**(env or {}), **NOBODY}) as index:
        index.update(index.unmerged(), "--force-remove", "--stdin")
        entries = index.entries()
        staged = index.write_tree()
        in_tree = fields(index.git("ls-tree", "-r", "-z", "--name-only", staged))
        intended = sorted(entries.keys() - in_tree)
        skipped = _skipped(index, entries)
        index.forget_flags(entries)
        index.update(skipped, "--no-skip-worktree", "--stdin")
        unwanted = {os.fsencode(path) for path in left_out} - entries.keys()
        submodules = {path for path, entry in entries.items() if entry.mode == SUBMODULE}
        differing = index.differing(UNWANTED) - unwanted - submodules
        files = {path for path in differing if not path.endswith(b"/")}
        _lay_over(index, sorted(files), require_encryptable(repository, files))
        staged_commit = _commit(index, staged, head, "What was staged")
        return Snapshot(
            head,
            staged_commit,
            _commit(index, index.write_tree(), staged_commit, "The files as they were"),
            intent_to_add=tuple((path.hex(), entries[path].mode.decode()) for path in intended),
            skip_worktree=_hex(skipped),
            assume_unchanged=_hex(path for path, each in entries.items() if each.assume_unchanged),
        )


def restore_snapshot(root: Path, snapshot: Snapshot) -> None:
    """Make a worktree's index and files match the snapshot.

    The worktree must have no files yet, or only files that are known to be stored elsewhere.
    """
    index = Index(root)
    index.git("read-tree", "-u", "--reset", snapshot.staged)
    flags = ("-r", "-z", "--no-renames", "--raw")
    rows = fields(index.git("diff-tree", *flags, snapshot.staged, snapshot.files))
    changes = [(about.split(), path) for about, path in zip(rows[::2], rows[1::2], strict=True)]
    if is_sparse(root):  # or git would take a file that was deleted for one that it hides
        index.update((p for (*_, k), p in changes if k != b"A"), "--no-skip-worktree", "--stdin")
    for (*_, kind), path in changes:
        if kind != b"A":
            _remove(root, root / os.fsdecode(path))
    wanted = [(mode, id_, path) for (_, mode, _, id_, kind), path in changes if kind != b"D"]
    _write_raw(root, [each for each in wanted if each[0] != SUBMODULE])
    decrypt_in_place(index, (path for mode, _, path in wanted if mode not in (LINK, SUBMODULE)))
    _restore_flags(index, snapshot)


def snapshot_to_keep(repository: Repository, left_out: Collection[str]) -> Snapshot:
    """Take a snapshot for a ref. Refuse one that adds plain text which git-crypt should encrypt."""
    if key_folder(repository):  # tried elsewhere first, so that a refusal leaves no such object
        with tempfile.TemporaryDirectory() as scratch:
            env = borrowing(repository, Path(scratch))
            _require_nothing_exposed(repository, take_snapshot(repository, left_out, env), env)
    _require_nothing_exposed(repository, snapshot := take_snapshot(repository, left_out), {})
    return snapshot


def _require_nothing_exposed(
    repository: Repository, snapshot: Snapshot, env: dict[str, str]
) -> None:
    root, bases = repository.root, list(filter(None, [snapshot.head]))
    revisions = "\n".join((snapshot.files, *(f"^{each}" for each in bases))).encode()
    if exposed := exposed_files(repository, env, list_objects(root, env, revisions), bases):
        raise OnwardError(
            ErrorKind.UNCOMMITTABLE,
            f"Git would store {some(sorted(exposed))} in plain text, which git-crypt encrypted.",
            f"In {root}, have .gitattributes encrypt it again, or move it out.",
        )


def differs_from_head(root: Path, snapshot: Snapshot, env: Mapping[str, str] | None = None) -> bool:
    commits = (snapshot.head, snapshot.staged, snapshot.files)
    trees = git(root, "rev-parse", *(f"{commit}^{{tree}}" for commit in commits if commit), env=env)
    return snapshot.head is None or len(set(trees.split())) > 1


def _skipped(index: Index, entries: dict[bytes, Entry]) -> list[bytes]:
    """Return the paths whose skip-worktree flag belongs in the snapshot.

    Files that a sparse checkout hides are omitted: they are not deleted, and appear when restored.
    """
    hides = is_sparse(index.root)
    flagged = (path for path, entry in entries.items() if entry.skip_worktree)
    return [path for path in flagged if not hides or index.size(path) is not None]


def _lay_over(index: Index, paths: list[bytes], encrypted: Collection[bytes]) -> None:
    modes = {path: _mode(index.root, path) for path in paths}
    by_git = {path for path in paths if modes[path] == LINK or (modes[path] and path in encrypted)}
    plain = [path for path in paths if modes[path] and path not in by_git]
    quoted = b"".join(b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in path) for path in plain)
    ids = index.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=quoted).split()
    index.update((path for path in paths if not modes[path]), "--force-remove", "--stdin")
    lines = (b"%s %s\t%s" % (modes[p], id_, p) for p, id_ in zip(plain, ids, strict=True))
    index.update(lines, "--add", "--replace", "--index-info")
    index.update(by_git, "--add", "--replace", "--stdin")


def _mode(root: Path, name: bytes) -> bytes | None:
    """Return the file's git mode, or None if there is no such file.

    A folder, or a link to one, may have taken its place.
    """
    path = root / os.fsdecode(name)
    if not os.path.lexists(path) or _is_behind_a_link(path):
        return None
    mode = path.lstat().st_mode
    if stat.S_ISREG(mode):
        return b"100755" if mode & stat.S_IXUSR else b"100644"
    return LINK if stat.S_ISLNK(mode) else None


def _commit(index: Index, tree: str, parent: str | None, message: str) -> str:
    parents = ("-p", parent) if parent else ()
    return index.git("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree).decode().strip()


def _hex(paths: Iterable[bytes]) -> tuple[str, ...]:
    return tuple(sorted(path.hex() for path in paths))


def _remove(root: Path, path: Path) -> None:
    if _is_behind_a_link(path):
        return
    if path.is_dir() and not path.is_symlink():  # a submodule's empty folder
        path.rmdir()
    else:
        path.unlink(missing_ok=True)
    for folder in path.parents:
        if folder == root or not folder.is_dir() or any(folder.iterdir()):
            break
        folder.rmdir()


def _write_raw(root: Path, files: list[tuple[bytes, bytes, bytes]]) -> None:
    contents = blobs(root, [id_ for _, id_, _ in files])
    folders: set[Path] = set()  # checked and made. None can become a link, as none is removed
    for (mode, _, name), pieces in zip(files, contents, strict=True):
        path = root / os.fsdecode(name)
        if path.parent not in folders:
            if _is_behind_a_link(path) or not path.is_relative_to(root):
                raise GitError(f"{path} leads through a link")
            path.parent.mkdir(parents=True, exist_ok=True)
            folders.add(path.parent)
        path.unlink(missing_ok=True)
        if mode == LINK:
            path.symlink_to(os.fsdecode(b"".join(pieces)))
        else:
            _write_new(path, 0o777 if mode == b"100755" else 0o666, pieces)
    for folder in folders:
        sync_folder(folder)


def _write_new(path: Path, permissions: int, pieces: Iterable[bytes]) -> None:
    with open(path, "xb", opener=partial(os.open, mode=permissions)) as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def _restore_flags(index: Index, snapshot: Snapshot) -> None:
    if snapshot.intent_to_add:
        with suppress(GitError):  # losing these flags loses no content
            _intend_to_add(index, snapshot)
    known = index.entries()
    for flag, paths in (
        ("--skip-worktree", snapshot.skip_worktree),
        ("--assume-unchanged", snapshot.assume_unchanged),
    ):
        index.update(known.keys() & set(map(bytes.fromhex, paths)), flag, "--stdin")


def _intend_to_add(index: Index, snapshot: Snapshot) -> None:
    """Restore the entries that were made with `git add --intent-to-add`.

    Git sets that flag only from files, and the real ones may have changed or gone, so it is given
    temporary ones.
    """
    blob = index.git("hash-object", "-w", "--stdin", stdin=b"stand-in").strip()
    wanted = {bytes.fromhex(path): mode.encode() for path, mode in snapshot.intent_to_add}
    with tempfile.TemporaryDirectory() as folder, private_index(index.root, None, {}) as stand_ins:
        stand_ins.update((b"%s %s\t%s" % (m, blob, p) for p, m in wanted.items()), "--index-info")
        stand_ins.git(f"--work-tree={folder}", "checkout-index", "--all")
        flags = ("--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
        elsewhere = (f"--work-tree={folder}", "--literal-pathspecs")
        index.git(*elsewhere, "add", *flags, stdin=b"\0".join(wanted))


def _is_behind_a_link(path: Path) -> bool:
    """Return whether any parent of the path is a symbolic link.

    `resolve` is not used, as it raises on a link that leads to itself.
    """
    return any(map(Path.is_symlink, path.parents))
