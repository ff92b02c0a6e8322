"""Hides /proc from pathlib, and refuses a socket's path that a Mac would refuse.

psutil does not use pathlib, so it goes on working, as it does on a Mac.
"""

import os
import sys
from pathlib import Path

_LONGEST_ADDRESS = 103


def _hiding_proc(method):
    def hiding(path, *arguments, **options):
        if str(path).startswith("/proc/"):
            raise FileNotFoundError(2, "No such file or directory", str(path))
        return method(path, *arguments, **options)

    return hiding


def _check_address(event, arguments):
    if event in ("socket.bind", "socket.connect") and isinstance(address := arguments[1], str):
        if len(os.fsencode(address)) > _LONGEST_ADDRESS or address.startswith("/proc/"):
            raise OSError("AF_UNIX path too long")


_exists = Path.exists
Path.exists = lambda path, **how: not str(path).startswith("/proc/") and _exists(path, **how)
Path.open, Path.iterdir = _hiding_proc(Path.open), _hiding_proc(Path.iterdir)
sys.addaudithook(_check_address)
