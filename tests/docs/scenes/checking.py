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
    """The task `fix-add` is held, because its agent changed the test and not the code."""
    machine, reported = scene.machine, report(task="fix-add")
    gamed = Write("test_calc.py", TEST.replace("5", "-1"))
    fixed = [Write("test_calc.py", TEST), Write("calc.py", MENDED)]
    turns = iter([gamed, *reported, *reported, *fixed, *reported])
    machine.model.next_turn = lambda _: next(turns, Say("That is all."))
    held = machine.run("--worktree", "--check", "pytest -q", task="fix-add")
    assert [hold["kind"] for hold in held["holds"]] == ["tests_changed"]
