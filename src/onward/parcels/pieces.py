"""Cutting a large file of lines into pieces, so that several cores can work on it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from onward.system.parallel import map_on_cores

Result = TypeVar("Result")

PIECE_BYTES = 2_000_000
MAX_LINE_BYTES = 200_000_000
_MOST_CORES = 4  # each costs memory
_BUFFER = 1 << 18


class Piece(NamedTuple):
    path: Path
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    def lines(self) -> Iterator[bytes]:
        """Yield the piece's lines. One that is longer than `MAX_LINE_BYTES` comes in parts."""
        with self.path.open("rb", _BUFFER) as file:
            file.seek(self.start)
            left = self.size
            while line := file.readline(min(left, MAX_LINE_BYTES)):
                left -= len(line)
                yield line


def whole(path: Path) -> Piece:
    return Piece(path, 0, path.stat().st_size)


def cut(path: Path) -> Iterator[Piece]:
    """Yield pieces of whole lines, of about `PIECE_BYTES`. What is appended later is in none."""
    start, size = 0, path.stat().st_size
    with path.open("rb") as file:
        while start < size:
            file.seek(start + PIECE_BYTES)
            while (part := file.readline(_BUFFER)) and not part.endswith(b"\n"):
                pass
            end = min(file.tell(), size)
            yield Piece(path, start, end)
            start = end


def map_pieces(
    work: Callable[[int], Result],
    pieces: Sequence[Piece],
    kind: type[Result],
    show: Callable[[float], None],
) -> list[Result]:
    """Call `work` with each piece's number, and return the results in order.

    Large work is shared with forked processes, and `show` is given the share that is done.
    `work` must be safe to repeat, because that of a process which dies is done again.
    """
    cores = min(1 + sum(piece.size for piece in pieces) // PIECE_BYTES, _MOST_CORES)
    results: dict[int, Result] = {}
    for number, result in map_on_cores(work, range(len(pieces)), kind, cores):
        results[number] = result
        if cores > 1:
            show(len(results) / len(pieces))
    return [results[number] for number in range(len(pieces))]
