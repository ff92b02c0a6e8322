"""How often a pull request is read, and which failures are worth waiting out."""

import re
import time

from onward.model.errors import ErrorKind, Problem

_FIRST_PAUSE, _LONGEST_PAUSE, _GROWTH = 0.2, 60, 1.3
_LONGEST_OUTAGE = 86400
_PASSING = (ErrorKind.FORGE_UNREACHABLE, ErrorKind.RATE_LIMITED, ErrorKind.TASK_BUSY)
_REMOTE_IS_DOWN = re.compile(
    r"(?:error:|HTTP) (?:5\d\d|429)|could not resolve|(?:failed|unable) to connect|timed out"
    r"|connection (?:refused|reset|closed)|empty reply|hung up unexpectedly|fetch first",
    re.IGNORECASE,
)


class Pace:
    """Pauses that start short, and grow for as long as nothing happens."""

    def __init__(self) -> None:
        self._seconds = _FIRST_PAUSE
        self._failing_since: float | None = None

    def pause(self) -> None:
        time.sleep(self._seconds)
        self._seconds = min(self._seconds * _GROWTH, _LONGEST_PAUSE)

    def hurry(self) -> None:
        self._seconds = _FIRST_PAUSE

    def note_success(self) -> None:
        self._failing_since = None

    def may_wait_out(self, problem: Problem) -> bool:
        """Return whether the problem may pass by itself, and has not lasted for a day."""
        self._failing_since = self._failing_since or time.monotonic()
        return is_passing(problem) and time.monotonic() < self._failing_since + _LONGEST_OUTAGE


def is_passing(problem: Problem) -> bool:
    if problem.kind == ErrorKind.PUSH_FAILED:
        return bool(_REMOTE_IS_DOWN.search(problem.message))
    if problem.kind == ErrorKind.FORGE_REFUSED:
        return any(remedy.is_retry for remedy in problem.remedies)
    return problem.kind in _PASSING
