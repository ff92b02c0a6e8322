"""Reading failed tests from a runner's ordinary output, where no probe could reach the runner.

That happens in a container, or behind a script that sets the environment anew.
"""

import re
from collections.abc import Iterator

from onward.evidence.runner_totals import tallies
from onward.model.outcomes import CaseResult, Outcome, SuiteResult

_PYTEST = re.compile(r"^(?:FAILED|ERROR) (([^\s:(]+)(?:::.+?)?)(?: - (.*))?$", re.MULTILINE)
_UNITTEST = re.compile(r"^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)", re.MULTILINE)
_STOPPED = re.compile(r"^!+ (stopping after|Interrupted|xdist)", re.MULTILINE)


def plain_suites(output: str) -> Iterator[SuiteResult]:
    for tally in tallies(output):
        if reader := {"pytest": _pytest_failures, "unittest": _unittest_failures}.get(tally.runner):
            cases = tuple(reader(output))
            is_partial = bool(_STOPPED.search(output)) or len(cases) < tally.failed
            yield SuiteResult((tally.runner,), cases, True, False, stopped_early=is_partial)


def _pytest_failures(output: str) -> Iterator[CaseResult]:
    for name, file, message in _PYTEST.findall(output.partition("short test summary info")[2]):
        yield CaseResult(name, name.partition("[")[0], Outcome.FAILED, file, message, name == file)


def _unittest_failures(output: str) -> Iterator[CaseResult]:
    for method, owner in _UNITTEST.findall(output):
        name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
        is_whole_file = name.startswith("unittest.loader.")
        name = name.removeprefix("unittest.loader._FailedTest.")
        yield CaseResult(name, name, Outcome.FAILED, is_whole_file=is_whole_file)
