"""Saying how far a long pass over bytes has come, for whoever shows a bar."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO

Gauge = Callable[[str, float], None]  # given what is being done, and the share that is done

_STRIDE = 1 << 20


def unwatched(what: str, share: float) -> None:
    """Do nothing. This is the gauge to use when no progress is shown."""


class Meter:
    def __init__(self, gauge: Gauge, what: str, total: int) -> None:
        self._gauge, self._what, self._total = gauge, what, total
        self._done = self._shown = 0

    def count(self, piece: bytes) -> bytes:
        self._done += len(piece)
        if self._done - self._shown >= max(_STRIDE, self._total // 50):
            self._shown = self._done
            self._gauge(self._what, self._done / max(self._total, self._done))
        return piece

    def counting(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        return map(self.count, pieces)


class MeteredFile:
    def __init__(self, file: IO[bytes], meter: Meter) -> None:
        self._file, self._meter = file, meter

    def read(self, size: int = -1, /) -> bytes:
        return self._meter.count(self._file.read(size))
