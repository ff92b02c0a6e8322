"""Remembering the git ids of large files, so that each snapshot need not read them again."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from onward.system.files import signature, write_atomically
from onward.system.git import fields
from onward.system.git_rules import SETTLED_SECONDS
from onward.system.index import Index

_RECORD = "large-files"
_NAMED_AT_ONCE = 100  # on one command line


class _Known(msgspec.Struct, frozen=True):
    signature: str
    entry: bytes  # its mode and id, as `ls-files --stage` prints them


class LargeFiles:
    """The large files of one folder. An id is reused only while the file's signature is the same.

    The signature has the file's change time, which every write advances and no program can set.
    """

    def __init__(self, index: Index, store: Path, settings: str) -> None:
        """`settings` changes whenever the repository's own settings for filters may have."""
        self._index, self._settings, self._file = index, settings, store / _RECORD
        self._root = os.fsencode(index.root)

    def add(self, paths: list[bytes]) -> None:
        """Put the files into the index, and keep no copy of them."""
        if not paths:
            return
        record = self._read()
        known = record.get(self._root, {})
        signatures = {path: self._signature(path) for path in paths}
        kept = {p: each for p, each in known.items() if signatures.get(p) == each.signature}
        lines = (b"%s\t%s" % (each.entry, path) for path, each in kept.items())
        self._index.update(lines, "--add", "--replace", "--index-info")
        if new := {path: signatures[path] for path in paths if path not in kept}:
            if learned := dict(self._hash(new)):
                with suppress(OSError):  # the next snapshot then reads them again
                    record[self._root] = kept | learned
                    write_atomically(self._file, msgspec.msgpack.encode(record))

    def _hash(self, signatures: Mapping[bytes, str]) -> Iterator[tuple[bytes, _Known]]:
        """Have git read the files. Yield those whose next change is sure to show."""
        settled = [path for path in signatures if _settle(self._path(path))]
        self._index.update(signatures, "--add", "--remove", "--replace", "--info-only", "--stdin")
        for start in range(0, len(settled), _NAMED_AT_ONCE):
            names = map(os.fsdecode, settled[start : start + _NAMED_AT_ONCE])
            listed = self._index.git("--literal-pathspecs", "ls-files", "-z", "-s", "--", *names)
            for entry, _, path in (row.partition(b"\t") for row in fields(listed)):
                if signatures.get(path) == self._signature(path):  # or it changed as it was read
                    yield path, _Known(signatures[path], entry)

    def _signature(self, path: bytes) -> str:
        """Return a text that changes with the file, and with the attributes that filter it."""
        above = Path(os.fsdecode(path)).parents
        attributes = (self._index.root / folder / ".gitattributes" for folder in above)
        return " ".join((self._settings, *map(signature, (self._path(path), *attributes))))

    def _path(self, path: bytes) -> Path:
        return self._index.root / os.fsdecode(path)

    def _read(self) -> dict[bytes, dict[bytes, _Known]]:
        """Return the known files of each root, as a folder shares its store with its submodules."""
        with suppress(OSError, msgspec.DecodeError):
            stored = self._file.read_bytes()
            return msgspec.msgpack.decode(stored, type=dict[bytes, dict[bytes, _Known]])
        return {}


def _settle(file: Path) -> bool:
    """Return whether any later write to the file will give it another change time.

    It may not if the last write was a moment ago. Nor may a write through a memory map, until
    the earlier ones are on the disk, so this puts them there.
    """
    with suppress(OSError):
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
        try:
            if os.fstat(descriptor).st_ctime < time.time() - SETTLED_SECONDS:
                os.fsync(descriptor)
                return True
        finally:
            os.close(descriptor)
    return False
