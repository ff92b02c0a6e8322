"""Plain text that the emulator has not been given yet.

In a flood, most lines would only scroll out of the history, and emulating them is much of the work.
"""

from collections import deque
from itertools import accumulate

from onward.terminals.emulator import HISTORY_ROWS, Emulator

_LIMIT, _END = 3 << 20, 1 << 20
_ENOUGH_LINES = 2 * HISTORY_ROWS  # the emulator may keep somewhat more than it is asked to


class Backlog:
    def __init__(self, emulator: Emulator) -> None:
        self._emulator, self._pieces, self._size = emulator, deque[bytes](), 0

    def add(self, text: bytes) -> None:
        """Keep the text for later. At the limit, keep only the end, if that fills the history."""
        self._pieces.append(text)
        self._size += len(text)
        if self._size <= _LIMIT:
            return
        earlier = []
        while self._size - len(self._pieces[0]) >= _END:
            earlier.append(self._pieces.popleft())
            self._size -= len(earlier[-1])
        if not self._fills_the_history():
            self._pieces.extendleft(reversed(earlier))
            self.flush()

    def flush(self) -> None:
        while self._pieces:
            self._emulator.feed(self._pieces.popleft())
        self._size = 0

    def _fills_the_history(self) -> bool:
        counts = (piece.count(b"\n") for piece in self._pieces)
        return any(lines > _ENOUGH_LINES for lines in accumulate(counts))
