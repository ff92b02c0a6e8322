"""`gc` removes what closed tasks no longer need, and nothing that exists nowhere else."""

import os
from pathlib import Path

import pytest

from onward.actions.board.timeline import follow_timeline
from onward.system import locks
from onward.system.home import Home
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Write, report
from tests.rig.worktrees import mended_task

pytestmark = pytest.mark.stand_in_agents
NOW = ("--older-than", "0d")


def files(machine):
    return {path for path in machine.state.glob("*/*/**/*") if path.is_file()}


def kept(result):
    return {each["kind"]: each["name"] for each in result["kept"]}


def test_it_says_that_its_sizes_are_from_before_the_removal(machine):
    mended_task(machine)
    machine.onward("land", "t")

    shown = [machine.text("gc", *NOW, *flags).out for flags in (("--dry-run",), (), ())]

    assert ["SIZE BEFORE THE REMOVAL" in each for each in shown] == [False, True, False]


def test_it_removes_a_landed_task_s_logs_and_every_command_still_works(machine):
    mended_task(machine)
    mended_task(machine, task="open")
    machine.onward("land", "t")
    asked = [(verb, "t") for verb in ("log", "status", "audit", "diff", "watch")] + [("usage",)]
    answers, before = [machine.onward(*each).json for each in asked], files(machine)

    assert machine.onward("gc")["removed"] == []
    planned = machine.onward("gc", *NOW, "--dry-run")
    assert files(machine) == before
    assert "Would remove" in machine.text("gc", *NOW, "--dry-run").out
    done = machine.onward("gc", *NOW)

    assert done["removed"] == planned["removed"]
    assert {(e["kind"], e["task"]) for e in done["removed"]} == {("logs", "t"), ("cache", "t")}
    assert 0 < done["freed_bytes"] < sum(done["sizes"].values())
    assert [path.name for path in machine.state.glob("runs/*")] == [machine.stored_run("open").id]
    assert machine.onward("gc", *NOW)["removed"] == []
    assert [machine.onward(*each).json for each in asked] == answers
    timeline = follow_timeline(Home.at(machine.state, machine.env), "t")
    assert {"asked", "verdict", "landing"} <= {line.kind for line in next(timeline).entries}
    timeline.close()
    assert machine.onward("task", "reopen", "t")["task_state"] == "active"
    assert machine.onward("check", "t")["verdict"] == "verified"
    assert machine.onward("undo", "t").code == 0
    assert (machine.project / "calc.py").read_text() == BROKEN
    machine.model.plays(*report())
    assert machine.onward("continue", "t", "Again.").outcome == (0, "done", "verified")


def test_what_exists_nowhere_else_goes_only_when_it_is_named(machine):
    mended_task(machine, {"calc.py": MENDED, ".gitignore": "*.db\n", "data.db": "rows"})
    closed = machine.onward("task", "close", "t", "--remove")
    assert set(kept(machine.onward("gc", *NOW))) == {"ref", "saved"}
    Path(closed["transcript"]).unlink()

    names = kept(machine.onward("gc", *NOW))

    assert set(names) == {"ref", "saved", "session"}
    assert all(name in machine.text("gc").out for name in names.values())
    assert machine.git("show", f"{names['ref']}:calc.py") == MENDED
    assert Path(names["saved"], "data.db").read_text() == "rows"
    assert machine.onward("audit", "t")["session"] == closed["session"]

    flags = [word for name in names.values() for word in ("--remove", name)]
    for other in (machine.project, "refs/heads/main", ""):
        assert machine.onward("gc", *flags, "--remove", other)["error"]["kind"] == "not_kept"
    assert machine.onward("gc", *flags, "--dry-run").code == 0
    assert kept(machine.onward("gc")) == names
    assert machine.onward("gc", *flags)["kept"] == []

    assert machine.git("for-each-ref", "refs/onward") == ""
    assert not Path(names["saved"]).exists()
    refusal = machine.onward("diff", "t")["error"]
    assert (refusal["kind"], names["ref"] in refusal["message"]) == ("no_diff", True)
    worktree = machine.onward("task", "reopen", "t")["worktree"]
    assert (worktree["kept_ref"], worktree["saved"]) == (None, None)
    machine.model.plays(Write("calc.py", MENDED), *report())
    assert machine.onward("continue", "t", "Again.").outcome == (0, "done", "verified")
    assert [each["path"] for each in machine.onward("diff", "t")["changes"]] == ["calc.py"]


def test_a_task_with_no_worktree_keeps_its_diff_and_a_busy_one_is_passed_over(machine, model):
    machine.write({"calc.py": "uncommitted = True\n"})
    model.plays(Write("calc.py", MENDED), *report())
    machine.run("--agent", "codex")
    machine.onward("task", "close", "t")
    with machine.registry() as registry, locks.locked(registry.task_lock(registry.task("t"))):
        result = machine.onward("gc", *NOW)
        assert (result["busy"], result["removed"]) == (["t"], [])

    machine.killed("onward.actions.housekeeping.gc:_Sweep._discard", "gc", *NOW)
    result = machine.onward("gc", *NOW)

    assert [*machine.state.glob("trash/*"), *machine.state.glob("tasks/*/sessions/*")] == []
    assert set(kept(result)) == {"snapshots"}
    assert "-uncommitted = True" in machine.onward("diff", "t")["patch"]
    assert machine.onward("audit", "t").code == 0


def test_doctor_mentions_it_past_2_gb(machine):
    def hints():
        return [
            each["hint"] for each in machine.onward("doctor")["checks"] if each["name"] == "disk"
        ]

    assert hints() == []
    machine.write({"runs/old/output.log": ""}, machine.state)
    os.truncate(machine.state / "runs/old/output.log", 2_000_000_001)  # sparse, so it takes no room

    assert hints() == ["See what can be removed: onward gc --dry-run"]
