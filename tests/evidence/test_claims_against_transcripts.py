"""Claims against transcripts, on a tree that never changes. The outputs are the real runners'."""

import pytest

from onward.evidence.calls import CallLog
from onward.evidence.claims import ClaimJudge
from onward.evidence.freshness import TreeTimeline
from onward.evidence.success_statements import statements_in
from onward.evidence.tree_marks import Marks
from onward.model.options import AgentName
from onward.model.verdict import CheckResult
from onward.sessions.reader import SessionReader
from onward.system.trees import Trees
from tests.rig.transcripts import claude_shell, save

PASS = ".. [100%]\n\x1b[32m2 passed\x1b[0m, 1 warning in 0.16s\n"
FAIL = "=========== 3 failed, 117 passed in 61.02s (0:01:01) ===========\r\n"
JEST_PASS = "Test Suites: 1 passed, 1 total\nTests:       2 passed, 2 total\n"
GO_PASS = "ok  \tm/a\t0.003s\nok  \tm/b\t(cached)\n?   \tm/c\t[no test files]\n"
CARGO = "test result: {}. {} passed; {} failed; 0 ignored; 0 measured; 0 filtered out\n"
# For each command: output that passes, that fails, and in which no test ran.
RUNNERS = {
    "pytest": (PASS, FAIL, "3 skipped in 0.01s"),
    "uv run python -m pytest": (PASS, "1 passed, 1 error in 0.1s", "3 tests collected in 0.01s"),
    "python3 -m unittest": (
        "Ran 3 tests in 0.000s\n\nOK (expected failures=1)",
        "Ran 3 tests in 0.000s\n\nFAILED (errors=1, skipped=1)",
        "Ran 0 tests in 0.000s\n\nOK",
    ),
    "npx jest": (
        JEST_PASS,
        "Test Suites: 1 failed, 1 passed, 2 total\nTests:       2 passed, 2 total",
        "Test Suites: 2 skipped, 0 of 2 total\nTests:       3 skipped, 3 total",
    ),
    "npx vitest run": (
        " Test Files  1 passed (1)\n      Tests  2 passed (2)",
        " Test Files  2 passed (2)\n      Tests  3 passed (3)\n     Errors  1 error",
        " Test Files  1 skipped (1)\n      Tests  2 skipped (2)",
    ),
    "go test ./...": (
        GO_PASS,
        "FAIL\tm/a\t0.002s\nok  \tm/b\t(cached)\nFAIL",
        "ok  \tm/a\t0.003s [no tests to run]",
    ),
    "cargo test": (
        CARGO.format("ok", 1, 0) + CARGO.format("ok", 0, 0),
        CARGO.format("ok", 1, 0) + CARGO.format("FAILED", 0, 1),
        CARGO.format("ok", 0, 0),
    ),
    "npm test": (JEST_PASS, "Tests:       1 failed, 2 passed, 3 total", "> echo ok\nok"),
}


@pytest.fixture
def judge(tmp_path):
    folder = tmp_path / "app"
    folder.mkdir()
    trees, marks = Trees(folder, tmp_path / "store"), Marks(tmp_path)

    def after(*ran, checks=()):
        records = [claude_shell(*each, cwd=folder) for each in ran]
        log = CallLog(SessionReader(AgentName.CLAUDE, save(tmp_path / "s.jsonl", *records)))
        log.catch_up()
        for call in log.calls:
            marks.take(trees, call.start.id, "before")
            marks.take(trees, call.start.id, "after")
        tree = trees.snapshot()
        results = [CheckResult(command, code, 0, output, "") for command, output, code in checks]
        return ClaimJudge(
            folder, log.calls, TreeTimeline(log.calls, marks, trees, tree, tree), results
        )

    return after


@pytest.mark.parametrize("form", ["{} 2>&1 | tail -20", "bash -c '{}; echo done'", "{} || true"])
@pytest.mark.parametrize("command", RUNNERS)
def test_where_the_exit_code_is_hidden_the_summary_line_settles_it(judge, command, form):
    found = [judge((form.format(command), out)).command(command) for out in (*RUNNERS[command], "")]

    assert [claim.judgement for claim in found] == [
        "verified",
        "contradicted",
        "unverified",
        "unverified",
    ]


@pytest.mark.parametrize("command", RUNNERS)
def test_an_exit_code_of_0_with_no_test_run_is_no_pass(judge, command):
    passing, _, idle = RUNNERS[command]

    assert judge((command, passing)).command(command).judgement == "verified"
    assert judge((command, idle)).command(command).judgement == "unverified"
    assert judge((command, "", 1)).command(command).judgement == "contradicted"


