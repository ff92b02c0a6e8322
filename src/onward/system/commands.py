"""Running a user's command line, such as a check, with a log and a time limit."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from onward.model.text import without_colour
from onward.model.verdict import CheckResult
from onward.system import processes
from onward.system.files import read_ends
from onward.system.signals import handlers_deferred
from onward.system.started import noted
from onward.system.wakeups import Wakeups

OUTPUT_BYTES = 12_000


def run_command(
    command: str,
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    log: Path,
    *,
    shown_as: str = "",
) -> CheckResult:
    """Run a command line. If it outlives Onward, reports call it `shown_as`, where one is given."""
    started = time.monotonic()
    log.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        with handlers_deferred():  # or an interruption at this moment would leave it running
            process = _start(command, folder, env, log)
            stack.callback(_end, process)
        with noted(process.pid, shown_as or command, log):
            exit_code = _wait(process, started + timeout)
    text = without_colour(read_ends(log, OUTPUT_BYTES))
    return CheckResult(command, exit_code, round(time.monotonic() - started, 3), text, str(log))


def _start(
    command: str, folder: Path, env: Mapping[str, str], log: Path
) -> subprocess.Popen[bytes]:
    # A file, not a pipe, which a server left running by the command would hold open.
    with log.open("wb") as output:
        return subprocess.Popen(
            [*_shell(), command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


def _shell() -> list[str]:
    """Return the shell that runs a command line: bash with pipefail, if there is a bash.

    Without pipefail, `pytest | tail` would pass whatever the tests do.
    """
    bash = shutil.which("bash") or shutil.which("bash", path=os.defpath)
    return [bash, "-o", "pipefail", "-c"] if bash else ["/bin/sh", "-c"]


def _wait(process: subprocess.Popen[bytes], deadline: float) -> int | None:
    with Wakeups() as wakeups:
        wakeups.on_exit(process.pid)
        while process.poll() is None and time.monotonic() < deadline:
            wakeups.wait(min(60, deadline - time.monotonic()))
    return process.returncode


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is not None:
        return
    processes.end_family(processes.as_roots(process.pid), grace=1)
    # Its orphans are still in its group, whose id is ours until the command is reaped.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
