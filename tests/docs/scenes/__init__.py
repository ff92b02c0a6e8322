"""What each page's examples take for granted.

The page `some-name.md` has the function `some_name(scene)`, in any module of this folder.
"""

import json
import pkgutil
import re
from importlib import import_module
from types import SimpleNamespace

from tests.rig.machine import MENDED
from tests.rig.script import Say, Write, receipt, report


def set_the_scene(page, request):
    """Return the people's machines, and what the page's made-up ids stand for.

    A line that has a key of `servers` in it is left running, by the function that the key names.
    """
    machine = request.getfixturevalue("machine")
    oblige(machine)
    scene = SimpleNamespace(
        machine=machine, people={"Alice": machine}, ids={}, fixture=request.getfixturevalue
    )
    scene.servers = {}
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        if prepare := getattr(import_module(module.name), page.replace("-", "_"), None):
            prepare(scene)
    return scene


def oblige(machine):
    """Its model does any task, and finds nothing in any review."""
    steps = {}

    def next_turn(request):
        before, _, prompt = json.dumps(request).rpartition("Onward is supervising")
        task = re.match(r' your work on the task \\"([\w-]+)', prompt)
        if task is None or "You may only read" in prompt:
            return Say(receipt())
        turns = [Write("calc.py", MENDED), Write(f"{task[1]}.txt", ""), *report(task=task[1])]
        if "/ep/result.json" in prompt:
            turns[2] = Write("ep/result.json", receipt())
        turns = turns[2:] if "think it through" in prompt else turns
        return next(steps.setdefault((task[1], len(before)), iter(turns)), Say("That is all."))

    machine.model.next_turn = next_turn