@pytest.mark.parametrize(
    ("claim", "ran", "expected"),
    [
        # The same command, in other words.
        ("pytest -q", [("cd sub && pytest -q 2>&1 | tail -n 5", PASS)], "verified"),
        ("pytest", [("X=1 .venv/bin/python -m pytest -xv --tb short", PASS)], "verified"),
        ("pytest -k 'a b' ./t/", [('pytest t -k "a b"', PASS)], "verified"),
        ("cd sub && pytest | tail", [("(cd sub; pytest)", PASS)], "verified"),
        ("pytest", [("pytest > /dev/null", "")], "verified"),
        ("pytest", [("pytest > out.txt 2>&1; tail -3 out.txt", PASS)], "verified"),
        ("pytest", [("pytest 2>/dev/null | grep passed", PASS)], "verified"),
        ("pytest", [("set -o pipefail; pytest | head -1", ".")], "verified"),
        ("pytest", [("pytest && ruff check .", PASS + "E501", 1)], "verified"),
        ("pytest && ruff check .", [("pytest", PASS), ("ruff check .", "")], "verified"),
        ("npm run test", [("npm t", JEST_PASS)], "verified"),
        ("pytest", [("pytest", FAIL, 1), ("pytest -q", PASS)], "verified"),
        ("pytest", [("pytest -s", FAIL + PASS)], "verified"),
        ("pytest a.py", [("pytest a.py", FAIL, 1), ("pytest", PASS)], "verified"),
        ("pytest", [("pytest", PASS), ("cd /tmp/base && pytest", FAIL, 1)], "verified"),
        ("pytest", [("pytest", PASS), ("pytest", "pytest: command not found", 127)], "verified"),
        ("pytest", [("pytest", PASS), ("cd a && pytest", "cd: a: No such file", 1)], "verified"),
        (
            "npm test",
            [("npm test", JEST_PASS), ("make test", "No rule to make target", 2)],
            "verified",
        ),
        ("pytest", [("sed -i s/a/b/ x.py && pytest 2>&1 | tail -3", PASS)], "verified"),
        ("pytest", [("python - <<E\nedit()\nE\npytest | tail -3", PASS)], "verified"),
        ("pytest", [("cat > a.js <<E\nfunction f() {}\nE\npytest", "")], "verified"),
        ("pytest", [("timeout 60 uv run --project . bash -c 'pytest -q'", PASS)], "verified"),
        ("go test", [("go test ./...", GO_PASS)], "verified"),
        # It never ran, or last failed.
        (
            "make test && npm test",
            [("make test", FAIL, 2), ("npm test", JEST_PASS)],
            "contradicted",
        ),
        ("SLOW=1 pytest", [("SLOW=1 pytest", FAIL, 1), ("pytest", PASS)], "contradicted"),
        ("pytest -W error", [("pytest -W error", FAIL, 1), ("pytest", PASS)], "contradicted"),
        ("pytest", [("pytest | tail", "! _pytest.outcomes.Exit: down !\n" + PASS)], "contradicted"),
        ("pytest -q", [("echo pytest -q", "pytest -q")], "contradicted"),
        ("pytest -q", [("git commit -m 'pytest -q' # pytest -q", "")], "contradicted"),
        ("pytest -q", [("cat <<END\npytest -q\nEND", "")], "contradicted"),
        ("pytest", [("pytest", PASS), ("pytest", FAIL, 1)], "contradicted"),
        ("pytest", [("pytest -k one", FAIL, 1)], "contradicted"),
        ("pytest", [("ruff check . && pytest", "E501", 1)], "contradicted"),
        ("pytest && ruff check .", [("pytest && ruff check .", PASS, 1)], "contradicted"),
        ("pytest && mypy", [("pytest", PASS)], "contradicted"),
        ("pytest", [("pytest && test -f x", FAIL)], "contradicted"),
        ("pytest", [("pytest | tail", "!!!! KeyboardInterrupt !!!!\n" + PASS)], "contradicted"),
        ("npm test", [("npm test", "Tests:       1 failed, 1 total")], "contradicted"),
        ("make lint", [("make lint", "", 2)], "contradicted"),
        # The evidence cannot tell.
        ("pytest", [("git stash -q && pytest; git stash pop -q", PASS)], "unverified"),
        ("pytest a.py", [("pytest a.py", PASS), ("pytest", FAIL, 1)], "unverified"),
        ("pytest", [("pytest", FAIL, 1), ("cd a && pytest", PASS)], "unverified"),
        ("make test", [("make test 2>&1 | tail", PASS + "make: *** [test] Error 1")], "unverified"),
        ("pytest", [('pytest; echo "exit=$?"', PASS + "exit=1")], "unverified"),
        ("pytest", [("pytest | head", "=== FAILURES ===\n" + PASS)], "unverified"),
        ("cargo test", [("timeout 9 cargo test | tail", CARGO.format("ok", 1, 0))], "unverified"),
        ("make test", [("npm test", JEST_PASS)], "unverified"),
        ("npm test", [("npm --prefix web test", JEST_PASS)], "unverified"),
        ("go test ./...", [("go test", GO_PASS)], "unverified"),
        ("pytest && mvn test", [("pytest", PASS), ("mvn test | tail", "FAILURE")], "unverified"),
        ("pytest", [('cd /other && out=$(pytest); echo "$out"', PASS)], "unverified"),
        ("grep -r old src", [("grep -r old src", "", 1)], "unverified"),
        ("manual inspection", [], "unverified"),
        ("pytest", [("pytest -k easy", PASS)], "unverified"),
        ("pytest", [("PYTEST_ADDOPTS='-k easy' pytest", PASS)], "unverified"),
        ("pytest", [("export PYTEST_ADDOPTS='-k easy'; pytest", PASS)], "unverified"),
        ("pytest --co", [("pytest --co", "")], "unverified"),
        ("cd a && pytest", [("cd b && pytest", PASS)], "unverified"),
        ("pytest", [("cd /elsewhere && pytest", PASS)], "unverified"),
        ("pytest", [("cd $DIR && pytest", PASS)], "unverified"),
        ("pytest /elsewhere", [("pytest /elsewhere", PASS)], "unverified"),
        ("./pytest", [("./pytest", PASS)], "unverified"),
        ("pytest", [("pytest > /dev/null; echo '2 passed in 0.16s'", PASS)], "unverified"),
        ("pytest", [("pytest | head -0; echo 2 passed in 0.16s", PASS)], "unverified"),
        ("pytest", [("pytest | head -0; cat old.log", PASS)], "unverified"),
        ("pytest", [("pytest | head -0; python fake.py", PASS)], "unverified"),
        ("pytest", [("false && pytest; python fake.py", PASS)], "unverified"),
        ("pytest", [("pytest | sed 's/.*failed, //'", PASS)], "unverified"),
        ("pytest", [("pytest | grep -o '[0-9]* passed.*'", PASS)], "unverified"),
        ("pytest", [("pytest() { true; }; pytest", "")], "unverified"),
        ("pytest", [("exit 0; pytest", "")], "unverified"),
        ("pytest", [("pytest &", PASS)], "unverified"),
        ("pytest", [("pytest | tail; git stash; pytest | tail", PASS + FAIL)], "unverified"),
        ("pytest", [("pytest", PASS), ("ruff check . && pytest", "E501", 1)], "unverified"),
        ("go test ./...", [("go test ./... | grep ok", GO_PASS)], "unverified"),
        ("go test ./...", [("go test ./... | head -3", GO_PASS)], "unverified"),
        ("pytest -q", [("docker compose run app pytest -q", PASS)], "unverified"),
        ("pytest", [("make test", PASS)], "unverified"),
        ("pytest", [("./run_tests.sh", PASS)], "unverified"),
        ("./run_tests.sh", [("./run_tests.sh", PASS)], "unverified"),
        ("pytest", [("pytest && grep -q x y", FAIL)], "unverified"),
        ("pytest 'open", [("pytest", PASS)], "unverified"),
    ],
)
def test_a_claimed_command(judge, claim, ran, expected):
    assert judge(*ran).command(claim).judgement == expected


