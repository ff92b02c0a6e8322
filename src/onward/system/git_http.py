"""Noticing that git waits for an HTTP server which does not answer.

Git has no time limit for connecting, and its limit on speed cannot tell a silent server from one
that is busy. Its trace of HTTP headers shows when it waits to connect, or for the answer to the GET
that opens every exchange. A second git, which has the same settings, then probes the server.
"""

import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from onward.system import processes, silence

_LOOK_SECONDS = 0.1
_EVENT = re.compile(rb"(?:Info: +|=> Send header: |<= Recv header: )(Trying|CONNECT|GET|POST|HTTP)")
WATCH_VARIABLES = {
    "GIT_TRACE_CURL": "",  # the file to trace to
    "GIT_TRACE_CURL_NO_DATA": "1",
    "GIT_TRACE_REDACT": "1",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": str(silence.STALL_SECONDS),
}


StartProbe = Callable[[], subprocess.Popen[bytes]]


class HttpWatch:
    def __init__(self, trace: Path, start_probe: StartProbe) -> None:
        self._trace, self._start_probe = trace, start_probe
        self.env = WATCH_VARIABLES | {"GIT_TRACE_CURL": str(trace)}
        self._patience, self._seen, self._since = silence.patience(), 0, time.monotonic()
        self._probe: subprocess.Popen[bytes] | None = None

    def communicate(
        self, process: subprocess.Popen[bytes], given: bytes | None
    ) -> tuple[bytes, bytes]:
        """Return git's output and errors, or raise TimeoutError if its server stays silent."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(given, _LOOK_SECONDS)
            given = None
            self._look()

    def _look(self) -> None:
        events, now = _EVENT.findall(self._trace.read_bytes()), time.monotonic()
        is_answered = self._probe is not None and self._probe.poll() is not None
        if len(events) != self._seen or is_answered or not _awaits_answer(events):
            self.end_probe()
            self._seen, self._since = len(events), now
        elif self._probe:
            if now - self._since > self._patience:
                silence.note_giving_up()
                raise TimeoutError
        elif now - self._since > (pause := silence.pause_before_probe(self._patience)):
            # The probe gets its whole share of the time, even if a busy machine starts it late.
            self._probe, self._since = self._start_probe(), time.monotonic() - pause

    def end_probe(self) -> None:
        probe, self._probe = self._probe, None
        if probe and probe.poll() is None:
            processes.end_family(processes.as_roots(probe.pid), grace=0)
            probe.wait()


@contextmanager
def watching_http(start_probe: StartProbe) -> Iterator[HttpWatch]:
    with tempfile.NamedTemporaryFile(prefix="onward-http-") as trace:
        watch = HttpWatch(Path(trace.name), start_probe)
        try:
            yield watch
        finally:
            watch.end_probe()


def _awaits_answer(events: list[bytes]) -> bool:
    is_in_tunnel = events[-2:] == [b"CONNECT", b"HTTP"]  # that answer was only a proxy's
    return is_in_tunnel or events[-1:] in ([b"Trying"], [b"CONNECT"], [b"GET"])
