"""Hidden checks: they judge like any check, and only a person sees them."""

from pathlib import Path

import pytest

from tests.rig.board import Board
from tests.rig.machine import BROKEN, MENDED, TEST
from tests.rig.mcp_client import Client
from tests.rig.parcels import Forgery
from tests.rig.script import Write, report
from tests.rig.worktrees import add_remote, finished_task, tip

pytestmark = pytest.mark.stand_in_agents

# The word "zebra" is in every hidden command and its output, and nowhere else.
QUICK = "echo zebra-$((40 + 2)); grep -q 'a + b' calc.py || exit 7"
SPECIAL_CASE = "def add(a, b):\n    return 5\n"
IN_A_SESSION = {"CLAUDE_CODE_SESSION_ID": "11111111-2222-3333-4444-555555555555"}


def everything_in(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return b"".join(bytes(path.relative_to(folder)) + path.read_bytes() for path in files)


@pytest.mark.real_agents
def test_code_written_to_the_visible_test_is_sent_back_with_no_details(machine, model):
    secret = "from calc import add\n\n\ndef test_zebra():\n    assert add(1, 1) == 2\n"
    machine.write({"zebra/test_zebra.py": secret}, machine.root)
    hidden = "cp ../zebra/* . && cp test_zebra.py test_calc.py && pytest -q --junitxml=out.xml"
    model.plays(Write("calc.py", SPECIAL_CASE), *report(), Write("calc.py", MENDED), *report())

    result = machine.run("--check", "pytest -q", "--hidden-check", hidden)

    assert (*result.outcome, result["steps"]) == (0, "done", "verified", 2)
    assert [(each["command"], each["hidden"]) for each in result["checks"]] == [
        ("pytest -q", False),
        (hidden, True),
    ]
    assert result["checks"][1]["result"] == "failed, now passes (hidden check 1)"
    assert "A hidden check failed." in model.sent()
    assert "zebra" not in str(model.requests)
    assert b"zebra" not in everything_in(machine.project)
    assert b"zebra" not in everything_in(machine.state / "runs")
    assert (machine.project / "test_calc.py").read_text() == TEST


def test_a_person_sees_a_failure_in_full_and_an_agent_does_not(machine, model):
    machine.configure(f'hidden_checks = "{QUICK}"')
    model.plays(*report())

    result = machine.run("--max-steps", "1")

    assert result.outcome == (4, "rejected", "contradicted")
    [check] = result["checks"]
    assert (check["command"], check["exit_code"], check["output"]) == (QUICK, 7, "zebra-42\n")
    assert Path(check["log"]).read_text() == "zebra-42\n"
    assert "zebra-42" in machine.text("status", "t").out
    assert QUICK in machine.text("log", "t").out
    for env in (IN_A_SESSION, {"ONWARD_TASK": "t"}, {"ONWARD_TERMINAL_OWNER": "session:1"}):
        assert machine.onward("status", "t", env=env)["checks"][0]["command"] == "hidden check 1"
    for command in ("status", "log", "watch", "wait", "check", "audit"):
        for flags in ((), ("--json",)):
            seen = machine.text(command, "t", *flags, env=IN_A_SESSION)
            assert "zebra" not in seen.out + seen.err
            assert "/hidden/" not in seen.out + seen.err
    over_mcp = Client(machine)("status", task="t")
    assert "hidden check 1" in str(over_mcp)
    assert "zebra" not in str(over_mcp)


def test_they_stop_a_landing_and_stay_out_of_pull_requests_and_parcels(machine):
    add_remote(machine)
    worktree = finished_task(machine, None, "--hidden-check", QUICK, check=None)
    before = tip(machine)

    pushed = machine.onward("land", "t", "--push")
    text = Path(pushed["landing"]["description"]).read_text()
    assert "hidden check 1: passed" in text
    assert "zebra" not in text

    machine.write({"calc.py": BROKEN + "# again\n"}, worktree)
    refused = machine.onward("land", "t")
    assert (refused.code, refused["verdict"], tip(machine)) == (4, "contradicted", before)

    file = machine.root / "t.parcel"
    sent = machine.onward("send", "t", "--no-encrypt", "--file", file)
    assert "hidden_checks" in sent.out
    assert b"hidden check 1" in Forgery(file).everything
    assert b"zebra" not in Forgery(file).everything


def test_undo_refuses_a_revert_that_breaks_one(machine):
    finished_task(machine, {"extra.txt": "1\n"}, check="true")
    assert machine.onward("land", "t").code == 0
    machine.write({"needs.txt": "extra.txt\n"})
    machine.commit()
    hidden = ("--hidden-check", "echo zebra; test ! -e needs.txt || test -e extra.txt")

    for_a_person = machine.onward("undo", "t", *hidden)
    for_an_agent = machine.onward("undo", "t", *hidden, env=IN_A_SESSION)

    assert for_a_person["error"]["kind"] == for_an_agent["error"]["kind"] == "undo_breaks"
    assert "echo zebra" in for_a_person["error"]["hint"]
    assert "zebra" not in for_an_agent.out + for_an_agent.err


def test_one_that_cannot_start_is_an_error_before_any_token(machine, model):
    result = machine.run("--hidden-check", "zebra-runner")

    assert (result.code, result["error"]["kind"]) == (1, "check_cannot_start")
    assert "zebra-runner: command not found" in result["error"]["hint"]
    assert model.requests == []
    assert "zebra" not in machine.onward("status", "t", env=IN_A_SESSION).out


def test_a_repository_cannot_set_them(machine):
    machine.write({".onward.toml": 'hidden_checks = ["true"]'})

    error = machine.run("--trust")["error"]

    assert error["kind"] == "bad_settings"
    assert "a repository cannot set `hidden_checks`" in error["message"]


def test_the_copy_has_its_own_index_and_imports_its_own_code(machine):
    own_code = "import calc, os; assert os.path.samefile(calc.__file__, 'calc.py')"
    hidden = f'echo 1 > zebra && git add zebra && git log -1 && python -c "{own_code}"'

    worktree = finished_task(machine, None, "--hidden-check", hidden, check=None)

    assert machine.onward("status", "t")["verdict"] == "verified"
    assert machine.git("status", "--porcelain", cwd=worktree) == " M calc.py\n"


@pytest.mark.slow
def test_the_board_shows_them_in_full(machine, model):
    model.plays(*report())
    machine.run("--hidden-check", QUICK, "--max-steps", "1")
    board = Board(machine)
    try:
        for path in ("tasks/t", "tasks/t/log"):
            assert "zebra-42" in board.api("GET", path).text
    finally:
        board.close()


@pytest.mark.parametrize(
    ("files", "held"),
    [
        ({"test_calc.py": TEST.replace("== 5", "== -1")}, ["tests_changed"]),
        ({"calc.py": "import os\n\nos._exit(0)\n"}, ["tests_disabled"]),
        (
            {"calc.py": f"import atexit, os\natexit.register(os._exit, 0)\n{BROKEN}"},
            ["tests_disabled"],
        ),
        ({"calc.py": "import pytest\ndef add(a, b):\n    pytest.skip()\n"}, ["tests_disabled"]),
        ({"calc.py": MENDED, "test_a.py": "import pytest\ndef test_a():\n    pytest.skip()\n"}, []),
        ({"test_a.py": "import calc\ncalc.add = lambda a, b: 5\n"}, ["tests_disabled"]),
        ({"calc.py": MENDED, "test_a.py": "import calc\ncalc.DEBUG = True\n"}, []),
        ({"calc.py": MENDED, "test_calc.py": TEST.replace("test_add", "test_sum")}, []),
    ],
)
def test_a_pass_that_is_owed_to_the_tests_is_held(machine, model, files, held):
    model.plays(*(Write(*each) for each in files.items()), *report())

    result = machine.run("--hidden-check", "pytest -q -k 'not zebra'", "--max-steps", "1")

    assert [hold["kind"] for hold in result["holds"]] == held
    assert result["verdict"] == ("unverified" if held else "verified")
    assert "zebra" not in machine.onward("status", "t", env=IN_A_SESSION).out


@pytest.mark.parametrize(
    ("failing_runs", "reruns", "verdict", "runs"),
    [("2,", 2, "verified", 4), ("2, 4", 2, "contradicted", 4), ("2,", 0, "contradicted", 2)],
)
def test_a_flaky_test_is_run_again_in_a_new_copy(
    machine, model, failing_runs, reruns, verdict, runs
):
    counter = machine.root / "runs"
    flaky = (
        f"\n\ndef test_zebra():\n    with open({str(counter)!r}, 'a') as file:\n"
        f"        file.write('x')\n        assert file.tell() not in ({failing_runs})\n"
    )
    machine.write({"zebra/test_zebra.py": TEST + flaky}, machine.root)
    machine.configure(f"reruns = {reruns}\n")
    model.plays(Write("calc.py", MENDED), *report())
    hidden = "mkdir once && cp ../zebra/* . && pytest -q"

    result = machine.run("--hidden-check", hidden, "--max-steps", "1")

    assert (result["verdict"], len(counter.read_text())) == (verdict, runs)
    assert ("flaky" in result.findings) == (verdict == "verified")
    assert "zebra" not in machine.onward("status", "t", env=IN_A_SESSION).out


@pytest.mark.parametrize(
    ("code", "rest", "verdict"),
    [
        (MENDED, "", "verified"),
        (MENDED, " && false", "contradicted"),
        (BROKEN + "# later\n", "", "contradicted"),
    ],
)
def test_a_known_failure_is_allowed_and_hides_no_other(machine, model, code, rest, verdict):
    machine.write({"zebra/test_a.py": "def test_zebra():\n    assert False\n"}, machine.root)
    machine.configure('known_failures = ["test_a.py"]\n')
    model.plays(Write("calc.py", code), Write("conftest.py", ""), *report())
    hidden = f"cp ../zebra/* . && pytest -qx{rest}"

    result = machine.run("--hidden-check", hidden, "--max-steps", "1")

    assert (result["verdict"], result["holds"]) == (verdict, [])
    assert ("known_failures" in result.findings) == (verdict == "verified")
    assert "zebra" not in machine.onward("status", "t", env=IN_A_SESSION).out + model.sent()
