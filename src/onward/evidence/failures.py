"""What a failed check says went wrong, in a form that compares between two runs of it."""

import re
from contextlib import suppress
from pathlib import Path

from onward.model.text import without_colour
from onward.model.verdict import CheckResult
from onward.system.files import read_ends

_LOG_READ = 4_000_000
# The lines in which test runners name a test that failed.
_FAILED_TEST = re.compile(
    r"^(?:FAILED|ERROR) ([^\s(].*?)(?: - .*)?$"  # pytest
    r"|^(?:FAIL|ERROR): (.+)$"  # unittest
    r"|^\s*--- FAIL: (\S+)"  # go
    r"|^test (.+) \.\.\. FAILED$"  # cargo
    r"|^\s*not ok \d+ (?:- )?(.+)$"  # TAP
    r"|^\s*(?:●|✕|✖|FAIL) +(.+?)(?: \([\d.]+ ?m?s\))?$",  # jest, vitest and node
    re.MULTILINE,
)
_VARYING = re.compile(r"0x[0-9a-f]+|\d+\.\d+|\d+ ?m?s\b|\d+:\d+:\d+|(?<=line )\d+|(?<=:)\d+")


def failures_in(check: CheckResult) -> set[str]:
    """Return the tests that a check names as failed, or else its ending and its last line.

    Times, addresses and line numbers are left out. A check that passed has no failures.
    """
    if check.passed:
        return set()
    output = check.output
    with suppress(OSError):
        output = read_ends(Path(check.log), _LOG_READ)
    output = without_colour(output).replace("\r", "").strip()
    names = {match[match.lastindex or 0].split("\t")[0] for match in _FAILED_TEST.finditer(output)}
    last_line = _VARYING.sub("N", output.rpartition("\n")[2])
    return names or {f"{check.outcome}: {last_line}".removesuffix(": ")}
