"""A database that was emptied or deleted is not taken for a first start."""

import pytest

from tests.rig.script import report

pytestmark = pytest.mark.stand_in_agents


@pytest.mark.parametrize("left", [b"", None], ids=["emptied", "deleted"])
def test_a_lost_database_is_damaged_and_both_ways_back_work(machine, model, left):
    model.plays(*report(), *report())
    machine.run()
    database = machine.state / "onward.db"
    with machine.registry() as registry:
        registry.database.query("VACUUM INTO ?", str(backup := machine.root / "backup.db"))

    def lose():
        for file in machine.state.glob("onward.db*"):
            file.unlink(missing_ok=True)
        if left is not None:
            database.write_bytes(left)

    lose()
    error, doctor = machine.onward("status")["error"], machine.text("doctor")
    assert (error["kind"], doctor.code) == ("database_damaged", 1)
    assert "damaged-" in doctor.out
    assert (database.read_bytes() if database.exists() else None) == left

    database.write_bytes(backup.read_bytes())
    assert machine.onward("status", "t")["state"] == "done"

    lose()
    [command] = [line for line in machine.text("status").err.splitlines() if "sh -c" in line]
    assert machine.execute("sh", "-c", command[command.index("sh -c") :]).code == 0
    assert machine.run()["state"] == "done"


def test_an_empty_file_from_a_killed_first_start_is_made_anew(bare_machine):
    bare_machine.write({"onward.db": b"", "onward.lock": b""}, bare_machine.state)

    assert bare_machine.onward("status").code == 0
