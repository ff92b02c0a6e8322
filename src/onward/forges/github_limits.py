"""Obeying GitHub's rate limits. All of a user's processes share what one of them has learned."""

import math
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path

from httpx2 import Response

from onward.forges.api import ForgeError
from onward.model.errors import ErrorKind
from onward.model.remedies import Remedy
from onward.model.text import local_time
from onward.system.files import write_atomically
from onward.system.locks import locked

LONGEST_WAIT = 20  # seconds; a longer wait is an error
_USUAL_WAIT = 60  # what GitHub asks for when it names no time
_LONGEST_LIMIT = 3660  # GitHub's limits are by the hour, so a later time is a mistake
# This many writes at once, and then one a second, stay within GitHub's 80 a minute.
_BURST = 20


class RateLimitedError(ForgeError):
    def __init__(self, site: str, until: float) -> None:
        message = f"You have reached a rate limit at {site}. It lasts until {local_time(until)}."
        advice = "Onward sends it nothing before then."
        super().__init__(ErrorKind.RATE_LIMITED, message, advice, Remedy.retry(), status=429)
        self.until = until


class Limits:
    """The times before which one token must send nothing, and must not write."""

    def __init__(self, site: str, stem: Path) -> None:
        self._site = site
        self._until, self._writes = stem.with_suffix(".limit"), stem.with_suffix(".writes")
        self._own_until = 0.0  # in case the file cannot be written

    def wait(self, *, is_write: bool) -> None:
        """Wait until a request is allowed, or raise if that is a long way off."""
        left = self._end() - time.time()
        if left > LONGEST_WAIT:
            raise self.error()
        if (pause := max(left, self._turn_to_write() if is_write else 0)) > 0:
            time.sleep(pause)

    def note(self, response: Response, said: str) -> bool:
        """Remember a limit that the response names. Return whether it refused the request."""
        is_refused = _is_refused(response, said)
        seconds = _seconds_to_wait(response, is_refused=is_refused)
        if seconds is not None:
            self._own_until = max(self._end(), time.time() + min(seconds, _LONGEST_LIMIT))
            with suppress(OSError):
                write_atomically(self._until, str(self._own_until).encode(), 0o600)
        return is_refused

    def error(self) -> RateLimitedError:
        return RateLimitedError(self._site, self._end())

    def _end(self) -> float:
        return max(self._own_until, _time_in(self._until, _LONGEST_LIMIT))

    def _turn_to_write(self) -> float:
        """Book the next write, and return the seconds until it may be sent."""
        with suppress(OSError), locked(self._writes.with_suffix(".lock")):
            now = time.time()
            booked = max(_time_in(self._writes, _USUAL_WAIT), now) + 1
            self._writes.write_text(str(booked))
            return booked - now - _BURST
        return 0


def _time_in(file: Path, most_ahead: float) -> float:
    """Return the time in the file, or 0. One too far ahead is from before the clock was set."""
    with suppress(OSError, ValueError):
        if (moment := float(file.read_text())) <= time.time() + most_ahead:
            return moment
    return 0


def _is_refused(response: Response, said: str) -> bool:
    if response.status_code != 403:
        return response.status_code == 429
    is_said = any(words in said.lower() for words in ("rate limit", "abuse detection"))
    return is_said or "retry-after" in response.headers or _is_used_up(response)


def _is_used_up(response: Response) -> bool:
    return response.headers.get("x-ratelimit-remaining") == "0"


def _seconds_to_wait(response: Response, *, is_refused: bool) -> float | None:
    """Return the wait that the response asks for. Its times count by the site's own clock."""
    headers = response.headers
    now = _date(headers.get("date", "")) or time.time()
    after, reset = headers.get("retry-after", ""), _number(headers.get("x-ratelimit-reset", ""))
    if is_refused or response.is_server_error:
        if (seconds := _number(after)) is not None:
            return seconds
        if moment := _date(after):
            return moment - now
    if _is_used_up(response) and reset:
        return max(reset - now, 1)
    return _USUAL_WAIT if is_refused else None


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return number if math.isfinite(number := float(text)) else None
    return None


def _date(text: str) -> float | None:
    with suppress(ValueError):
        return parsedate_to_datetime(text).timestamp()
    return None
