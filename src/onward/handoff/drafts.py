"""Drafts that have been shown and await approval.

They are kept in the temporary folder. An agent's sandbox can write there, though not to Onward's
state, and nothing there counts as uncommitted work or gets committed.
"""

import hashlib
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.system.files import write_atomically


class Shown(Struct, frozen=True):
    text: str
    transcript: str | None
    request: str  # a digest of what it was made from, by which a bare `--yes` finds it
    struck: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return short_digest(self.text)


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def keep(root: Path, shown: Shown) -> None:
    (folder := _folder(root)).mkdir(exist_ok=True)
    write_atomically(folder / f"{shown.id}.json", msgspec.json.encode(shown), 0o600)


def named(root: Path, draft_id: str) -> Shown:
    """Return the project's draft of that id, if its text is still the one that was shown."""
    problem = f"No draft {draft_id!r} awaits approval in {root}."
    if re.fullmatch(r"[0-9a-f]{12}", draft_id):
        with suppress(FileNotFoundError):
            data = (_folder(root) / f"{draft_id}.json").read_bytes()
            with suppress(ValueError, msgspec.DecodeError):
                if (shown := msgspec.json.decode(data, type=Shown)).id == draft_id:
                    return shown
            problem = f"The draft {draft_id} has been changed since it was shown."
    again = Remedy.onward("Make a new draft, with your notes, and show it", "handoff write")
    raise OnwardError(ErrorKind.BAD_DRAFT, problem, "Nothing was written.", again)


def waiting(root: Path) -> list[Shown]:
    """Return the project's intact drafts, the newest first."""
    found = []
    with suppress(OSError):
        for file in sorted(_folder(root).glob("*.json"), key=lambda each: -each.stat().st_mtime_ns):
            with suppress(OnwardError):
                found.append(named(root, file.stem))
    return found


def discard_all(root: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(_folder(root))


def _folder(root: Path) -> Path:
    ours = Path(tempfile.gettempdir(), f"onward-drafts-{os.getuid()}")
    ours.mkdir(mode=0o700, exist_ok=True)
    about = ours.lstat()
    if about.st_uid != os.getuid() or about.st_mode & 0o077 or ours.is_symlink():
        raise PermissionError(0, "The folder for drafts is not private", str(ours))
    if not (ignore := ours / ".gitignore").exists():  # TMPDIR may be inside a checkout
        write_atomically(ignore, b"*\n")
    return ours / short_digest(str(root))
