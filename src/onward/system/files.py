"""Reading files that may be anything, and writing files that are never half there."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path


class UnfitFileError(ValueError):
    """The path is not a plain file, or is over the limit."""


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


class Tail:
    """Reads the whole lines that a file has gained since the last call."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self.offset = offset

    def lines(self, *, to_the_end: bool = False) -> Iterator[bytes]:
        """A last line with no newline waits for its rest, unless the writer has finished."""
        try:
            file = self.path.open("rb", buffering=1 << 18)
        except FileNotFoundError:
            return
        with file:
            file.seek(self.offset)
            for line in file:
                if not (to_the_end or line.endswith(b"\n")):
                    return
                self.offset += len(line)
                yield line