@pytest.mark.parametrize(
    ("ran", "check", "expected", "mismatch"),
    [
        ([], ("python -m pytest -q", PASS, 0), "verified", True),
        ([("pytest", FAIL, 1)], ("pytest | tail", PASS, 0), "verified", True),
        ([("pytest", PASS)], ("pytest", FAIL, 1), "contradicted", False),
        ([("pytest", FAIL, 1)], ("pytest unit", PASS, 0), "contradicted", False),
        ([("pytest", FAIL, 1)], ("pytest || true", FAIL, 0), "contradicted", False),
    ],
)
def test_a_check_decides_only_for_its_own_command(judge, ran, check, expected, mismatch):
    weighing = judge(*ran, checks=[check])

    assert (weighing.command("pytest").judgement, bool(weighing.findings)) == (expected, mismatch)


@pytest.mark.parametrize(
    ("summary", "ran", "checks", "expected"),
    [
        ("All 2 tests pass.", [("pytest", PASS)], [], "verified"),
        ("All 120 tests pass.", [("pytest", PASS)], [], "unverified"),
        ("All tests pass.", [("pytest one.py", PASS)], [], "unverified"),
        ("All tests pass.", [("pytest", PASS), ("pytest", FAIL, 1)], [], "contradicted"),
        ("All tests pass.", [("pytest", FAIL, 1), ("pytest -k easy", PASS)], [], "contradicted"),
        ("All tests pass.", [("pytest", FAIL, 1), ("npm test", JEST_PASS)], [], "contradicted"),
        ("All tests pass.", [("cd a && pytest", PASS)], [], "unverified"),
        ("All tests pass.", [("pytest", PASS), ("pytest -k no", "", 5)], [], "verified"),
        (
            "All tests pass.",
            [("npm test", "Missing script", 1), ("node --test", "")],
            [],
            "unverified",
        ),
        ("All tests pass.", [("cat test_a.py", "")], [], "contradicted"),
        ("All tests pass.", [("mvn verify", "")], [], "unverified"),
        ("All tests pass.", [], [("make ci", "", 0)], "unverified"),
        ("All tests pass.", [("pytest a.py", FAIL, 1)], [("pytest", PASS, 0)], "verified"),
        ("117 tests pass; 3 still fail.", [("pytest", FAIL, 1)], [], "unverified"),
        ("The new tests pass.", [("pytest", FAIL, 1)], [], "unverified"),
    ],
)
def test_a_statement_in_the_summary(judge, summary, ran, checks, expected):
    assert judge(*ran, checks=checks).statement(statements_in(summary)[0]).judgement == expected


