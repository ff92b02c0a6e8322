"""Telling work from silence."""

import time

from onward.model.options import Options
from onward.model.run import Doing, State


class Liveness:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._open: dict[str, Doing] = {}
        self.moved()

    def moved(self) -> None:
        self._moved_at = time.monotonic()
        self._silence = Doing("no sign of work", time.time())

    def opened(self, call_id: str, doing: Doing) -> None:
        self._open[call_id] = doing

    def closed(self, call_id: str) -> None:
        self._open.pop(call_id, None)

    def idle_seconds(self) -> float:
        """Return the seconds since the last sign of work, or 0 while a tool call is open."""
        return 0 if self._open else time.monotonic() - self._moved_at

    def state(self) -> tuple[State, Doing | None]:
        if self._open:
            return State.IN_TOOL, next(reversed(self._open.values()))
        if self.idle_seconds() >= self._options.stuck_after:
            return State.STUCK, self._silence
        if self.idle_seconds() >= self._options.quiet_after:
            return State.QUIET, self._silence
        return State.WORKING, None
