"""Reading the summary lines of test runners, linters and builds in a command's output."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from msgspec import Struct

from onward.evidence.known_runners import Runner, catalogue
from onward.model.activity import CheckKind

# A task runner says that its task failed.
_TASK_FAILED = (
    r"g?make(?:\[\d+\])?: \*\*\* (?!.*ignored)|npm (?:error|ERR!)|.{0,3}ELIFECYCLE|.{0,3}ERR_PNPM_"
    r"|error Command failed|error: (?:Recipe|script \".*\" exited)|ERROR task failed|task: Failed"
    r"| *ERROR +run failed|Failed: +\S+#| *NX +Running target.* failed|rake aborted!"
    r"|(?:\[INFO\] )?BUILD FAIL|Build FAILED|Failed to execute goal|Exited with code [1-9]"
    r"|(?:ERROR: )?(?:failed to build: |target \S+: )?failed to solve: "
)
_TASK_PASSED = (
    r"(?:\[INFO\] )?BUILD SUCCESS| *Tasks: +([1-9]\d*) successful, \1 total"
    r"| *NX +Successfully ran target| *congratulations :\)"
)
# Signs that a line failed all the same, from a script around the runner or from `echo $?`.
_TROUBLE = (
    rf"{_TASK_FAILED}|.*(?:evaluation|[Ss]ession \S+) failed|=+ (?:FAILURES|ERRORS) =+"
    r"|(?i:(?:exit|rc|status)[\w ]{0,12}?[=: ]+[1-9]\d*$)|.*exited with code [1-9]"
    r"|ERROR: Coverage for|Segmentation fault|Killed\b|Terminated\b"
)
# What compilers, linters and shells print about an error.
_ERRORS = (
    r"\S+?(?::\d+(?::\d+)?|\(\d+,\d+\)): (?:fatal )?error\b|\S+\.go:\d+:\d+: |(?i:error|fatal)[:\[]"
    r"|Traceback \(most|\S+: (?:\S+ ){0,3}(?:command )?not found|✗ \S+ +– ERROR"
)
# What turbo, pnpm, bun, nx, mise, docker, a CI log or `grep -n` puts before each line.
_PREFIX = (
    r"(?:(?:.{0,200}\t)?\d{4}-\d\d-\d\dT[\d:.]+Z |\d+[:-](?!\d\d \+)|#\d+ [\d.]+ "
    r"|\[(?!OK|ERROR\] Found|warn)[\w:@/. -]{0,60}\w\] |(?!ok |FAILED )[\w.-]+ +\| "
    r"|[\w@/.-]+:[a-z][\w:-]*: |(?!Total |Failed )[\w@/.-]+ (?:test|lint|build|type|check)[\w:-]*: "
    r"|@[\w.-]+/[\w.-]+: |(?:test|lint|build|typecheck|check)(?:[:-][\w:-]+)?: ){1,2}"
)
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]*[a-zA-Z]|\(B|\]8;[^\x07\x1b]*(?:\x07|\x1b\\))")
_NO_BANNER = r"(?![>$] |\(Bash completed with no output\)|Shell cwd was reset| *$)"
_MAX_LINE = 2000
_PASSED = ("passed", "pass", "succeeded")
_FAILED = "failed fail error errors failure failures timed invalid".split()
_FAILED += ["unexpected successes"]
_SKIPPED = "skipped skip skips pending excluded incomplete xfailed".split()
_SKIPPED += ["expected failures"]


class Tally(Struct, frozen=True):
    """What the summary lines in some output add up to."""

    runner: str
    passed: int
    failed: int
    text: str
    skipped: int = 0  # with those that failed as expected
    kind: CheckKind = CheckKind.TEST


class Reading(Struct, frozen=True):
    """What a command's output shows."""

    tallies: tuple[Tally, ...] = ()  # of test runners
    others: tuple[Tally, ...] = ()  # of linters and builds, and loose signs of tests
    trouble: bool = False
    task_failed: bool = False
    task_passed: bool = False
    errors: bool = False
    lines: int = 0
    silent: bool = False  # there is nothing but a package manager's banner


