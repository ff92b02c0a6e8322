"""Makes Linux as much like a Mac as it can be. LIKE_A_MAC=1 does so for a whole run of pytest.

The kernel then refuses inotify, pidfds and subreapers to pytest and all that it starts.
startup/sitecustomize.py hides /proc and lowers the limit on a socket's path. Temporary folders are
as long as a Mac's. Onward itself is told nothing.
"""

import ctypes
import errno
import os
import platform
import runpy
import struct
import subprocess
from pathlib import Path

WANTED = bool(os.environ.get("LIKE_A_MAC"))
STARTUP = Path(__file__).with_name("startup")
VARIABLES = {"PYTHONPATH": str(STARTUP)} if WANTED else {}
TEMPORARY = "private/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T" if WANTED else "tmp"

# The numbers of the system calls inotify_init1, pidfd_open and prctl.
_CALLS = {"x86_64": (294, 434, 157), "aarch64": (26, 434, 167)}
_SET_SECCOMP, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS, _FILTER_MODE = 22, 36, 38, 2
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_CALL_NUMBER, _FIRST_ARGUMENT = 0, 16
_ALLOW, _REFUSE = 0x7FFF0000, 0x50000 | errno.ENOSYS


def turn_linux_off():
    """Takes Linux's own features from this process and its descendants, for good."""
    if platform.system() == "Linux":
        _refuse_calls(*_CALLS[platform.machine()])
        runpy.run_path(str(STARTUP / "sitecustomize.py"))


def _refuse_calls(inotify_init1, pidfd_open, prctl):
    steps = [  # Each has an operation, the steps to skip if true and if false, and a value.
        (_LOAD, 0, 0, _CALL_NUMBER),
        (_JUMP_IF_EQUAL, 4, 0, inotify_init1),
        (_JUMP_IF_EQUAL, 3, 0, pidfd_open),
        (_JUMP_IF_EQUAL, 0, 3, prctl),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_JUMP_IF_EQUAL, 0, 1, _SET_CHILD_SUBREAPER),
        (_RETURN, 0, 0, _REFUSE),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    assert libc.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    assert libc.prctl(_SET_SECCOMP, _FILTER_MODE, program, 0, 0) == 0


def ignoring_case(folder):
    """Returns the variables with which programs find files in any letter case. It needs cc."""
    source, library = Path(__file__).with_name("ignore_case.c"), folder / "ignore_case.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-w", "-o", library, source, "-ldl"], check=True)
    return {"LD_PRELOAD": str(library)}
