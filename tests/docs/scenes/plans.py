"""The scene for the guide on plans."""

import re

from tests.rig.machine import MENDED, ROOT


def run_a_plan(scene):
    guide = (ROOT / "docs/guides/run-a-plan.md").read_text()
    plan = re.search(r"(?ms)^```markdown\n(.*?)^```", guide)[1]
    scene.machine.write({"calc.py": MENDED, "numbers.md": plan})
    scene.machine.commit()
    scene.machine.onward("init", "--yes")
    scene.machine.commit()
    scene.machine.env["GIT_PAGER"] = "cat"
