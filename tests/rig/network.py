"""A network namespace with only loopback, for tests in which an agent would call its vendor."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import sys

_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


class NoNamespaceError(Exception):
    """Raised with the reason why this machine cannot make a network namespace."""


@contextlib.contextmanager
def only_loopback():
    """Moves this thread into a new namespace, with the sockets and processes that it then makes."""
    if sys.platform != "linux":
        raise NoNamespaceError("only Linux has them")
    libc = ctypes.CDLL(None, use_errno=True)
    # Not through pathlib, from which /proc is hidden when the tests play a Mac.
    with open("/proc/thread-self/ns/net", "rb") as outside:  # noqa: PTH123
        if libc.unshare(_CLONE_NEWNET):
            raise NoNamespaceError(f"making one takes root ({os.strerror(ctypes.get_errno())})")
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            assert is_cut_off()
            yield
        finally:
            assert libc.setns(outside.fileno(), _CLONE_NEWNET) == 0


def is_cut_off():
    """Returns whether loopback is the only network interface that is up for this thread."""
    import psutil

    return [name for name, each in psutil.net_if_stats().items() if each.isup] == ["lo"]