def tallies(output: str) -> tuple[Tally, ...]:
    """Return what the summary lines of test runners add up to."""
    return _tallies(_plain(output), filter(_counts_tests, catalogue().with_summaries))


def read_output(output: str, runners: Iterable[Runner], *, in_doubt: bool = True) -> Reading:
    """Return what the output shows of these runners.

    Other signs of failure are looked for only if the exit code is `in_doubt`.
    """
    text, known = _plain(output), catalogue().by_name
    found = _tallies(text, runners)
    trouble = in_doubt and bool(_at_line_start(_TROUBLE).search(text))
    return Reading(
        tuple(each for each in found if _counts_tests(known[each.runner])),
        tuple(each for each in found if not _counts_tests(known[each.runner])),
        trouble=trouble,
        task_failed=trouble and bool(_at_line_start(_TASK_FAILED).search(text)),
        task_passed=in_doubt and bool(_at_line_start(_TASK_PASSED).search(text)),
        errors=in_doubt and bool(_at_line_start(_ERRORS).search(text)),
        lines=output.count("\n") + 1,
        silent=in_doubt and len(output) < 1000 and not _at_line_start(_NO_BANNER).search(text),
    )


def _counts_tests(runner: Runner) -> bool:
    return runner.kind is CheckKind.TEST and not runner.loose


def _plain(output: str) -> str:
    """Return the lines without colours or prefixes, each after a newline."""
    text = _ESCAPES.sub("", output) if "\x1b" in output else output
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > _MAX_LINE and max(map(len, lines := text.split("\n"))) > _MAX_LINE:
        text = "\n".join(line for line in lines if len(line) <= _MAX_LINE)
    return _at_line_start(_PREFIX).sub("\n", f"\n{text}")


@cache
def _at_line_start(*patterns: str) -> re.Pattern[str]:
    """Compile alternatives, numbering their groups. A leading newline is far faster than `^`."""
    numbered = (re.sub(r"\(\?P<(\w+)>", rf"(?P<\1_{n}>", each) for n, each in enumerate(patterns))
    return re.compile(f"\n(?:{'|'.join(numbered)})", re.MULTILINE)


def _tallies(text: str, runners: Iterable[Runner]) -> tuple[Tally, ...]:
    found: dict[str, Tally] = {}
    for runner in runners:
        if runner.yields_to not in found and any(map(text.__contains__, runner.hints)):
            if summaries := list(_at_line_start(*runner.summary).finditer(text)):
                found[runner.name] = _tally(runner, summaries)
    return tuple(found.values())


def _tally(runner: Runner, summaries: list[re.Match[str]]) -> Tally:
    counted = [_count(summary) for summary in summaries]
    passed, failed, skipped = map(sum, zip(*counted, strict=True))
    # The line to quote: the last that shows a failure, or else a pass.
    quoted = max(
        reversed(range(len(counted))), key=lambda n: (counted[n][1] > 0, counted[n][0] > 0)
    )
    text = " ".join(summaries[quoted][0].strip("= \n").split())
    return Tally(runner.name, passed, failed, text, skipped, runner.kind)


def _count(summary: re.Match[str]) -> tuple[int, int, int]:
    groups = {name.rpartition("_")[0]: text for name, text in summary.groupdict().items() if text}
    counts = Counter({"passed": int("ok" in groups), "failed": int("bad" in groups)})
    for name in ("passed", "failed", "ran"):
        if groups.get(name, "").isdecimal():
            counts[name] += int(groups[name][:9])
    for n, word in re.findall(
        r"(\d{1,9}) (?:tests? (?=pass|fail))?([a-z]+)", groups.get("counts", "")
    ):
        counts[word] += int(n)
    labelled = groups.get("labelled", "").lower()
    for word, n in re.findall(r"([a-z]+(?: [a-z]+)?)[:= ] *(\d{1,9})", labelled):
        counts[word] += int(n)
    passed, failed, skipped = (
        sum(counts[w] for w in words) for words in (_PASSED, _FAILED, _SKIPPED)
    )
    return passed + max(0, counts["ran"] - failed - skipped), failed, skipped
