"""Running a check: a command that the user gave, and never one that only the agent named."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from onward.model.errors import OnwardError
from onward.model.text import one_line, without_colour
from onward.model.verdict import CheckResult
from onward.system import processes
from onward.system.files import read_ends
from onward.system.wakeups import Wakeups

OUTPUT_BYTES = 12_000


def run_check(
    command: str, folder: Path, env: Mapping[str, str], timeout: float, log: Path
) -> CheckResult:
    started = time.monotonic()
    log.parent.mkdir(parents=True, exist_ok=True)
    # A file, not a pipe, which a server left running by the check would hold open.
    with log.open("wb") as output:
        check = subprocess.Popen(
            [*_shell(), command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        exit_code = _wait(check, started + timeout)
    finally:
        if check.returncode is None:
            _end(check)
    text = without_colour(read_ends(log, OUTPUT_BYTES))
    return CheckResult(command, exit_code, round(time.monotonic() - started, 3), text, str(log))


def require_started(results: Iterable[CheckResult], advice: str) -> None:
    for check in results:
        if check.could_not_start:
            raise OnwardError(
                "check_cannot_start",
                f"The check `{check.command}` cannot start: {one_line(check.output, 300)}",
                f"Mend the command or PATH. {advice}",
            )


def _shell() -> list[str]:
    """With pipefail, or `pytest | tail` would pass whatever the tests do."""
    bash = shutil.which("bash") or shutil.which("bash", path=os.defpath)
    return [bash, "-o", "pipefail", "-c"] if bash else ["/bin/sh", "-c"]


def _wait(check: subprocess.Popen[bytes], deadline: float) -> int | None:
    with Wakeups() as wakeups:
        wakeups.on_exit(check.pid)
        while check.poll() is None and time.monotonic() < deadline:
            wakeups.wait(min(60, deadline - time.monotonic()))
    return check.returncode


def _end(check: subprocess.Popen[bytes]) -> None:
    processes.end_family(filter(None, [processes.identify(check.pid)]), grace=1)
    # Its orphans are still in its group, whose id is ours until the check is reaped.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(check.pid, signal.SIGKILL)
    check.wait()
