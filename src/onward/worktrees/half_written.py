"""Telling the files that an interrupted git wrote from a person's edits, and putting them back."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from onward.system.git import fields, git
from onward.system.index import SUBMODULE, Index, private_index

Version = tuple[bytes, bytes]  # a mode and an object's id


class HalfWritten:
    """The paths that differ between two commits, sorted by who has changed them since `old`.

    `written` are git's: they equal the new version, or are missing, or are the start of it.
    `edited` are a person's. A file last changed before `began` is never git's, and one last
    changed between then and `ended` always is. `restoring` is a file in which `put_back` lists its
    paths first, as it may be interrupted too.
    """

    def __init__(
        self,
        root: Path,
        old: str,
        new: str,
        *,
        began: int = 0,
        ended: int | None = None,
        restoring: Path | None = None,
    ) -> None:
        self._root, self._restoring = root, restoring
        self._old, self._new = _versions(root, old, new)
        self._staged = _staged(root)
        self.written: set[bytes] = set()
        self.edited: set[bytes] = set()
        self.paths = self._old.keys() | self._new.keys()
        as_old, as_new = self._matching(self._old), self._matching(self._new)
        listed = set(fields(restoring.read_bytes())) if restoring and restoring.exists() else set()
        hidden = {path for path, entry in Index(root).entries().items() if entry.skip_worktree}
        for path in self.paths:
            before, after = self._old.get(path), self._new.get(path)
            about, staged = self._file(path), self._staged.get(path)
            is_in_time = about is not None and began <= about.st_ctime_ns <= (ended or -1)
            if staged not in (before, after, None) and not is_in_time:
                self.edited.add(path)
            elif path in as_old or (not about and (not _is_file(before) or path in hidden)):
                if staged != before:
                    self.written.add(path)
            elif (
                not about
                or is_in_time
                or (
                    about.st_ctime_ns >= began
                    and (
                        path in as_new
                        or self._is_start_of(path, about, after)
                        or (path in listed and self._is_start_of(path, about, before))
                    )
                )
            ):
                self.written.add(path)
            else:
                self.edited.add(path)
        self._as_old = as_old

    def put_back(self, paths: Collection[bytes]) -> None:
        """Give these of the `written` paths their old version, in the index and on the disk."""
        if self._restoring:
            with self._restoring.open("ab") as file:
                file.write(b"".join(path + b"\0" for path in paths))
        for path in paths:
            if path not in self._as_old:
                self._delete(path)
        index = Index(self._root)
        stale = [path for path in paths if self._staged.get(path) != self._old.get(path)]
        null = b"0" * len(next(iter((self._old | self._new).values()), (b"", b""))[1])
        lines = [_line(path, (b"0", null)) for path in stale]
        lines += (_line(path, self._old[path]) for path in stale if path in self._old)
        index.update(lines, "--index-info")
        # Never by force: a person's file may be where a folder was, or the other way round.
        absent = [path for path in paths if _is_file(self._old.get(path)) and self._is_free(path)]
        index.git("checkout-index", "-u", "-z", "--stdin", stdin=b"\0".join([*absent, b""]))

    def _matching(self, versions: dict[bytes, Version]) -> set[bytes]:
        """Return the paths whose files are these versions, as git's filters read them."""
        present = {p: each for p, each in versions.items() if _is_file(each) and self._file(p)}
        with private_index(self._root, None, {}) as index:
            index.update((_line(*each) for each in present.items()), "--index-info")
            return present.keys() - set(fields(index.git("ls-files", "-z", "--modified")))

    def _is_start_of(self, path: bytes, about: os.stat_result, version: Version | None) -> bool:
        if not (version and _is_file(version) and stat.S_ISREG(about.st_mode)):
            return False
        if not about.st_size:
            return True
        name = os.fsdecode(path)
        whole = git(self._root, "cat-file", "--filters", f"--path={name}", version[1].decode())
        return about.st_size <= len(whole) and whole.startswith((self._root / name).read_bytes())

    def _file(self, path: bytes) -> os.stat_result | None:
        """Return the status of the file or link there: None for a folder, or behind a link."""
        if any(each.is_symlink() for each in self._folders(path)):
            return None
        try:
            about = (self._root / os.fsdecode(path)).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return None if stat.S_ISDIR(about.st_mode) else about

    def _is_free(self, path: bytes) -> bool:
        blocked = (each.is_symlink() or each.is_file() for each in self._folders(path))
        return not os.path.lexists(self._root / os.fsdecode(path)) and not any(blocked)

    def _delete(self, path: bytes) -> None:
        file = self._root / os.fsdecode(path)
        if self._file(path):
            file.unlink()
        if any(each.is_symlink() for each in self._folders(path)):
            return
        with suppress(OSError):  # each stops at the first folder that has something in it
            if path not in self._old:
                for folder in self._folders(path):
                    folder.rmdir()
            elif file.is_dir():
                for inner, _, _ in os.walk(file, topdown=False):
                    Path(inner).rmdir()

    def _folders(self, path: bytes) -> list[Path]:
        return [self._root / each for each in Path(os.fsdecode(path)).parents[:-1]]


def _versions(root: Path, old: str, new: str) -> tuple[dict[bytes, Version], dict[bytes, Version]]:
    rows = fields(git(root, "diff-tree", "-r", "-z", "--no-renames", old, new))
    before, after = {}, {}
    for about, path in zip(rows[::2], rows[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = about[1:].split()
        if int(old_mode):
            before[path] = (old_mode, old_id)
        if int(new_mode):
            after[path] = (new_mode, new_id)
    return before, after


def _staged(root: Path) -> dict[bytes, Version]:
    """Return the index's versions. A path in conflict gets one that equals no other."""
    rows = (row.partition(b"\t") for row in fields(git(root, "ls-files", "-z", "--stage")))
    return {
        path: (about[:6], about[7:-2] if about.endswith(b" 0") else b"") for about, _, path in rows
    }


def _is_file(version: Version | None) -> bool:
    return version is not None and version[0] != SUBMODULE


def _line(path: bytes, version: Version) -> bytes:
    return b"%b %b\t%b" % (*version, path)
