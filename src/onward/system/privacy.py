"""Keeping a copy of a file or folder as private as its original."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

# For the group and for others: all their rights, and the right to pass through a folder.
_CLASSES = ((stat.S_IRWXG, stat.S_IXGRP), (stat.S_IRWXO, stat.S_IXOTH))


def match_privacy(copy: Path, original: Path) -> None:
    """Take from the copy the rights that the group and others do not have to the original."""
    if not copy.is_symlink():
        mode = stat.S_IMODE(copy.stat().st_mode)
        if withheld := mode & _withheld(copy, original.resolve()):
            with suppress(PermissionError):  # a mounted Windows drive has no modes
                copy.chmod(mode & ~withheld)


def copy_privately(original: Path, copy: Path) -> None:
    """Copy a file with its mode and times. Nobody else can read it until that is done."""
    with original.open("rb") as source, open(copy, "wb", opener=_for_the_owner) as target:
        shutil.copyfileobj(source, target)
    about = original.stat()
    os.utime(copy, ns=(about.st_atime_ns, about.st_mtime_ns))
    with suppress(PermissionError):
        copy.chmod(stat.S_IMODE(about.st_mode) & ~_withheld(copy, original.resolve()))


def _for_the_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _withheld(copy: Path, original: Path) -> int:
    """Return the permission bits that the copy must not have.

    A folder above the original may shut people out too. That counts unless one above the copy does.
    """
    about = original.stat()
    withheld = ~about.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    withheld |= _shut_out_above(original, copy) & ~_shut_out_above(copy, original)
    if about.st_gid != copy.stat().st_gid:  # the copy's group are among the original's others
        withheld |= (withheld & stat.S_IRWXO) << 3
    return withheld


def _shut_out_above(path: Path, other: Path) -> int:
    """Return the bits of those who cannot pass the folders above `path` that `other` is not in."""
    modes = [folder.stat().st_mode for folder in path.parents if folder not in other.parents]
    return sum(rights for rights, passing in _CLASSES if not all(m & passing for m in modes))
