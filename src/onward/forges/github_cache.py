"""GitHub's earlier answers, kept on disk so that asking again with their ETags costs no quota."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from onward.system.files import write_atomically

Entry = TypeVar("Entry")

_DAY = 86400
_KEPT_SECONDS = 30 * _DAY  # after an entry was last used


class Cache:
    """Entries for one token. It is only a cache, so a file that cannot be used is ignored."""

    def __init__(self, folder: Path, owner: str) -> None:
        self._folder, self._owner = folder, owner
        with suppress(OSError):
            folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._prune()

    def read(self, key: str, kind: type[Entry]) -> Entry | None:
        with suppress(OSError, ValueError):
            file = self._file(key)
            entry = msgspec.msgpack.decode(file.read_bytes(), type=kind)
            file.touch()
            return entry
        return None

    def write(self, key: str, entry: object) -> None:
        with suppress(OSError):
            write_atomically(self._file(key), msgspec.msgpack.encode(entry), 0o600)

    def forget(self, key: str) -> None:
        with suppress(OSError):
            self._file(key).unlink()

    def _file(self, key: str) -> Path:
        return self._folder / hashlib.sha256(f"{self._owner} {key}".encode()).hexdigest()[:32]

    def _prune(self) -> None:
        """Delete the entries that nobody uses any more, at most once a day."""
        mark, now = self._folder / "pruned", time.time()
        if mark.exists() and now - mark.stat().st_mtime < _DAY:
            return
        mark.touch()
        for file in self._folder.iterdir():
            if now - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()


def is_within(seconds: float, moment: float) -> bool:
    return 0 <= time.time() - moment < seconds
