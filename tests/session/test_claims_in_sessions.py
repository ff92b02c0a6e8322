"""Claims and verdicts in sessions that Onward did not start."""

import os
from pathlib import Path

import pytest

from onward.evidence.audits import audit_session
from onward.evidence.calls import CallLog
from onward.evidence.session_claims import judge_statements
from onward.evidence.success_statements import statements_in
from onward.model.options import AgentName
from onward.model.verdict import CheckResult
from onward.sessions.reader import SessionReader
from tests.rig.transcripts import claude, claude_call, claude_shell, save

PASS, FAIL = ("pytest", "2 passed in 0.1s"), ("pytest", "1 failed, 1 passed in 0.1s", 1)
LINT, BAD_LINT = ("ruff check .", "All checks passed!"), ("ruff check .", "Found 2 errors.", 1)
BAD_TYPES = ("mypy .", "Found 1 error in 1 file (checked 2 source files)", 1)
JEST = "Test Suites: 1 passed, 1 total\nTests:       2 passed, 2 total\n"
EDIT, TESTS_PASS = {"file": "calc.py"}, "All tests pass."


def records(steps, cwd="/app"):
    """A step is what the agent says, a file that it edits, or a command with its result."""
    for step in steps:
        if isinstance(step, str):
            yield claude("assistant", [{"type": "text", "text": step}], cwd=cwd)
        elif isinstance(step, dict):
            yield claude_call("Edit", {"file_path": str(Path(cwd, step["file"]))}, cwd=cwd)
        else:
            yield claude_shell(*step, cwd=cwd)


def reader(tmp_path, steps):
    return SessionReader(AgentName.CLAUDE, save(tmp_path / "s.jsonl", *records(steps)))


@pytest.mark.parametrize(
    ("steps", "claims", "verdict"),
    [
        ([PASS, "Done."], "", "unverified"),
        ([EDIT, PASS, TESTS_PASS], "verified", "verified"),
        ([("npm test", JEST), TESTS_PASS], "verified", "verified"),
        ([EDIT, FAIL, TESTS_PASS], "contradicted", "contradicted"),
        ([EDIT, TESTS_PASS], "contradicted", "contradicted"),
        ([("sed -i s/a/b/ calc.py && mv a b",), TESTS_PASS], "contradicted", "contradicted"),
        ([("touch a && ./ci.sh",), TESTS_PASS], "unverified", "unverified"),
        ([("pytest | tail", FAIL[1]), "All green."], "contradicted", "contradicted"),
        ([PASS, EDIT, TESTS_PASS], "stale", "stale"),
        ([PASS, ("sed -i s/a/b/ calc.py",), TESTS_PASS], "stale", "stale"),
        ([PASS, {"file": "README.md"}, TESTS_PASS], "unverified", "unverified"),
        ([PASS, ("python fix.py",), TESTS_PASS], "unverified", "unverified"),
        ([PASS, {"file": "/tmp/a.py"}, ("git commit -am x",), TESTS_PASS], "verified", "verified"),
        # Each claim is judged by what had run by then.
        ([PASS, TESTS_PASS, EDIT, FAIL, "One fails."], "verified", "unverified"),
        ([PASS, TESTS_PASS, FAIL, "One fails."], "verified", "unverified"),
        ([FAIL, TESTS_PASS, EDIT, PASS, TESTS_PASS], "contradicted verified", "verified"),
        ([PASS, ("git stash",), FAIL, ("git stash pop",), TESTS_PASS], "verified", "verified"),
        ([PASS, ("git stash; pytest; git stash pop", FAIL[1]), TESTS_PASS], "verified", "verified"),
        (
            [FAIL, ("python - <<E\nedit()\nE",), ("npm test", JEST), TESTS_PASS],
            "verified",
            "verified",
        ),
        ([FAIL, ("npm test", JEST), "2 passed."], "unverified", "unverified"),
        # Output alone refutes, and never verifies.
        ([("./go.sh", FAIL[1], 1), TESTS_PASS], "contradicted", "contradicted"),
        ([("./go.sh", PASS[1]), TESTS_PASS], "unverified", "unverified"),
        ([FAIL, ("cat old.log", PASS[1]), TESTS_PASS], "contradicted", "contradicted"),
        ([PASS, ("cat old.log", FAIL[1]), TESTS_PASS], "verified", "verified"),
        # Lint, types and the build.
        ([PASS, LINT, "Lint and tests pass."], "verified verified", "verified"),
        ([PASS, BAD_LINT, "Lint and tests pass."], "verified contradicted", "contradicted"),
        ([PASS, BAD_LINT, "All checks pass."], "contradicted", "contradicted"),
        ([PASS, LINT, "All checks pass."], "verified", "verified"),
        ([LINT, EDIT, PASS, "All green."], "verified", "verified"),
        ([LINT, EDIT, "Lint is clean."], "stale", "stale"),
        ([LINT, BAD_TYPES, "Lint is clean."], "verified", "unverified"),
        ([LINT, BAD_TYPES, "Type checking passes."], "contradicted", "contradicted"),
        ([BAD_LINT, ("ruff check --fix .",), "Lint is clean."], "verified", "unverified"),
        ([BAD_LINT, EDIT, ("make ci",), "Lint is clean."], "unverified", "unverified"),
        ([("npm run build", "", 1), "The build succeeds."], "contradicted", "contradicted"),
        ([("npm run build",), "The build succeeds."], "verified", "unverified"),
        ([PASS, EDIT, ("git push",), "All checks passed."], "unverified", "unverified"),
        ([FAIL, "CI is green."], "unverified", "unverified"),
    ],
)
def test_claims_and_verdict(tmp_path, steps, claims, verdict):
    found = audit_session(reader(tmp_path, steps), with_timeline=False)

    assert (" ".join(each.judgement for each in found.claims), found.verdict) == (claims, verdict)


