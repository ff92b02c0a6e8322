"""Private folders for work in progress, which may hold a parcel in clear."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onward.system import locks
from onward.system.home import Home


@contextmanager
def scratch_folder(home: Home) -> Iterator[Path]:
    """Yield a private folder, and remove it afterwards.

    Folders that a killed command has left are removed first.
    """
    parent = home.state / "scratch"
    with locks.locked(parent / "lock"):
        for old in filter(Path.is_dir, parent.iterdir()):
            if not locks.is_locked(old / "lock"):
                shutil.rmtree(old, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=parent))
        lock = locks.acquire(folder / "lock")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        if lock is not None:
            os.close(lock)
