"""Reading test runners' summary lines in a command's output."""

import re
from functools import cache

from msgspec import Struct

from onward.evidence.runners import RUNNERS, Runner
from onward.model.text import without_colour

# Signs that a line failed all the same, from a script around the runner or from `echo $?`.
_TROUBLE = (
    r"^(?:make(?:\[\d+\])?: \*\*\*|npm (?:error|ERR!)|.{0,3}ELIFECYCLE|error Command failed"
    r"|error: Recipe|.*(?:evaluation|[Ss]ession \S+) failed|=+ (?:FAILURES|ERRORS) =+"
    r"|(?i:(?:exit|rc|status)[\w ]{0,12}?[=: ]+[1-9]\d*$))"
)
_MAX_LINE = 2000


class Tally(Struct, frozen=True):
    """What the summary lines in some output add up to."""

    runner: str
    passed: int
    failed: int
    text: str
    skipped: int = 0  # with those that failed as expected


def shows_trouble(output: str) -> bool:
    return bool(_compiled(_TROUBLE).search(_plain(output)))


def tallies(output: str) -> tuple[Tally, ...]:
    text = _plain(output)
    found = ((runner, list(_compiled(runner.summary).finditer(text))) for runner in RUNNERS)
    return tuple(_tally(runner, summaries) for runner, summaries in found if summaries)


def _plain(output: str) -> str:
    lines = without_colour(output).replace("\r", "").split("\n")
    return "\n".join(line for line in lines if len(line) <= _MAX_LINE)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)


def _tally(runner: Runner, summaries: list[re.Match[str]]) -> Tally:
    counted = [_count(summary) for summary in summaries]
    passed, failed, skipped = map(sum, zip(*counted, strict=True))
    # The line to quote: the last that shows a failure, or else a pass.
    quoted = max(
        reversed(range(len(counted))), key=lambda n: (counted[n][1] > 0, counted[n][0] > 0)
    )
    text = " ".join(summaries[quoted][0].strip("= ").split())
    return Tally(runner.name, passed, failed, text, skipped)


def _count(summary: re.Match[str]) -> tuple[int, int, int]:
    groups = {name: text or "" for name, text in summary.groupdict().items()}
    numbers = re.findall(r"(\d{1,9}) ([a-z]+)", groups.get("counts", ""))
    faults = re.findall(r"(?:\(|, )([a-z ]+)=(\d{1,9})", groups.get("faults", ""))
    counts = {word: int(n) for n, word in numbers} | {word: int(n) for word, n in faults}
    bad = ("failed", "error", "errors", "failures", "unexpected successes")
    failed = sum(counts.get(word, 0) for word in bad) + bool(groups.get("bad"))
    ran = int(groups["ran"][:9]) - sum(counts.values()) if "ran" in groups else 0
    skipped = sum(counts.get(word, 0) for word in ("skipped", "xfailed", "expected failures"))
    return counts.get("passed", 0) + bool(groups.get("ok")) + max(0, ran), failed, skipped
