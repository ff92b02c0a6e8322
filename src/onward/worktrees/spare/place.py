"""Where a task's spare checkout is kept, and removing it."""

from pathlib import Path

from onward.system.home import Home
from onward.worktrees.spare.mirror import remove

SPARE = "spare"


def spare_folder(home: Home, task_id: str) -> Path:
    """Return the folder that holds the checkout and what Onward remembers of it."""
    return home.task_dir(task_id).resolve() / SPARE


def remove_spare(home: Home, task_id: str) -> None:
    """Remove the spare checkout. It is moved first, so that nobody finds it half deleted."""
    folder = spare_folder(home, task_id)
    leaving = folder.with_suffix(".old")
    remove(leaving)
    if folder.exists():
        remove(folder.rename(leaving))
