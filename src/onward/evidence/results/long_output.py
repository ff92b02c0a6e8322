"""Keeping the lines that give tests' results, out of what is cut from a long log."""

import re
from pathlib import Path

from onward.system.bounded_log import LOG_BYTES, with_middle

_LONGEST_LINE = 10_000
# Looking for these is far quicker than the pattern, and most long output has none of them.
_HINTS = (b"PASS", b"FAIL", b"SKIP", b"=== RUN", b"ok  ", b"unning", b"test ", b"ERROR", b"ed in ")
_COLOUR = re.compile(rb"\x1b(?:\[[0-9;]*m|\(B)|\r")
_RESULT_LINE = (
    rb"(?m)^(?:failures:\n(?:    \S.*\n)+\n|(?:"
    rb"=== RUN |ok  \t|FAIL|.*PASS$|.*--- (?:PASS|FAIL|SKIP): "  # go
    rb'|\{"Time":.*"Output":"(?:=== RUN |ok  \\t|FAIL|PASS)'  # go test -json
    rb"| +Running \S|running \d+ test|test .* \.\.\. |test result: "  # cargo
    rb"|ERROR:? \S+(?:$|::| - | \()|=+ short test summary|!+ |[= ]*\d+ (?:passed|failed)"  # pytest
    rb"|Ran \d+ test|OK\b"  # unittest
    rb").*\n)"
)


class LongOutput:
    """A check's output as the readers of results need it, however long it was."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._open_line = b""
        self.lacks_results = False  # the result lines alone were too many to keep

    def note_cut(self, cut: bytes) -> None:
        """Take the next piece that is cut from the log's middle."""
        lines, newline, rest = (self._open_line + cut).rpartition(b"\n")
        lines, self._open_line = lines + newline, rest[-_LONGEST_LINE:]
        if not self._kept:  # the end of the line in which the log's first part stops
            first, newline, lines = lines.partition(b"\n")
            self._kept += first[:_LONGEST_LINE] + newline
        if len(self._kept) > LOG_BYTES:
            self.lacks_results = True
        elif any(hint in lines for hint in _HINTS):
            self._kept += b"".join(re.findall(_RESULT_LINE, _COLOUR.sub(b"", lines)))

    def text(self, log: Path) -> str:
        """Return the log, with the kept lines in place of its marker."""
        whole = with_middle(log.read_bytes(), bytes(self._kept) + self._open_line)
        return whole.decode(errors="replace")
