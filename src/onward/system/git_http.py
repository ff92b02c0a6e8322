"""Noticing that git waits for an HTTP server which does not answer.

Git has no time limit for connecting, and its limit on speed cannot tell a silent server from one
that is busy with a large push. Its trace of HTTP headers can. Every exchange opens with a GET,
which a healthy server answers at once, so only connecting and GETs are timed strictly.
"""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from onward.system import silence

_LOOK_SECONDS = 0.1
_STALL_SECONDS = 300  # for a transfer that has begun, and then moves no byte
_EVENT = re.compile(rb"(?:Info: +|=> Send header: |<= Recv header: )(Trying|CONNECT|GET|POST|HTTP)")
WATCH_VARIABLES = {
    "GIT_TRACE_CURL": "",  # the file to trace to
    "GIT_TRACE_CURL_NO_DATA": "1",
    "GIT_TRACE_REDACT": "1",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": str(_STALL_SECONDS),
}


class HttpWatch:
    def __init__(self, trace: Path) -> None:
        self._trace = trace
        self.env = WATCH_VARIABLES | {"GIT_TRACE_CURL": str(trace)}

    def communicate(
        self, process: subprocess.Popen[bytes], given: bytes | None
    ) -> tuple[bytes, bytes]:
        """Return git's output and errors, or raise TimeoutError if its server stays silent."""
        patience, seen, since = silence.patience(), 0, time.monotonic()
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(given, _LOOK_SECONDS)
            given, events = None, _EVENT.findall(self._trace.read_bytes())
            if len(events) != seen:
                seen, since = len(events), time.monotonic()
            elif _awaits_answer(events) and time.monotonic() - since > patience:
                silence.note_giving_up()
                raise TimeoutError


@contextmanager
def watching_http() -> Iterator[HttpWatch]:
    with tempfile.NamedTemporaryFile(prefix="onward-http-") as trace:
        yield HttpWatch(Path(trace.name))


def _awaits_answer(events: list[bytes]) -> bool:
    is_in_tunnel = events[-2:] == [b"CONNECT", b"HTTP"]  # that answer was only a proxy's
    return is_in_tunnel or events[-1:] in ([b"Trying"], [b"CONNECT"], [b"GET"])
