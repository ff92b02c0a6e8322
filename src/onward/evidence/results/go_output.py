"""Reading the output of `go test -v`, or of `go test -json`."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from onward.model.outcomes import CaseResult, Outcome, SuiteResult

_OUTCOMES = {"PASS": Outcome.PASSED, "FAIL": Outcome.FAILED, "SKIP": Outcome.SKIPPED}
_PACKAGE = re.compile(r"^(ok  |FAIL)\t(\S+)[\t ](.*)$", re.MULTILINE)
_TEST = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", re.MULTILINE)
_STARTED = re.compile(r"^=== RUN +(\S+)$", re.MULTILINE)
_ROUTINE = re.compile(r"^(=== (RUN|PAUSE|CONT) .*| *--- PASS: .*|PASS)\n", re.MULTILINE)


def verbose_go_flags(env: Mapping[str, str]) -> str:
    """Return GOFLAGS with which `go test` names every test, and other commands are unchanged."""
    flags = env.get("GOFLAGS", "")
    home = env.get("HOME", "/")
    folders = (
        env.get("XDG_CONFIG_HOME") or f"{home}/.config",
        f"{home}/Library/Application Support",
    )
    # The variable hides what `go env -w` has stored.
    for file in [env["GOENV"]] if env.get("GOENV") else [f"{each}/go/env" for each in folders]:
        with suppress(OSError, ValueError):
            flags = flags or "".join(re.findall(r"(?m)^GOFLAGS=(.*)", Path(file).read_text()))
    return f"{flags} -test.v".strip()


def without_routine_lines(output: str) -> str:
    """Return the output without the lines for passing tests, which would crowd out a failure."""
    return _ROUTINE.sub("", output)


def go_suites(output: str, folder: Path) -> Iterator[SuiteResult]:
    """Yield one result for each package."""
    text, start = _unwrapped(output), 0
    is_verbose = bool(_STARTED.search(text))
    for summary in _PACKAGE.finditer(text):
        section, start = text[start : summary.start()], summary.end()
        package, has_failed = summary[2], summary[1] == "FAIL"
        cases = list(_cases(section, package, _test_files(folder, package)))
        if has_failed and all(case.outcome is not Outcome.FAILED for case in cases):
            why = section.strip()[-500:] or summary[3]
            cases.append(CaseResult(package, package, Outcome.FAILED, None, why, True))
        has_ended = bool(re.search(r"(?m)(PASS|FAIL)$", section))
        yield SuiteResult(
            ("go test",),
            tuple(cases),
            is_complete=has_ended or has_failed,
            names_every_test=is_verbose or not cases,
            stopped_early=has_failed and not has_ended and bool(_STARTED.search(section)),
        )


def _unwrapped(output: str) -> str:
    """Return the text that the events of `-json` carry, one package after another."""
    packages: dict[str, list[str]] = {}
    for line in re.findall(r'(?m)^\{"Time":.*"Action":"output".*', output):
        with suppress(ValueError, KeyError):
            event = json.loads(line)
            packages.setdefault(event["Package"], []).append(event["Output"])
    return "".join(text for each in packages.values() for text in each) or output


def _cases(section: str, package: str, files: Mapping[str, str]) -> Iterator[CaseResult]:
    said = dict(
        re.findall(r"(?m)^=== (?:RUN|CONT|NAME) +(\S+)\n((?: +\S+\.go:\d+: .*\n)+)", section)
    )
    for status, name in _TEST.findall(section):
        function = name.partition("/")[0]
        message = "" if status == "PASS" else said.get(name, "")
        names = f"{package}.{name}", f"{package}.{function}"
        yield CaseResult(*names, _OUTCOMES[status], files.get(function), message)


def _test_files(folder: Path, package: str) -> dict[str, str]:
    """Return the file of each test function, if the package is in the folder's module."""
    with suppress(OSError, StopIteration, IndexError):
        root = next(each for each in (folder, *folder.parents) if (each / "go.mod").exists())
        module = re.findall(r'(?m)^module\s+"?([^\s"]+)', _text(root / "go.mod"))[0]
        return {
            name: os.path.relpath(file, folder)
            for file in (root / package.removeprefix(module).lstrip("/")).glob("*_test.go")
            for name in re.findall(r"(?m)^func (\w+)\(", _text(file))
        }
    return {}


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace")
