"""Following the session's transcript during a step, to mark the tree around its tests."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from onward.agents.protocol import Agent
from onward.evidence.examiner import Examiner
from onward.evidence.tree_marks import Phase, is_worth_marking
from onward.model.activity import CallEnded
from onward.system.wakeups import Wakeups

_STARTING_SECONDS = 5


class TranscriptWatcher:
    """Marks the tree where no hook does: around all of Codex's tests, and background commands."""

    def __init__(self, examiner: Examiner, agent: Agent, wakeups: Wakeups) -> None:
        self._agent = agent
        self._examiner, self._wakeups = examiner, wakeups
        self._bytes_read: int | None = None
        self._worth_marking: set[str] = set()
        self._began = time.monotonic()
        if log := examiner.call_log():
            log.catch_up()  # marks are for what happens now, not for earlier steps

    @property
    def expects_a_file(self) -> bool:
        """True while a new transcript file may appear. Nothing wakes us for that, so we poll."""
        if self._bytes_read is None:
            return time.monotonic() - self._began < _STARTING_SECONDS
        log = self._examiner.call_log()
        return log is not None and log.reader.is_busy

    def look(self, agent_pid: int | None) -> bool:
        """Read what the transcript has gained, take any marks, and return whether it has grown.

        `agent_pid` is None once the agent has gone.
        """
        log = self._examiner.call_log()
        if log is None:
            return False
        wanted: dict[str, Phase] = {}
        for activity, call, _ in log.update():
            if call and activity is call.start and is_worth_marking(call.start.command or ""):
                self._worth_marking.add(call.start.id)
                wanted[call.start.id] = "during"
            elif isinstance(activity, CallEnded) and activity.id in self._worth_marking:
                wanted[activity.id] = "after"
        self._mark(wanted, agent_pid)
        self._wakeups.on_change(*log.reader.paths)
        grown, self._bytes_read = log.reader.bytes_read != self._bytes_read, log.reader.bytes_read
        return grown

    def _mark(self, wanted: dict[str, Phase], agent_pid: int | None) -> None:
        marks, hooked = self._examiner.marks, self._agent.has_hooks
        for call, phase in wanted.items():
            if not (hooked if phase == "during" else marks.find(call, phase)):
                with _paused(agent_pid):
                    marks.take(self._examiner.workspace.trees, call, phase)


@contextmanager
def _paused(agent_pid: int | None) -> Iterator[None]:
    """Pause the agent, so that its next edit does not get into the snapshot.

    The commands that it has started keep running.
    """

    def send(number: signal.Signals) -> None:
        if agent_pid:  # our own child, not yet reaped, and the leader of its group
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(agent_pid, number)

    try:
        send(signal.SIGSTOP)
        yield
    finally:
        send(signal.SIGCONT)
