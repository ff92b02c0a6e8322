"""Running a check with the probes in its environment, and keeping the results beside its log."""

import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onward.evidence.results.cargo_output import cargo_suites
from onward.evidence.results.go_output import go_suites, verbose_go_flags, without_routine_lines
from onward.evidence.results.long_output import LongOutput
from onward.evidence.results.plain_output import plain_suites
from onward.evidence.results.probe_records import recorded_suites
from onward.evidence.results.python_wrappers import with_python_wrappers
from onward.evidence.results.wrappers import with_wrappers
from onward.model.outcomes import CaseResult, Outcome, SuiteResult, SuiteTotals
from onward.model.text import shorten, without_colour
from onward.model.verdict import CheckResult
from onward.system.commands import OUTPUT_BYTES, run_command

_PROBES = Path(__file__).with_name("probes")
_MESSAGE_CHARACTERS = 600
# Each of these runners may report one test several times, as for its call and its teardown.
_REPEATS_TESTS = ("pytest", "unittest", "go test")
_AT_A_COMMANDS_START = r"((?:^|[;&|(\n])\s*(?:(?:env|export) +)?(?:\w+=\S* +)*"


def run_check(
    command: str,
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    log: Path,
    *,
    only: Collection[str] = (),
    keep_going: bool = False,
    excused: Collection[str] = (),
    shown_as: str = "",
) -> CheckResult:
    """Run a check once, and note each test's result for `suite_of`.

    `only` names the test files to run, from `folder`, if `can_narrow` says so. Go runs their whole
    packages, and Go and cargo run everything when in doubt. `keep_going` stops neither at the first
    failure nor at a file that cannot be loaded. If just the tests in `excused` fail, pytest and
    unittest exit with 0, so that the rest of the check runs. `shown_as` is for `run_command`.
    """
    records, real = log.absolute().with_suffix(".records"), folder.resolve()
    shutil.rmtree(records, ignore_errors=True)
    _results_file(log).unlink(missing_ok=True)
    records.mkdir(parents=True)
    request = {"only": [os.path.normpath(each) for each in only], "excused": list(excused)}
    given = request | {"folder": str(real), "keep_going": keep_going}
    (records / "request").write_text(json.dumps(given))
    line = _keeping_probes(_without_early_stop(command) if keep_going else command)
    try:
        env = with_wrappers(_with_probes(env, records), records, only)
        env = with_python_wrappers(env, records, command, folder)
        printed = LongOutput()
        check = run_command(
            line, folder, env, timeout, log, shown_as=shown_as, on_cut=printed.note_cut
        )
        return _with_results(replace(check, command=command), printed, records, real, keep_going)
    finally:
        shutil.rmtree(records, ignore_errors=True)


def suite_of(check: CheckResult) -> SuiteResult | None:
    """Return each test's result, or None if they could not be read or their file is gone."""
    with suppress(OSError, ValueError, msgspec.DecodeError):
        if check.tests:
            stored = _results_file(Path(check.log)).read_bytes()
            return msgspec.json.decode(stored, type=SuiteResult)
    return None


def _results_file(log: Path) -> Path:
    return log.with_suffix(".tests.json")


def _with_probes(env: Mapping[str, str], records: Path) -> dict[str, str]:
    node_probe = json.dumps(str(_PROBES / "onward_probe.cjs"), ensure_ascii=False)
    return {
        **env,
        "ONWARD_RESULTS": str(records),
        "ONWARD_PROBES": str(_PROBES),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(_PROBES), env.get("PYTHONPATH")))),
        "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} --require {node_probe}".strip(),
        "GOFLAGS": verbose_go_flags(env),
    }


def _keeping_probes(command: str) -> str:
    """Return the command line, in which `PYTHONPATH=src` adds to the probes' folder."""
    setting = _AT_A_COMMANDS_START + r"""PYTHONPATH=)(?=[^\s;&|])(?!""|'')"""
    return re.sub(setting, r'\1"$ONWARD_PROBES":', command)


def _without_early_stop(command: str) -> str:
    if "--no-fail-fast" not in command:
        command = re.sub(r"(\bcargo (?:\+\S+ )?t(?:est)?)(?=\s|$)", r"\1 --no-fail-fast", command)
    return re.sub(r"(\bgo test\b[^;&|]*) -failfast(?=\s|$)", r"\1", command)


def _with_results(
    check: CheckResult, printed: LongOutput, records: Path, folder: Path, kept_going: bool
) -> CheckResult:
    output = without_colour(printed.text(Path(check.log))).replace("\r", "")
    line = _without_early_stop(check.command) if kept_going else check.command
    parts = [
        *(list(recorded_suites(records, folder)) or plain_suites(output)),
        *go_suites(output, folder),
        *cargo_suites(output, folder, kept_going="--no-fail-fast" in f"{line} {output[:2000]}"),
    ]
    if not parts:
        return check
    suite = _joined(parts, folder)
    bails = r"\s-failfast" if kept_going else r"\s(-failfast|--bail)"
    if check.exit_code is None:
        suite = replace(suite, is_complete=False)
    if printed.lacks_results and {"go test", "cargo test"}.intersection(suite.runners):
        suite = replace(suite, is_complete=check.passed, names_every_test=False)
    if suite.failed and re.search(bails, f"{line} {output[:2000]}"):
        suite = replace(suite, stopped_early=True)
    _results_file(Path(check.log)).write_bytes(msgspec.json.encode(suite))
    shown = check.output
    if "go test" in suite.runners:
        shown = shorten(without_routine_lines(output), OUTPUT_BYTES)
    shown = re.sub(r"(?m)^(Test results|JSON report) written to.*\.records/.*\n?", "", shown)
    return replace(check, output=shown, tests=SuiteTotals.of(suite))


def _joined(parts: list[SuiteResult], folder: Path) -> SuiteResult:
    cases: dict[str, CaseResult] = {}
    for case in (case for part in parts for case in _told_apart(part)):
        if case.id not in cases or _weight(case) > _weight(cases[case.id]):
            message = without_colour(case.message).replace(f"{folder}/", "").strip()
            cases[case.id] = replace(case, message=shorten(message, _MESSAGE_CHARACTERS))
    return SuiteResult(
        tuple(dict.fromkeys(runner for part in parts for runner in part.runners)),
        tuple(cases.values()),
        all(part.is_complete for part in parts),
        all(part.names_every_test for part in parts),
        any(part.stopped_early for part in parts),
    )


def _told_apart(part: SuiteResult) -> Iterator[CaseResult]:
    """Yield the tests, with a number after each one that has an earlier one's name."""
    seen: Counter[str] = Counter()
    for case in part.cases:
        seen[case.id] += part.runners[0] not in _REPEATS_TESTS
        yield replace(case, id=f"{case.id} ({seen[case.id]})") if seen[case.id] > 1 else case


def _weight(case: CaseResult) -> int:
    return (Outcome.SKIPPED, Outcome.PASSED, Outcome.FAILED).index(case.outcome)
