"""Reading what the probes wrote: one file of JSON lines for each run of a test runner.

The first line names the runner, each further one has a test, and the last says how the run ended.
For jest and vitest the tests are in the runner's own JSON report, beside that file.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.model.outcomes import CaseResult, Outcome, SuiteResult

_OUTCOMES = {"passed": Outcome.PASSED, "failed": Outcome.FAILED}


class _Line(Struct):
    runner: str = ""
    case: CaseResult | None = None
    is_complete: bool = False
    stopped_early: bool = False


class _JestTest(Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: tuple[str, ...] = ()
    failure_messages: tuple[str | None, ...] | None = None


class _JestFile(Struct, rename="camel"):
    name: str
    status: str
    assertion_results: tuple[_JestTest, ...] = ()
    message: str = ""


class _JestReport(Struct, rename="camel"):
    test_results: tuple[_JestFile, ...]


def recorded_suites(records: Path, folder: Path) -> Iterator[SuiteResult]:
    for file in sorted(records.glob("*.jsonl")):
        if not (lines := list(_lines(file))):
            continue
        runner, last = lines[0].runner, lines[-1]
        if runner in ("jest", "vitest"):
            yield _jest_suite(runner, file.with_suffix(".json"), folder)
        else:
            cases = tuple(line.case for line in lines if line.case)
            yield SuiteResult((runner,), cases, last.is_complete, stopped_early=last.stopped_early)


def _lines(file: Path) -> Iterator[_Line]:
    for line in file.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(_without_surrogates(line), type=_Line)


def _without_surrogates(text: bytes) -> bytes:
    """Return JSON in which half a character, as tests of encodings use, is a question mark."""
    if b"\\ud" not in text:
        return text
    import json

    with suppress(ValueError):
        return json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")
    return text


def _jest_suite(runner: str, file: Path, folder: Path) -> SuiteResult:
    try:
        report = msgspec.json.decode(_without_surrogates(file.read_bytes()), type=_JestReport)
    except (OSError, msgspec.DecodeError):
        return SuiteResult((runner,), (), is_complete=False)
    cases = (case for each in report.test_results for case in _jest_cases(each, folder))
    return SuiteResult((runner,), tuple(cases), is_complete=True)


def _jest_cases(tested: _JestFile, folder: Path) -> Iterator[CaseResult]:
    file, tests = os.path.relpath(os.path.realpath(tested.name), folder), tested.assertion_results
    for test in tests:
        name = " > ".join((file, *filter(None, test.ancestor_titles), test.title))
        message = "\n".join(filter(None, test.failure_messages or ())).partition("\n    at ")[0]
        yield CaseResult(name, name, _OUTCOMES.get(test.status, Outcome.SKIPPED), file, message)
    if tested.status == "failed" and all(test.status != "failed" for test in tests):
        yield CaseResult(file, file, Outcome.FAILED, file, tested.message, is_whole_file=True)
