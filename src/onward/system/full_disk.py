"""Telling that a disk is full, where a program that failed for it does not say so."""

import errno
import os
from pathlib import Path

_NEARLY_NOTHING = 128 * 1024  # a failed write may leave a few blocks free
_WORDS = ("no space left on device", "disk quota exceeded", "disc quota exceeded", "enospc")


def is_full(folder: Path) -> bool:
    """Return whether the folder's disk has no room for more data, or for more files."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    blocks = disk.f_bavail if os.geteuid() else disk.f_bfree
    has_no_bytes = disk.f_blocks > 0 and blocks * disk.f_frsize < _NEARLY_NOTHING
    return has_no_bytes or (disk.f_files > 0 and disk.f_favail == 0)


def speaks_of_full_disk(output: str) -> bool:
    lowered = output.lower()
    return any(words in lowered for words in _WORDS)


def require_room(folder: Path) -> None:
    """Raise the error that a write would, if the folder's disk is full."""
    if is_full(folder):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
