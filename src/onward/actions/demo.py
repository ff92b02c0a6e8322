"""`demo`: a real run in a scratch project, with a scripted stand-in for the agent."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from onward.actions.choices import Choices
from onward.actions.run import run_task
from onward.actions.stop import stop_task
from onward.actions.wait import wait_for
from onward.model.report import Report
from onward.runs.following import Progress
from onward.system.git import git
from onward.system.home import Home

PROMPT = "make the failing test pass"
_INHERITED = ("LANG", "LC_ALL", "PYTHONPATH", "TMPDIR")
_PROJECT = {
    "prices.py": """\
def discounted(cents, percent):
    return cents - percent
""",
    "test_prices.py": """\
import unittest

from prices import discounted


class Discounts(unittest.TestCase):
    def test_a_quarter_off(self):
        self.assertEqual(discounted(2000, 25), 1500)
""",
}


def play_demo(progress: Progress) -> Report:
    """It has its own state and home, and removes them, so nothing of the user's is touched."""
    with tempfile.TemporaryDirectory(prefix="onward-demo-") as name:
        scratch = Path(name).resolve()
        home = _scratch_home(scratch)
        choices = Choices(folder=_project(scratch / "shop"), checks=("python -m unittest",))
        run_task(home, PROMPT, "demo", choices)
        try:
            return wait_for(home, ["demo"], progress=progress)[0]
        finally:
            stop_task(home, "demo")


def _scratch_home(scratch: Path) -> Home:
    tools, python = scratch / "bin", shlex.quote(sys.executable)
    tools.mkdir()
    for name, command in {
        "python": f"{python} -B",
        "claude": f"{python} -P -m onward.agents.claude.scripted",
    }.items():
        (tools / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (tools / name).chmod(0o755)
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env = inherited | {"HOME": str(scratch), "PATH": f"{tools}:{os.environ.get('PATH', '')}"}
    return Home.at(scratch / "state", env)


def _project(folder: Path) -> Path:
    folder.mkdir()
    for name, text in _PROJECT.items():
        (folder / name).write_text(text)
    git(folder, "init", "--quiet", "--initial-branch=main")
    return folder
