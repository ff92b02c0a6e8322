"""Bringing a folder to a given set of files, by writing only those that differ."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from onward.system.files import signature, write_atomically


class Source(NamedTuple):
    """Where one file comes from."""

    version: str  # it changes whenever the content does
    write: Callable[[Path], object]
    keeps_time: bool = False  # a build's output must not look newer than its sources


Sources = dict[str, Source]
EMPTY_FOLDER = Source("empty", Path.mkdir)


class _Record(msgspec.Struct):
    """What the folder holds. A path with no version was about to be written."""

    files: dict[bytes, tuple[str, str]] = {}  # each path's version, and its `signature`
    second: int = 0  # the latest time that was given to a file


class Mirror:
    """A folder of Onward's own. Killed at any point, `update` can be run again."""

    def __init__(self, root: Path, record: Path) -> None:
        self._root, self._file = root, record
        try:
            self._record = msgspec.msgpack.decode(record.read_bytes(), type=_Record)
        except (FileNotFoundError, msgspec.DecodeError):
            remove(root)
            self._record = _Record()
        root.mkdir(parents=True, exist_ok=True)

    def update(self, sources: Mapping[str, Source]) -> None:
        """Write the files that are missing or changed, and remove those that are not wanted now."""
        record, wanted = self._record, {os.fsencode(path): each for path, each in sources.items()}
        gone = [path for path in record.files if path not in wanted]
        stale = [path for path, each in wanted.items() if not self._is_current(path, each)]
        if not (gone or stale):
            return
        # Python and mypy take a file for unchanged if its size and its whole second are the same.
        now = max(time.time_ns(), (record.second + 1) * 10**9)
        record.second = now // 10**9
        record.files.update(dict.fromkeys(stale, ("", "")))
        self._save()
        self.discard(map(os.fsdecode, gone))
        for path in gone:
            del record.files[path]
        ready = {""}
        for path in sorted(stale):
            self._make_folder(os.fsdecode(path).rpartition("/")[0], ready)
            file = self._write(os.fsdecode(path), wanted[path], now)
            record.files[path] = wanted[path].version, signature(file)
        self._save()

    def discard(self, paths: Iterable[str]) -> None:
        """Remove files, and the folders that this leaves empty. Links are never followed."""
        for path in paths:
            file = self._root / path
            if file.parent.resolve() == file.parent:
                remove(file)
                self._prune(file.parent)

    def _prune(self, folder: Path) -> None:
        with suppress(OSError):
            # Python would import a folder that has only its cache left as an empty package.
            while folder != self._root and {e.name for e in folder.iterdir()} <= {"__pycache__"}:
                remove(folder)
                folder = folder.parent

    def _is_current(self, path: bytes, source: Source) -> bool:
        known = self._record.files.get(path)
        return known == (source.version, signature(self._root / os.fsdecode(path)))

    def _make_folder(self, path: str, ready: set[str]) -> None:
        """Make the path and those above it real folders. Those in `ready` are known to be."""
        if path not in ready:
            self._make_folder(path.rpartition("/")[0], ready)
            place = self._root / path
            if place.is_symlink() or not place.is_dir():
                remove(place)
                place.mkdir()
            ready.add(path)

    def _write(self, path: str, source: Source, now: int) -> Path:
        file = self._root / path
        remove(file)
        source.write(file)
        if file.exists() and not (source.keeps_time or file.is_symlink()):
            os.utime(file, ns=(now, now))
        return file

    def _save(self) -> None:
        write_atomically(self._file, msgspec.msgpack.encode(self._record))


def link_to(target: str | Path) -> Source:
    return Source(f"link {os.fsencode(target).hex()}", lambda file: file.symlink_to(target))


def copy_of(original: Path) -> Source:
    def write(file: Path) -> None:
        with suppress(FileNotFoundError):  # a server that is running there may have removed it
            shutil.copy2(original, file)

    return Source(signature(original), write, keeps_time=original.suffix != ".py")


def remove(path: Path) -> None:
    """Remove a file, a link or a folder, even one that a test has made read-only."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for folder, inside, _ in os.walk(path):
            for each in (Path(folder, name) for name in inside):
                if not each.is_symlink():
                    each.chmod(0o700)
        shutil.rmtree(path)
