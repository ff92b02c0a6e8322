"""How long to wait for a server that says nothing, whether git or Onward itself is asking it."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

TIMEOUT_VARIABLE = "ONWARD_REMOTE_TIMEOUT"
ADVICE = f"If the server is only slow, set {TIMEOUT_VARIABLE} to the seconds that it needs."
_USUAL_SECONDS, _MOST_SECONDS = 5, 86400
# Having given up once, a command may ask again, to undo a step or to get what else it can. Those
# requests share a little more time, so that their waits do not add up.
_SHARED_SECONDS, _LEAST_SECONDS, _REMEMBERED_SECONDS = 1.5, 0.2, 4

_gave_up_at = -math.inf


def patience() -> float:
    """Return the seconds of silence after which a request that starts now is given up."""
    since = time.monotonic() - _gave_up_at
    if since < _REMEMBERED_SECONDS:
        return max((_SHARED_SECONDS - since) / 2, _LEAST_SECONDS)
    with suppress(ValueError):
        if (chosen := float(os.environ.get(TIMEOUT_VARIABLE, ""))) > 0:
            return min(chosen, _MOST_SECONDS)
    return _USUAL_SECONDS


@contextmanager
def giving_up_on(timeout: type[Exception]) -> Iterator[None]:
    """Record a silent server if the block raises `timeout`, and let that error go on."""
    try:
        yield
    except timeout:
        note_giving_up()
        raise


def note_giving_up() -> None:
    """Record that a server stayed silent, which shortens the waits of the next few seconds."""
    global _gave_up_at
    if time.monotonic() - _gave_up_at >= _REMEMBERED_SECONDS:
        _gave_up_at = time.monotonic()