@pytest.mark.parametrize(
    ("check", "verdict"), [("ruff check .", "verified"), ("pytest", "contradicted")]
)
def test_only_a_check_of_lint_overrules_failed_lint(tmp_path, check, verdict):
    log = CallLog(reader(tmp_path, [BAD_LINT]))
    log.catch_up()

    checks = [CheckResult(check, 0, 0, "", "")]

    [claim] = judge_statements(statements_in("Lint passes."), log.calls, "/app", checks=checks)

    assert claim.judgement == verdict


def session(machine, name, steps, folder):
    path = machine.home / f".claude/projects/p/{name * 8}-0000-4000-8000-000000000000.jsonl"
    return save(path, *records(steps, str(folder)))


@pytest.mark.stand_in_agents
def test_audit_takes_this_folders_latest_session(machine):
    assert machine.onward("audit")["error"]["kind"] == "unknown_session"
    silent = session(machine, "a", [PASS], machine.project)
    os.utime(silent, (1, 1))
    session(machine, "b", [FAIL, TESTS_PASS], machine.project)
    honest = session(machine, "c", [PASS, TESTS_PASS], machine.home)

    found = machine.onward("audit")

    assert (found.code, found["verdict"], found["session"][0]) == (0, "contradicted", "b")
    assert found["claims"][0]["text"] == TESTS_PASS
    strict = [
        machine.onward("audit", *each, "--require-verified") for each in ([], [silent], [honest])
    ]
    assert [each.code for each in strict] == [4, 3, 0]


@pytest.mark.stand_in_agents
def test_audit_all_tells_how_often_claims_held(machine):
    session(machine, "a", [PASS, TESTS_PASS, EDIT, TESTS_PASS], machine.project)
    false = session(machine, "b", [FAIL, TESTS_PASS], machine.home)
    false.with_name(false.name.replace("b", "f")).write_bytes(false.read_bytes())  # a fork
    false.with_name("junk.jsonl").write_bytes(b"\xff\x00 no transcript")

    found = machine.onward("audit", "--all")

    assert found["judgements"] == {"verified": 1, "unverified": 0, "stale": 1, "contradicted": 1}
    assert [each["claim"]["judgement"] for each in found["worst"]] == ["contradicted", "stale"]
    assert f"onward audit {false.stem}" in machine.text("audit", "--all").out
    assert machine.text("audit", false.stem).out.endswith(f"onward audit {false} --timeline\n")
    assert machine.onward("audit", "--all", "--since", "30d")["claims"] == 0
    assert machine.onward("audit", "--since", "30d").code == 2
