"""Running a user's command line, such as a check, with a log and a time limit."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO

from onward.model.text import without_colour
from onward.model.tokens import PLACEHOLDER, tokens_in, without_tokens
from onward.model.verdict import CheckResult
from onward.system import left_servers, processes
from onward.system.command_output import CommandOutput
from onward.system.files import read_ends
from onward.system.full_disk import require_room, speaks_of_full_disk
from onward.system.signals import handlers_deferred
from onward.system.started import mark_of, noted

OUTPUT_BYTES = 12_000


def run_command(
    command: str,
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    log: Path,
    *,
    shown_as: str = "",
    on_cut: Callable[[bytes], None] | None = None,
) -> CheckResult:
    """Run a command line. If it outlives Onward, reports call it `shown_as`, where one is given.

    `on_cut` is given, in order, whatever is cut from the middle of a log that grows too long.
    """
    started = time.monotonic()
    log.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        stack.callback(_hide_tokens, log, env)
        with handlers_deferred():  # or an interruption at this moment would leave it running
            output = stack.enter_context(CommandOutput(log, on_cut))
            process = _start(command, folder, {**env, **mark_of(log)}, output.writer)
            stack.callback(_end, process)
        with noted(process.pid, shown_as or command, log):
            exit_code = output.wait(process, started + timeout)
    left_servers.note(process.pid, shown_as or command, log)
    text = without_colour(read_ends(log, OUTPUT_BYTES))
    if exit_code != 0 and speaks_of_full_disk(text):  # then the failure may not be the work's
        for place in (log.parent, folder, Path(env.get("TMPDIR") or "/tmp")):
            require_room(place)
    text = without_tokens(text, env)
    return CheckResult(command, exit_code, round(time.monotonic() - started, 3), text, str(log))


def _hide_tokens(log: Path, env: Mapping[str, str]) -> None:
    """Overwrite each token in the log. Its size stays, as a server may still be writing to it."""
    if not (tokens := [os.fsencode(each) for each in tokens_in(env)]):
        return
    with contextlib.suppress(FileNotFoundError), log.open("r+b") as file:
        for found in re.finditer(b"|".join(map(re.escape, tokens)), file.read()):
            size = len(found[0])
            file.seek(found.start())
            file.write(PLACEHOLDER.encode().ljust(size)[:size])


def _start(
    command: str, folder: Path, env: Mapping[str, str], output: IO[bytes]
) -> subprocess.Popen[bytes]:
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


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is not None:
        return
    processes.end_family(processes.as_roots(process.pid), grace=1)
    # Its orphans are still in its group, whose id is ours until the command is reaped.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
