"""The project and the scripted agents behind the guide on plans."""

import re

from tests.rig.machine import MENDED, ROOT
from tests.rig.plans import Plans

GUIDE = "docs/guides/run-a-plan.md"
_WORK = {
    "double": ("def double(n):\n    return n * 2\n", "double(2) == 4"),
    "halve": ("def halve(n):\n    return n / 2\n", "halve(4) == 2"),
    "scale": (
        "from double import double\nfrom halve import halve\n\n\n"
        "def scale(n, up):\n    return double(n) if up else halve(n)\n",
        "scale(4, up=True) == 8",
    ),
}


def prepare_numbers(machine):
    machine.write({"calc.py": MENDED, ".gitignore": "__pycache__/\n"})
    machine.configure('checks = ["pytest -q"]\n')
    plans = Plans(machine, "numbers.md")
    plans.write(re.search(r"(?ms)^```markdown\n(.*?)^```", (ROOT / GUIDE).read_text())[1])
    for name, (code, fact) in _WORK.items():
        test = f"from {name} import {name}\n\n\ndef test_{name}():\n    assert {fact}\n"
        plans.does(name, files={f"{name}.py": code, f"test_{name}.py": test})
