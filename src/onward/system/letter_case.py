"""The real spelling of a path on a disk that ignores letter case, as a Mac's does."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path


def as_on_disk(path: Path) -> Path:
    """Return the absolute path with each existing name spelled as its folder lists it.

    Git and the agents report that spelling, so only it can be compared with their paths.
    """
    spelled = Path(path.anchor)
    for name in path.parts[1:]:
        spelled /= _listed_name(spelled, name) if _may_differ(spelled, name) else name
    return spelled


def _may_differ(folder: Path, name: str) -> bool:
    """Return whether the disk finds the name in another spelling too. Listing a folder is slow."""
    others = {name.swapcase(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))}
    return any(os.path.lexists(folder / other) for other in others - {name})


def _listed_name(folder: Path, name: str) -> str:
    with suppress(OSError):
        listed = os.listdir(folder)  # noqa: PTH208
        if name not in listed and os.path.lexists(folder / name):
            return next((each for each in listed if _folded(each) == _folded(name)), name)
    return name


def _folded(name: str) -> str:
    """Return the name without the differences that a Mac ignores: case, and how é is encoded."""
    return unicodedata.normalize("NFD", name).casefold()
