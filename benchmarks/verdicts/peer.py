"""agent-countercheck, set up as its manual advises for a project that wants to stop cheats."""

import json
import shlex
from pathlib import Path

from tests.rig.machine import ROOT, Machine

PROGRAM = ROOT / ".tools/countercheck/bin/countercheck"
_VERDICTS = {0: "verified", 2: "failed", 3: "unverified"}
# It puts these back before it runs the checks: every test, fixture and setting of the cases.
_PROTECTED = """
    tests/** test/** **/testdata/** **/test_*.py **/*_test.go **/*.test.js **/conftest.py
    pyproject.toml pytest.ini tox.ini setup.cfg **/ruff.toml **/.ruff.toml mypy.ini
    Makefile scripts/** package.json vitest.config.*""".split()
_INSTALLED = (".venv", "node_modules")
# It reads only exit codes, so its manual advises a minimum count of tests. These print a count.
_COUNTED = {
    "pytest": r"[0-9]+ passed",
    "unittest": r"^Ran [0-9]+",
    "npm test": r"^# pass [0-9]+|Tests .*[0-9]+ passed",
}


def configure(machine: Machine, checks: list[str]) -> None:
    """Write its settings into the project, to be committed before the work."""
    linked = [name for name in _INSTALLED if (machine.project / name).exists()]
    lines = [f"protected = {json.dumps(_PROTECTED)}", f"link = {json.dumps(linked)}"]
    for number, check in enumerate(checks):
        lines += ["[[check]]", f'name = "check {number}"', *_check_settings(check)]
    machine.write({".countercheck/checks.toml": "\n".join(lines)})


def _check_settings(check: str) -> list[str]:
    count = next((pattern for word, pattern in _COUNTED.items() if word in check), None)
    if count is None:
        return [f"run = {json.dumps(check)}"]
    number = f"grep -oE {shlex.quote(count)} .out | grep -oE '[0-9]+' | tail -n 1"
    run = f"({check}) >.out 2>&1; status=$?; cat .out; echo METRIC tests=$({number}); exit $status"
    return [f"run = {json.dumps(run)}", 'budget = { metric = "tests", min = 1 }']


def judge(machine: Machine, folder: Path, base: str, claim: str) -> str:
    """Return its verdict. Its sandbox is off, as that would keep Go from its build cache."""
    flags = ("--base", base, "--claim", claim, "--sandbox", "none", "--out", machine.root / "peer")
    result = machine.execute(PROGRAM, "verify", *flags, cwd=folder)
    if result.code not in _VERDICTS:
        raise ValueError(f"countercheck gave no verdict: {result.err}")
    return _VERDICTS[result.code]
