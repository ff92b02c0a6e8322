"""Telling the files that an agent changed in a turn from those that someone else changed."""

import math
import os
import re
from pathlib import Path

from onward.evidence.calls import Call
from onward.evidence.file_effects import only_looks
from onward.evidence.session_files import SLACK_SECONDS, changed_at

_COMMITS = re.compile(r"\bgit\b.* commit\b")
_READING_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "TodoWrite", "update_plan")


class Authorship:
    """Judges by the turn's calls and the files' times. In doubt, a change is the agent's."""

    def __init__(self, calls: list[Call], began: float) -> None:
        earlier = (call.start for call in calls if call.start.at < began)
        commits = (start.at for start in earlier if _COMMITS.search(start.command or ""))
        self.last_committed = max(commits, default=0)  # when, before this turn
        ran = [call for call in calls if not call.never_ran and _end(call, began) >= began]
        named = (path for call in ran for path in (*call.start.writes, *call.written()))
        self._written = {os.path.realpath(path) for path in named if "\0" not in path}
        self._spans = [
            (call.start.at - SLACK_SECONDS, _end(call, began) + SLACK_SECONDS)
            for call in ran
            if _may_write_anywhere(call)
        ]

    def has_named(self, path: Path) -> bool:
        """Return whether the agent wrote the file with a tool or a command that names it."""
        return os.path.realpath(path) in self._written

    def is_agents(self, path: Path) -> bool:
        if self.has_named(path):
            return True
        if not os.path.lexists(path):  # a deleted file has no time
            return bool(self._spans)
        return any(start <= changed_at(path) <= end for start, end in self._spans)


def _end(call: Call, began: float) -> float:
    """Return when the call ended. One that an earlier turn left without an end was interrupted."""
    if call.ended:
        return call.ended
    return math.inf if call.background or call.start.at >= began else call.start.at


def _may_write_anywhere(call: Call) -> bool:
    if call.start.command is None:
        return not (call.start.writes or call.start.tool in _READING_TOOLS)
    commands = call.commands
    return not commands or not all(
        only_looks(each) and all(path.startswith("/dev/") for path in each.writes)
        for each in commands
    )
