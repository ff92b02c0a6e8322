"""How long to wait for a server that says nothing, whether git or Onward itself is asking it."""

import math
import os
import time
from contextlib import suppress

TIMEOUT_VARIABLE = "ONWARD_REMOTE_TIMEOUT"
ADVICE = f"Check the server and the network. To wait longer, set {TIMEOUT_VARIABLE} in seconds."
STALL_SECONDS = 300  # for one request that moves no byte, while its server answers others
_USUAL_SECONDS, _MOST_SECONDS = 5, 86400
# Having given up once, a command may ask again, to undo a step or to get what else it can. Those
# requests share a little more time, so that their waits do not add up.
_SHARED_SECONDS, _LEAST_SECONDS, _REMEMBERED_SECONDS = 1.5, 0.2, 4

_gave_up_at = -math.inf


def patience() -> float:
    """Return the seconds after which a server that answers no request or probe counts as silent."""
    since = time.monotonic() - _gave_up_at
    if since < _REMEMBERED_SECONDS:
        return max((_SHARED_SECONDS - since) / 2, _LEAST_SECONDS)
    with suppress(ValueError):
        if (chosen := float(os.environ.get(TIMEOUT_VARIABLE, ""))) > 0:
            return min(chosen, _MOST_SECONDS)
    return _USUAL_SECONDS


def pause_before_probe(patience: float) -> float:
    """Return the seconds that a request may wait before its server is probed, or probed again."""
    return min(patience, _USUAL_SECONDS) / 6


def note_giving_up() -> None:
    """Record that a server stayed silent, which shortens the waits of the next few seconds."""
    global _gave_up_at
    if time.monotonic() - _gave_up_at >= _REMEMBERED_SECONDS:
        _gave_up_at = time.monotonic()
