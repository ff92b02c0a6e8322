"""Giving a worktree the files that git does not, such as `.env`."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from onward.model.errors import ErrorKind, OnwardError
from onward.model.task import Task
from onward.model.text import some
from onward.model.verdict import Finding
from onward.model.worktree import Worktree
from onward.system.files import digest, leads_through_link
from onward.system.index import Index
from onward.system.privacy import copy_privately, match_privacy
from onward.worktrees.included import included_files

MAX_FILES = 2000


def vet_patterns(task: Task) -> None:
    for pattern in task.options.copy:
        path = PurePosixPath(os.path.normpath(Path(task.settings_dir, pattern)))
        if not path.parts or path.parts[0] in ("/", "..", ".git") or pattern.startswith("~"):
            message = f"`copy` names {pattern!r}, which is not a file inside the project."
            raise OnwardError(
                ErrorKind.BAD_SETTINGS, message, "Name paths from the settings file's folder."
            )


def files_to_copy(task: Task, worktree: Worktree) -> tuple[dict[str, str], list[Finding]]:
    """Return the main checkout's files that are to be copied and the worktree lacks, with digests.

    They are those that `copy` or `.worktreeinclude` names.
    The caller records them before they are copied, so that a copy is never taken for work.
    """
    main, root = Path(worktree.main), Path(worktree.path)
    named, findings = included_files(main, MAX_FILES)
    for pattern in task.options.copy:
        names = _matches(main, os.path.normpath(Path(task.settings_dir, pattern)), root)
        if not names:
            message = f"`copy` names {pattern}, and {main} has no such file."
            findings.append(Finding("not_copied", message))
        named += names
    free = (n for n in named if not os.path.lexists(root / n) and not leads_through_link(root / n))
    return {name: digest(main / name) for name in free}, findings


def copy_files(worktree: Worktree, names: Iterable[str]) -> Iterator[Finding]:
    """Copy files from the main checkout, and warn of any copy that git does not ignore."""
    main, root = Path(worktree.main), Path(worktree.path)
    for name in names:
        for folder in reversed(Path(name).parents[:-1]):
            (root / folder).mkdir(exist_ok=True)
            match_privacy(root / folder, main / folder)
        copy_privately(main / name, root / name)
    untracked = Index(root).untracked() if worktree.copied else set()
    if seen := [name for name in worktree.copied if os.fsencode(name) in untracked]:
        message = f"Git does not ignore {some(seen)}. `land` leaves it out, but an agent may not."
        yield Finding("copy_not_ignored", message)


def _matches(main: Path, pattern: str, worktree: Path) -> list[str]:
    names: list[str] = []
    everything = (
        name
        for each in dict.fromkeys((glob.escape(pattern), pattern))
        for form in (each, f"{each}/**")
        for name in glob.iglob(form, root_dir=main, recursive=True, include_hidden=True)  # noqa: PTH207
    )
    for name in everything:
        path = main / name
        if path.is_file() and ".git" not in path.parts and not path.is_relative_to(worktree):
            names.append(name)
        if len(names) > MAX_FILES:
            message = f"`copy` names more than {MAX_FILES:,} files with {pattern!r}."
            raise OnwardError(
                ErrorKind.BAD_SETTINGS, message, "Have a `setup` command install or copy them."
            )
    return list(dict.fromkeys(names))
