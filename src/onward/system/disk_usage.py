"""Measuring files and folders that others may be changing meanwhile."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def bytes_in(path: Path) -> int:
    """Return the size of a file, or of all the files in a folder. Links are not followed."""
    total, pending = 0, [str(path)]
    while pending:
        with suppress(OSError):
            about = os.lstat(name := pending.pop())
            if stat.S_ISDIR(about.st_mode):
                with os.scandir(name) as entries:
                    pending += (entry.path for entry in entries)
            else:
                total += about.st_size
    return total


def entries_in(folder: Path) -> list[Path]:
    """Return what is in a folder, by name. One that is missing has nothing."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(folder.iterdir())
    return []
