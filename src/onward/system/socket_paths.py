"""Addresses for Unix sockets whose paths are too long to be one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

_LONGEST_ADDRESS = 103  # bytes, on macOS. Linux allows 107.
_DESCRIPTORS = Path("/proc/self/fd")
_SHARED_FOLDERS = ("/tmp", "/var/tmp")


def short_address(path: Path) -> AbstractContextManager[str]:
    """Return a context that gives an address for binding or connecting to the socket at `path`.

    The socket itself stays at `path`, so the rights to its folder still decide who may connect.
    """
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        return nullcontext(str(path))
    return _through_descriptor(path) if _DESCRIPTORS.exists() else _through_link(path)


@contextmanager
def _through_descriptor(path: Path) -> Iterator[str]:
    descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"{_DESCRIPTORS}/{descriptor}/{path.name}"
    finally:
        os.close(descriptor)


@contextmanager
def _through_link(path: Path) -> Iterator[str]:
    """Yield an address that leads through a short-lived link to the socket's folder.

    The link is in a new private folder with a random name, so no other user can plant or swap it.
    """
    writable = (each for each in _SHARED_FOLDERS if os.access(each, os.W_OK))
    with tempfile.TemporaryDirectory(prefix="onward-", dir=next(writable, None)) as private:
        link = Path(private, "to")
        link.symlink_to(path.parent.absolute())
        yield str(link / path.name)
