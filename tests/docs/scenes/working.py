"""Scenes for the guides on delegating, landing and cleaning up."""

import json
import re

from tests.rig.machine import MENDED
from tests.rig.script import Say, Write, report, review

DOCUMENTED = 'def add(a, b):\n    """Return the sum."""\n    return a + b\n'
# For each task: the file that its agent writes, the content at each step, and its summary.
WORK = {
    "fix-add": ("calc.py", (MENDED, DOCUMENTED), "add() now returns the sum."),
    "double": ("double.py", ("def double(n):\n    return 2 * n\n",), "Added double()."),
    "halve": ("halve.py", ("def halve(n):\n    return n / 2\n",), "Added halve()."),
}


def script_the_work(machine):
    """Makes the model do the tasks in WORK, and find one fault in any review."""
    steps = {}

    def next_turn(request):
        before, _, prompt = json.dumps(request).rpartition("Onward is supervising")
        if "You may only read" in prompt:
            return review("add() has no docstring.")
        task = re.match(r' your work on the task \\"([\w-]+)', prompt)
        if task is None:
            return Say("That is all.")
        path, contents, summary = WORK[task[1]]
        content = contents[-1 if "Onward is supervising" in before else 0]
        turns = [Write(path, content), *report(task=task[1], summary=summary)]
        return next(steps.setdefault((task[1], before), iter(turns)), Say("That is all."))

    machine.model.next_turn = next_turn


def delegate_a_task(scene):
    script_the_work(scene.machine)


def run_tasks_side_by_side(scene):
    script_the_work(scene.machine)
    scene.machine.write({"calc.py": MENDED})
    scene.machine.commit()
    scene.machine.onward("init", "--yes")
    scene.machine.commit()


def review_and_land(scene):
    script_the_work(scene.machine)
    scene.machine.run("--worktree", "--check", "pytest -q", prompt="fix add()", task="fix-add")


def retry_or_undo(scene):
    review_and_land(scene)


def see_costs_and_clean_up(scene):
    review_and_land(scene)
