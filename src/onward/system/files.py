"""Reading files that may be anything, and writing files that are never half there."""

import errno
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from onward.system.bounded_log import marker, output_size
from onward.system.letter_case import as_on_disk
from onward.system.wsl import from_windows

BUFFER = 1 << 20  # for files of hundreds of megabytes
# The rest of a line that a cut went through. No rule would recognise half of a secret.
_CUT_LINE = re.compile(rb"\A[^\n]{0,1000}\n")
# A folder that may be written but not read, or a file system that syncs no folders.
_CANNOT_SYNC = (errno.EACCES, errno.EPERM, errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF)


class UnfitFileError(ValueError):
    """The path is not a plain file, or is over the limit."""


def typed_path(path: str | Path, relative_to: str = "") -> Path:
    """Return the absolute path that a person means, with `~` and links followed, in its real case.

    Unlike Path's own methods, it never raises.
    """
    whole = os.path.expanduser(from_windows(str(path)))  # noqa: PTH111
    return as_on_disk(Path(os.path.realpath(Path(relative_to, whole))))


def leads_through_link(path: Path) -> bool:
    """Return whether the absolute path is another once its links are followed."""
    return Path(os.path.realpath(path)) != path


def user_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def read_bounded(path: Path, limit: int) -> bytes:
    # O_NONBLOCK, or opening a named pipe would wait for a writer for ever.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        about = os.fstat(descriptor)
        if not stat.S_ISREG(about.st_mode):
            raise UnfitFileError("it is not a plain file")
        if about.st_size > limit:
            raise UnfitFileError(f"it is larger than {limit:,} bytes")
        return os.read(descriptor, limit)
    finally:
        os.close(descriptor)


def read_ends(path: Path, limit: int) -> str:
    """Return the start and the end of a log of any size."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= limit:
            return file.read(limit).decode(errors="replace")
        head = file.read(limit // 4)
        file.seek(size - (limit - len(head)))
        tail = _CUT_LINE.sub(b"", file.read(limit - len(head)))
        head = _CUT_LINE.sub(b"", head[::-1])[::-1]
        gap = marker(output_size(file.fileno()) - len(head) - len(tail))
        return (head + gap + tail).decode(errors="replace")


def sync_folder(folder: Path) -> None:
    """Write the folder's list of names to the disk, so that it survives a power failure."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


def rename_durably(source: Path, target: Path) -> None:
    """Rename a file or folder, replacing `target`, so that a power failure cannot undo it."""
    source.replace(target)
    for folder in dict.fromkeys((target.parent, source.parent)):
        sync_folder(folder)


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a file to write, which replaces `path` once it is whole and keeps its permissions."""
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with open(
            draft, "xb", BUFFER, opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        rename_durably(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def copy_atomically(source: Path, target: Path, mode: int = 0o666) -> None:
    import shutil

    with source.open("rb") as original, replacing(target, mode) as file:
        shutil.copyfileobj(original, file, BUFFER)


def digest(path: Path) -> str:
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def signature(path: Path) -> str:
    """Return a text that changes whenever the file does, except within one tick of its clock."""
    try:
        about = path.lstat()
    except OSError:
        return "missing"
    if stat.S_ISDIR(about.st_mode):
        return "folder"
    return f"{about.st_ino} {about.st_size} {about.st_mtime_ns} {about.st_ctime_ns}"


def unique_stamp() -> str:
    """Return a unique piece of a file name that sorts by time."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def total_size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)
