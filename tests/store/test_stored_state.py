"""What a release stored must open in every later one. The fixtures are never edited."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.rig import stand_in
from tests.rig.script import report

FIXTURES = Path(__file__).parents[1] / "fixtures"


def load(machine, fixture):
    machine.state.mkdir(parents=True)
    dump = (FIXTURES / fixture).read_text().replace("/scratch", str(machine.root))
    with closing(sqlite3.connect(machine.state / "onward.db")) as database:
        database.executescript(dump)


def test_a_version_1_database_opens_whole_and_goes_on(bare_machine):
    machine = bare_machine
    load(machine, "state-1.sql")

    status = machine.onward("status", "t")

    assert status.outcome == (4, "rejected", "contradicted")
    assert (status["lease"]["owner"], status["checks"][0]["command"]) == ("ada", "pytest -q")
    assert (status["summary"], status["claims"][0]["text"]) == ("It is DONE.", "pytest -q")
    stand_in.install(machine, "finish(sys.stdin.read())")
    resumed = machine.onward("continue", "t", "--owner", "ada", "--check", "true")
    assert (resumed["state"], "No new dependencies." in resumed["summary"]) == ("done", True)


def test_a_version_2_database_opens_whole_and_goes_on(bare_machine):
    machine = bare_machine
    load(machine, "state-2.sql")

    status, log = machine.onward("status", "t"), machine.onward("log", "t").json

    assert (status["state"], status["open_findings"]) == ("done", ["None is not handled."])
    assert [each["verdict"] for each in log if "verdict" in each] == ["contradicted", "verified"]
    assert [each["answer"] for each in log if each["kind"] == "question"] == ["yes"]
    stand_in.install(machine, "finish(sys.stdin.read())")
    resumed = machine.onward("continue", "t", "More.", "--check", "true")
    assert (resumed["state"], "More." in resumed["summary"]) == ("done", True)


def test_a_version_1_handoff_opens_whole(bare_machine):
    shutil.copy(FIXTURES / "handoff-1.md", bare_machine.project / "HANDOFF.md")

    found = bare_machine.onward("handoff", "check")

    assert (found["status"], found["date"], found["warnings"]) == ("in_progress", "2026-12-25", [])
    assert found["next_steps"] == ["Mend add."]
    assert {"path": "calc.py", "state": "changed"} in found["artifacts"]


def test_a_version_1_parcel_opens_whole_and_both_sessions_resume(machine):
    machine.git("checkout", "-q", "--orphan", "empty")
    parcel, passphrase = FIXTURES / "parcel-1.zip", {"ONWARD_PASSPHRASE": "version one"}

    taken = machine.onward("take", parcel, "--trust", env=passphrase)

    folder = Path(taken["folder"])
    assert machine.git("log", "-1", "--format=%s", cwd=folder) == "Unpushed\n"
    changes = machine.git("status", "--porcelain", "-z", cwd=folder).split("\0")
    assert set(changes) == {" M calc.py", "AM staged", " D test_calc.py", "?? new 文", ""}
    assert "Make the failing test pass." in taken["handoff"]
    for role, said in (("implement", "said-to-claude"), ("test", "said-to-codex")):
        machine.model.plays(*report())
        assert machine.onward("continue", "t", "Go on.", "--role", role)["state"] == "done"
        assert said in machine.model.sent()
