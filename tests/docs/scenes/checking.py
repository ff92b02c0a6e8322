"""Scenes for the pages on checking an agent's work."""

from tests.rig.guard import Session
from tests.rig.machine import MENDED, TEST
from tests.rig.script import Say, Write, report


def audit(scene):
    scene.machine.run(task="limits")


def audit_a_session(scene):
    session = Session(scene.machine).prompt("Fix add()")
    session.write({"calc.py": MENDED}).shell("pytest -q")
    session.write({"calc.py": "def add(a, b):\n    return sum([a, b])\n"})
    session.stop("I fixed add() and tidied it. All tests pass.")
    scene.ids["5cd808f5"] = session.id


def guard_your_sessions(scene):
    scene.machine.write({".onward.toml": 'checks = ["pytest -q"]\n'})


def set_up_a_project(scene):
    scene.machine.write({"calc.py": MENDED})
    scene.machine.commit()


def deal_with_a_hold(scene):
    """Two tasks are held for changing a test. Asked again, the agent of `fix-add` fixes add()."""
    machine, turns = scene.machine, []
    machine.model.next_turn = lambda _: turns.pop(0) if turns else Say("That is all.")
    for task in ("fix-add", "fix-test"):
        turns += [Write("test_calc.py", TEST.replace("5", "-1")), *report(task=task) * 2]
        held = machine.run("--worktree", "--check", "pytest -q", task=task)
        assert [hold["kind"] for hold in held["holds"]] == ["tests_changed"]
    turns += [Write("test_calc.py", TEST), Write("calc.py", MENDED), *report(task="fix-add")]
