"""Reading files that may be anything, and writing files that are never half there."""

import os
import stat
from pathlib import Path


class UnfitFileError(ValueError):
    """The path is not a plain file, or is over the limit."""


def typed_path(path: str | Path, relative_to: str = "") -> Path:
    """Absolute, with `~` and links followed. Unlike Path's own methods, it never raises."""
    return Path(os.path.realpath(Path(relative_to, os.path.expanduser(path))))  # noqa: PTH111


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
    """The start and the end of a log of any size."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= limit:
            return file.read(limit).decode(errors="replace")
        head = file.read(limit // 4)
        file.seek(size - (limit - len(head)))
        gap = f"\n[… {size - limit:,} bytes left out …]\n".encode()
        return (head + gap + file.read(limit - len(head))).decode(errors="replace")


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
