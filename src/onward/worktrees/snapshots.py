"""A checkout's whole state as commits, and putting that back into a new worktree.

`git add -A` would not do: it passes over files that git was told to ignore changes in, and its
filters and line-end rules change bytes. So whatever differs from the index is stored raw.
"""

import os
import stat
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from onward.model.worktree import Snapshot
from onward.system.files import replacing
from onward.system.git import GitError, Repository, command, commit_of, environment, fields, git
from onward.system.index import SUBMODULE, Index, private_index
from onward.system.trees import UNWANTED

_LINK = b"120000"
# The same state gives the same ids, so that two snapshots can be compared by them.
_AUTHOR = {
    f"GIT_{who}_{what}": text
    for who in ("AUTHOR", "COMMITTER")
    for what, text in {"NAME": "Onward", "EMAIL": "onward@localhost", "DATE": "@1 +0000"}.items()
}


def take_snapshot(
    repository: Repository, left_out: Collection[str] = (), env: Mapping[str, str] | None = None
) -> Snapshot:
    """It only adds objects. Untracked files in `left_out`, and caches, are not in it."""
    head = commit_of(repository.root, "HEAD")
    with private_index(repository.root, repository, {**(env or {}), **_AUTHOR}) as index:
        index.update(index.unmerged(), "--force-remove", "--stdin")
        entries = index.entries()
        staged = index.write_tree()
        in_tree = set(fields(index.git("ls-tree", "-r", "-z", "--name-only", staged)))
        index.forget_flags(entries)
        unwanted = {os.fsencode(path) for path in left_out} - entries.keys()
        submodules = {path for path, entry in entries.items() if entry.mode == SUBMODULE}
        differing = index.differing(UNWANTED) - unwanted - submodules
        _lay_over(index, sorted(path for path in differing if not path.endswith(b"/")))
        staged_commit = _commit(index, staged, head, "What was staged")
        return Snapshot(
            head,
            staged_commit,
            _commit(index, index.write_tree(), staged_commit, "The files as they were"),
            intent_to_add=_hex(entries.keys() - in_tree),
            skip_worktree=_hex(
                path
                for path, entry in entries.items()
                if entry.skip_worktree and index.size(path) is not None
            ),
            assume_unchanged=_hex(path for path, each in entries.items() if each.assume_unchanged),
        )


def restore_snapshot(root: Path, snapshot: Snapshot) -> None:
    """Into a worktree that has no files yet, or whose own are proven to be stored elsewhere."""
    index = Index(root)
    index.git("read-tree", "-u", "--reset", snapshot.staged)
    flags = ("-r", "-z", "--no-renames", "--raw")
    rows = fields(index.git("diff-tree", *flags, snapshot.staged, snapshot.files))
    changes = [(about.split(), path) for about, path in zip(rows[::2], rows[1::2], strict=True)]
    for (*_, kind), path in changes:
        if kind != b"A":
            _remove(root, root / os.fsdecode(path))
    wanted = [(mode, id_, path) for (_, mode, _, id_, kind), path in changes if kind != b"D"]
    _write_raw(root, [each for each in wanted if each[0] != SUBMODULE])
    _restore_flags(index, snapshot)


def differs_from_head(root: Path, snapshot: Snapshot) -> bool:
    commits = (snapshot.head, snapshot.staged, snapshot.files)
    trees = git(root, "rev-parse", *(f"{commit}^{{tree}}" for commit in commits if commit))
    return snapshot.head is None or len(set(trees.split())) > 1


def _lay_over(index: Index, paths: list[bytes]) -> None:
    modes = {path: _mode(index.root, path) for path in paths}
    links = [path for path in paths if modes[path] == _LINK]
    plain = [path for path in paths if modes[path] not in (None, _LINK)]
    quoted = b"".join(b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in path) for path in plain)
    ids = index.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=quoted).split()
    index.update((path for path in paths if not modes[path]), "--force-remove", "--stdin")
    lines = (b"%s %s\t%s" % (modes[p], id_, p) for p, id_ in zip(plain, ids, strict=True))
    index.update(lines, "--add", "--replace", "--index-info")
    index.update(links, "--add", "--replace", "--stdin")


def _mode(root: Path, name: bytes) -> bytes | None:
    """None where there is no file: a folder, or a link to one, may have taken its place."""
    path = root / os.fsdecode(name)
    if not os.path.lexists(path) or path.parent != path.parent.resolve():
        return None
    mode = path.lstat().st_mode
    if stat.S_ISREG(mode):
        return b"100755" if mode & stat.S_IXUSR else b"100644"
    return _LINK if stat.S_ISLNK(mode) else None


def _commit(index: Index, tree: str, parent: str | None, message: str) -> str:
    parents = ("-p", parent) if parent else ()
    return index.git("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree).decode().strip()


def _hex(paths: Iterable[bytes]) -> tuple[str, ...]:
    return tuple(sorted(path.hex() for path in paths))


def _remove(root: Path, path: Path) -> None:
    if path.parent != path.parent.resolve():
        return
    if path.is_dir() and not path.is_symlink():  # a submodule's
        path.rmdir()
    else:
        path.unlink(missing_ok=True)
    for folder in path.parents:
        if folder == root or not folder.is_dir() or any(folder.iterdir()):
            break
        folder.rmdir()


def _write_raw(root: Path, files: list[tuple[bytes, bytes, bytes]]) -> None:
    contents = blobs(root, [id_ for _, id_, _ in files])
    for (mode, _, name), pieces in zip(files, contents, strict=True):
        path = root / os.fsdecode(name)
        if path.parent != path.parent.resolve() or not path.is_relative_to(root):
            raise GitError(f"{path} leads through a link")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if mode == _LINK:
            path.symlink_to(os.fsdecode(b"".join(pieces)))
        else:
            with replacing(path, 0o777 if mode == b"100755" else 0o666) as file:
                file.writelines(pieces)


def blobs(
    root: Path, ids: Iterable[bytes], env: Mapping[str, str] | None = None
) -> Iterator[Iterator[bytes]]:
    """Each object in pieces, all of which must be read before the next object."""
    with subprocess.Popen(
        command("cat-file", "--batch"),
        cwd=root,
        env=environment(env),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as reader:
        assert reader.stdin
        assert reader.stdout
        for id_ in ids:
            reader.stdin.write(id_ + b"\n")
            reader.stdin.flush()
            size = reader.stdout.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                raise GitError(f"the object {id_.decode()} is missing")
            sizes = (min(left, 1 << 20) for left in range(int(size), 0, -(1 << 20)))
            yield map(reader.stdout.read, sizes)
            reader.stdout.read(1)


def _restore_flags(index: Index, snapshot: Snapshot) -> None:
    intended = [bytes.fromhex(path) for path in snapshot.intent_to_add]
    if present := [path for path in intended if index.size(path) is not None]:
        flags = ("--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
        index.git("--literal-pathspecs", "add", *flags, stdin=b"\0".join(present))
    known = index.entries()
    for flag, paths in (
        ("--skip-worktree", snapshot.skip_worktree),
        ("--assume-unchanged", snapshot.assume_unchanged),
    ):
        index.update(known.keys() & set(map(bytes.fromhex, paths)), flag, "--stdin")