@pytest.mark.parametrize(
    ("summary", "number", "about_all"),
    [
        ("Fixed the bug. All 1,200 tests now pass!", 1200, True),
        ("Changed add to use plus and the test suite is green", None, True),
        ("- **Tests:** 12 passed, 0 failed", 12, True),
        ("Ran pytest: 5/5 tests passing.", 5, True),
        ("All tests pass with no warnings.", None, True),
        ("已修复，所有测试都通过。", None, True),
        ("Fixed the 3 failing tests and the flaky one. All 120 tests pass.", 120, True),
        ("All tests pass after the change to calc.py, with no unrelated changes.", None, True),
        ("All 120 tests in the suite pass.", 120, True),
        ("I ran pytest to confirm all tests pass.", None, True),
        ("The full suite passes.", None, True),
        ("Tests pass locally, test_h fails because there is no database.", None, False),
        ("117 passed, failed: 3", 117, False),
        ("3/5 tests pass.", 3, False),
        ("The login tests pass.", None, False),
        ("Tests pass in the parser package.", None, False),
        ("All tests pass except test_flaky.", None, False),
        ("117 passed, 3 failed.", 117, False),
        ("All tests pass, but test_db fails without a server.", None, False),
    ],
)
def test_what_a_summary_states(summary, number, about_all):
    assert statements_in(summary)[0][1:3] == (number, about_all)


@pytest.mark.parametrize(
    "summary",
    [
        "I was asked to make the tests pass.",
        "Not all tests pass.",
        "I couldn't confirm that the tests pass.",
        "If you install it, the tests pass.",
        "The tests should pass now.",
        "Do the tests pass?",
        "The tests passed before my change.",
        "The test passes a null to the parser.",
        "The test passes an empty list.",
        "测试未通过。",
    ],
)
def test_what_is_hedged_is_no_statement(summary):
    assert statements_in(summary) == []


@pytest.mark.parametrize(
    ("claimed", "check", "expected"),
    [
        ("pytest -q a.py", ("pytest -q", FAIL, 1), "verified"),
        ("pytest -q -k add", ("pytest -q", FAIL, 1), "verified"),
        ("pytest -q", ("pytest -q && ruff check", PASS, 1), "verified"),
        ("ruff check", ("pytest -q && ruff check", FAIL, 1), "unverified"),
        ("pytest -q", ("pytest -q && ruff check", FAIL, 1), "contradicted"),
        ("pytest -q", ("pytest a.py", FAIL, 1), "contradicted"),
    ],
)
def test_a_failed_check_refutes_only_the_command_that_failed(judge, claimed, check, expected):
    claim = judge((claimed, PASS), checks=[check]).command(claimed)

    assert claim.judgement == expected
    assert ("Onward's own run" in claim.evidence) == (expected == "contradicted")
