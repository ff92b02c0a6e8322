"""`.worktreeinclude`: patterns, as in `.gitignore`, for ignored files that a worktree needs."""

import os
from collections import Counter
from functools import cache
from pathlib import Path

from onward.model.task import OWN_FOLDER
from onward.model.text import some
from onward.model.verdict import Finding
from onward.system.git import paths
from onward.system.index import Index
from onward.worktrees.ignored import is_rebuilt

INCLUDE_FILE = ".worktreeinclude"


def included_files(main: Path, limit: int) -> tuple[list[str], list[Finding]]:
    """Return the files that the main checkout's `.worktreeinclude` names and git ignores.

    Caches and installed packages are left out, and so is a folder with more than `limit` files.
    """
    if not (main / INCLUDE_FILE).is_file():
        return [], []
    named = paths(main, "ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    is_venv = cache(lambda folder: (main / folder / "pyvenv.cfg").exists())
    files = [
        name
        for name in named
        if not (is_rebuilt(name) or OWN_FOLDER in Path(name).parts)
        and not any(map(is_venv, Path(name).parents[:-1]))
        and (main / name).is_file()
    ]
    unignored = set(map(os.fsdecode, Index(main).untracked())).intersection(files)
    sizes = Counter(name.partition("/")[0] for name in files)
    large = {folder for folder, size in sizes.items() if size > limit}
    reasons = {"git does not ignore it": unignored, f"it has over {limit:,} files": large}
    findings = [
        Finding("not_copied", f"{INCLUDE_FILE} names {some(sorted(names))}, but {reason}.")
        for reason, names in reasons.items()
        if names
    ]
    return [n for n in files if n not in unignored and n.partition("/")[0] not in large], findings
