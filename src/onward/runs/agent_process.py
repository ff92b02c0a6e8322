"""Starting and ending one process of an agent."""

import subprocess
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from onward.agents.protocol import Agent, Launch
from onward.model.run import ProcessId
from onward.system import processes

# Its files. They are not pipes, as the agent's daemons would keep a pipe open after it has gone.
PROMPT, STDOUT, STDERR = "prompt.md", "stdout.jsonl", "stderr.log"
# Seconds that an agent may linger after its final result, and after being asked to stop.
EXIT_GRACE = 5
_STOP_GRACE = 3
_SHELLS_SIGNAL_BASE = 128  # a launcher script exits with this plus the signal that killed its child


def start_agent(agent: Agent, launch: Launch, prompt: str, logs: Path) -> subprocess.Popen[bytes]:
    """Start the agent in a session of its own, with its prompt and its output in `logs`."""
    (logs / PROMPT).write_bytes(prompt.encode(errors="replace"))
    with (
        (logs / PROMPT).open("rb") as stdin,
        (logs / STDOUT).open("wb") as stdout,
        (logs / STDERR).open("wb") as stderr,
    ):
        return subprocess.Popen(
            agent.command(launch),
            cwd=launch.folder,
            env=launch.env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )


def end_agent(
    process: subprocess.Popen[bytes], spare: Callable[[], Collection[ProcessId]] = tuple
) -> None:
    """End a running agent and its descendants, except for those that `spare` then returns.

    The agent is signalled first and alone, so that it can save its session and its cost.
    """
    family = processes.family(processes.as_roots(process.pid))
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_STOP_GRACE)
    processes.end_family(family, grace=1, spare=spare())
    process.wait()


def has_died(exit_code: int, *, has_result: bool) -> bool:
    """Return whether an agent that exited by itself did so without finishing its step."""
    return not (has_result and 0 <= exit_code <= _SHELLS_SIGNAL_BASE)


def keep_try(logs: Path) -> None:
    """Move the prompt and output of a throttled try into a folder of their own."""
    kept = logs / f"try-{len(list(logs.glob('try-*'))) + 1}"
    kept.mkdir()
    for name in (PROMPT, STDOUT, STDERR):
        (logs / name).rename(kept / name)
