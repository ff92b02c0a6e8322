"""Where handoffs are kept, and replacing one without losing it."""

import shutil
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.task import HANDOFF_FILE, OWN_FOLDER
from onward.system import locks
from onward.system.files import typed_path, unique_stamp, write_atomically


def shared_file(root: Path) -> Path:
    return root / "docs" / HANDOFF_FILE


def newest_handoff(folder: Path, root: Path, others: list[Path]) -> Path | None:
    """Return the newest of the shared handoff and the tasks' handoffs.

    If there are none, a HANDOFF.md at the top of the folder or the project counts.
    """
    places = dict.fromkeys((folder, root))
    found = [path for place in places for path in (place / OWN_FOLDER).glob(f"*/{HANDOFF_FILE}")]
    found += [*map(shared_file, places), *others]
    for candidates in (found, [place / HANDOFF_FILE for place in places]):
        if files := list(filter(Path.is_file, candidates)):
            return max(files, key=lambda path: path.stat().st_mtime_ns)
    return None


def ignore_own_folder(folder: Path) -> None:
    ignore = folder / OWN_FOLDER / ".gitignore"
    if not ignore.exists():
        write_atomically(ignore, b"*\n")


def save_shared(root: Path, text: str) -> Path | None:
    """Write the shared handoff, and return where the version that it replaced is kept.

    That is in the checkout, as an agent's sandbox may not write to Onward's state.
    """
    file, kept = shared_file(root), root / OWN_FOLDER / ".replaced"
    for path in (file, kept):
        if not typed_path(path).is_relative_to(root):
            message = f"{path} leads through a link to outside the project."
            raise OnwardError(
                ErrorKind.HANDOFF_DIR, message, "Replace the link with a plain folder."
            )
    file = typed_path(file)
    with locks.locked(kept / "lock"):  # so that of two writers, the second keeps the first's
        ignore_own_folder(root)
        copy = kept / f"HANDOFF-{unique_stamp()}.md" if file.exists() else None
        if copy:
            shutil.copy2(file, copy)
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, text.encode())
    return copy
