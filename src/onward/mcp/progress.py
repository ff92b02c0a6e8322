"""Telling a client that its call is still being worked on."""

import time

from onward.mcp.tools import Call
from onward.model.history import Run
from onward.model.run import Event
from onward.model.text import one_line

_HEARTBEAT = 10


class Relay:
    """A run's events as progress, and a sign of life between them: clients give up on silence."""

    def __init__(self, call: Call) -> None:
        self._call, self._told_at = call, 0.0

    def __call__(self, run: Run, events: list[Event]) -> None:
        self._call.require_wanted()
        if events or time.monotonic() > self._told_at + _HEARTBEAT:
            self._told_at = time.monotonic()
            self._call.report(one_line(events[-1].text if events else run.state, 200))
