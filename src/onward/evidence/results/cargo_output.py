"""Reading the output of `cargo test`."""

import re
from collections.abc import Iterator
from pathlib import Path

from onward.model.outcomes import CaseResult, Outcome, SuiteResult

_OUTCOMES = {"ok": Outcome.PASSED, "FAILED": Outcome.FAILED, "ignored": Outcome.SKIPPED}
_START = re.compile(
    r"^(?: +Running (?:unittests )?(?P<file>\S+) \(.*?(?P<target>[^/]+)-[0-9a-f]+\)\n+)?"
    r"running (?P<count>\d+) tests?$",
    re.MULTILINE,
)
_TEST = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)


def cargo_suites(output: str, folder: Path, *, kept_going: bool) -> Iterator[SuiteResult]:
    """Yield one result for each test program."""
    starts = list(_START.finditer(output))
    for start, end in zip(starts, [*(s.start() for s in starts[1:]), len(output)], strict=False):
        section = output[start.end() : end]
        named = {name: _OUTCOMES[word] for name, word in _TEST.findall(section)}
        listed = re.findall(r"(?m)^failures:\n((?:    \S.*\n)+)\ntest result", section)
        failed = [line.strip() for lines in listed for line in lines.splitlines()]
        named |= dict.fromkeys(failed, Outcome.FAILED)
        yield SuiteResult(
            ("cargo test",),
            tuple(_case(*each, start, section, folder) for each in named.items()),
            is_complete="\ntest result: " in section,
            names_every_test=len(named) >= int(start["count"]),
            stopped_early=bool(failed) and not kept_going,
        )


def _case(
    name: str, outcome: Outcome, start: re.Match[str], section: str, folder: Path
) -> CaseResult:
    said = section.partition(f"---- {name} stdout ----\n")[2] if outcome is Outcome.FAILED else ""
    message = re.split(r"\n(?:note: |---- |failures:)", said)[0]
    if doctest := re.fullmatch(r"((\S+) - .*?) ?\(line \d+\).*", name):
        name, file = doctest[1], doctest[2]
    else:
        file = start["file"]
        name = f"{start['target']}::{name}" if file else name
    file = file if file and (folder / file).is_file() else None
    return CaseResult(name, re.sub(r"::case_\d+\w*$", "", name), outcome, file, message)
