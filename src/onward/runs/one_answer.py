"""Asking an agent one question, in a new session that the task does not keep."""

import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.agents import AGENTS
from onward.agents.protocol import Launch, StepResult
from onward.model.activity import Tokens
from onward.model.options import AgentName
from onward.model.text import duration
from onward.runs.agent_process import (
    EXIT_GRACE,
    STDERR,
    STDOUT,
    end_agent,
    has_died,
    keep_try,
    start_agent,
)
from onward.runs.throttles import PAUSES
from onward.sessions.reader import SessionReader
from onward.system import processes
from onward.system.files import read_ends
from onward.system.json_lines import Tail
from onward.system.started import noted, session_members
from onward.system.wakeups import Wakeups

_RETRIES = 4


class OneAnswer:
    """One process of an agent. What it spent can be read even if it was interrupted."""

    def __init__(self, agent: AgentName, logs: Path) -> None:
        self._name, self._agent, self._logs = agent, AGENTS[agent], logs
        self._stream = self._agent.stream()
        self._stdout, self._stderr = Tail(logs / STDOUT), logs / STDERR

    @property
    def session(self) -> str | None:
        return self._stream.session

    def ask(self, launch: Launch, prompt: str, patience: float) -> StepResult:
        """Return the agent's answer. It is ended once it has been silent for `patience` seconds.

        A throttle is tried again a few times, in the same session, so that all its cost is counted.
        """
        result = self._try(launch, prompt, patience)
        for pause in PAUSES[:_RETRIES]:
            if not result.throttled:
                break
            time.sleep(pause)
            keep_try(self._logs)
            launch = replace(launch, resume=self.session)
            self._stream, self._stdout = self._agent.stream(), Tail(self._stdout.path)
            self._stream.session = launch.resume
            result = self._try(launch, prompt, patience)
        return result

    def _try(self, launch: Launch, prompt: str, patience: float) -> StepResult:
        process = start_agent(self._agent, launch, prompt, self._logs)
        try:
            with noted(process.pid, self._agent.program, self._stderr):
                exit_code = self._wait(process, patience)
        finally:
            if process.poll() is None:
                end_agent(process)
            self._read(to_the_end=True)
            if has_died(process.returncode, has_result=self._stream.result is not None):
                processes.end_family(session_members(process.pid), grace=1)
        result = self._stream.result
        if result and (result.error or not exit_code):
            return result
        if exit_code is None:
            return StepResult(error=f"it was silent for {duration(patience)}, and was ended")
        return StepResult(error=read_ends(self._stderr, 1500).strip() or f"it exited {exit_code}")

    def spent(self, env: Mapping[str, str]) -> tuple[float | None, Tokens]:
        """Return the session's cost, if the agent reports one, and its tokens."""
        cost = self._stream.result.cost_usd if self._stream.result else None
        found = self._agent.find_transcripts(self.session, env) if self.session else []
        with suppress(OSError):
            for path in found[:1]:
                reader = SessionReader(self._name, path)
                for _ in reader.read(to_the_end=True):
                    pass
                return (reader.main.cost_usd or None) if cost is None else cost, reader.tokens
        return cost, Tokens()

    def _wait(self, process: subprocess.Popen[bytes], patience: float) -> int | None:
        """Return the exit code, or None if the agent fell silent without exiting."""
        heard_at = time.monotonic()
        with Wakeups() as wakeups:
            wakeups.on_change(self._stdout.path)
            wakeups.on_exit(process.pid)
            while process.poll() is None:
                heard_at = time.monotonic() if self._read() else heard_at
                if time.monotonic() - heard_at >= (EXIT_GRACE if self._stream.result else patience):
                    break
                wakeups.wait(0.5)
        return process.returncode

    def _read(self, *, to_the_end: bool = False) -> bool:
        """Read the agent's new output, and return whether there was any."""
        lines = list(self._stdout.lines(to_the_end=to_the_end))
        for line in lines:
            list(self._stream.read(line))
        return bool(lines)
