"""A run, a review, a conflict and a hand-over with your own agents. It spends real money.

    REAL_AGENTS=claude,codex .venv/bin/pytest tests/real_accounts/trial.py

pytest collects this file only when it is named.
docs/reference/real-accounts.md says what it touches.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, TEST, VENV_BIN

# Read on import, as the suite's fixtures then hide the user's home and keys.
USERS_ENV = dict(os.environ)
AGENTS = [name.strip() for name in USERS_ENV.get("REAL_AGENTS", "").split(",") if name.strip()]
CHECK = "python -m pytest -q"
NEGATE_TEST = "from calc import negate\n\n\ndef test_negate():\n    assert negate(2) == -2\n"
CONFLICTING = "def add(a, b):\n    return a - b\ndef negate(a):\n    return -a\n"

if USERS_ENV.get("CI") or not AGENTS or not set(AGENTS) <= {"claude", "codex"}:
    pytest.exit("Set REAL_AGENTS to claude, codex or claude,codex. This never runs in CI.", 2)


class Person:
    """Somebody with their own clone and Onward state, and the agents of the given home."""

    def __init__(self, root, home=None):
        self.project = root / "app"
        self.project.mkdir(parents=True)
        (root / "onward").mkdir()
        template = json.dumps(f"{root}/worktrees/$feature_name")
        settings = f"worktree_template = {template}\ntimeout = 600\nmax_steps = 3\n"
        (root / "onward/config.toml").write_text(settings)
        (root / "gitconfig").write_text("[user]\nname = Trial\nemail = trial@example.com\n")
        self.env = _environment(root, home)

    def git(self, *arguments):
        command = ["git", *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.project, env=self.env, text=True)

    def commit(self, files):
        for name, text in files.items():
            (self.project / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", f"Write {', '.join(files)}")

    def onward(self, *arguments):
        """Returns the report of a command, which must succeed."""
        done = self._call(*arguments, "--json")
        print(f"$ onward {arguments[0]}\n{done.stdout}{done.stderr}")
        assert done.returncode == 0, f"`onward {arguments[0]}` exited {done.returncode}"
        return json.loads(done.stdout)

    def stop_runs(self):
        self._call("stop", "--all")

    def _call(self, *arguments):
        command = [VENV_BIN / "onward", *arguments]
        where = {"cwd": self.project, "env": self.env, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=True, text=True, **where)


def _environment(root, home):
    """Returns the user's environment. With another `home`, their own sign-ins are left out."""
    dropped = ("ONWARD", "GIT", "PYTEST_CURRENT")
    if home:
        dropped += ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_HOME")
        dropped += ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY")
    return {name: value for name, value in USERS_ENV.items() if not name.startswith(dropped)} | {
        "HOME": home or USERS_ENV["HOME"],
        "PATH": f"{VENV_BIN}{os.pathsep}{USERS_ENV['PATH']}",
        "ONWARD_HOME": str(root / "onward"),
        "GIT_CONFIG_GLOBAL": str(root / "gitconfig"),
    }


@pytest.fixture
def people(tmp_path):
    root = tmp_path.resolve()
    sender = Person(root / "sender")
    receiver = Person(root / "receiver", USERS_ENV.get("RECEIVER_HOME"))
    sender.git("init", "-q", "-b", "main")
    sender.commit({"calc.py": BROKEN, "test_calc.py": TEST, ".gitignore": "__pycache__/\n"})
    receiver.git("clone", "-q", sender.project, ".")
    yield sender, receiver
    sender.stop_runs()
    receiver.stop_runs()


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("name", AGENTS)
def test_a_run_a_review_a_hand_over_and_a_conflict(people, name):
    sender, receiver = people
    prompt = "Make the failing test pass, by changing calc.py alone."
    ran = sender.onward("run", prompt, "--task=t", "--worktree", "--agent", name, "--check", CHECK)
    assert (ran["state"], ran["verdict"]) == ("done", "verified")

    reviewer = next((other for other in AGENTS if other != name), name)
    assert sender.onward("review", "t", "--agent", reviewer)["state"] == "done"

    _hand_over(sender, receiver, ran["session"])
    _land_through_a_conflict(receiver)


def _hand_over(sender, receiver, session):
    parcel = sender.project.with_name("t.zip")
    sender.onward("send", "t", "--no-encrypt", "--full", "--file", parcel)
    receiver.onward("take", parcel, "--trust")
    went_on = receiver.onward("continue", "t", "Give `add` a docstring of one line.")
    assert (went_on["state"], went_on["verdict"]) == ("done", "verified")
    assert '"""' in Path(went_on["folder"], "calc.py").read_text()
    lost = [each["message"] for each in went_on["findings"] if each["kind"] == "session_lost"]
    is_bound = any("belongs to another account" in message for message in lost)
    assert went_on["session"] == session or is_bound, lost


def _land_through_a_conflict(person):
    person.commit({"calc.py": CONFLICTING, "test_negate.py": NEGATE_TEST})
    landed = person.onward("land", "t")
    assert (landed["task_state"], landed["verdict"]) == ("closed", "verified")
    assert landed["purpose"] == "resolve"
    subprocess.run(CHECK.split(), cwd=person.project, env=person.env, check=True)
    assert "def negate" in person.git("show", "main:calc.py")
