"""Alice and Bob, each with a scratch home, a key and a clone. Nothing of the user's is touched."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import pyrage

from onward.actions.job._jobs import jobs_folder
from onward.actions.plan.stop import stop_plan
from onward.actions.task.stop import stop_task
from onward.actions.terminal.term import Terminals
from onward.agents.claude.scripted import PLAYS_FILE, Play
from onward.demo.shop import FILES, SECRETS
from onward.model.terminal import About
from onward.store.plans import created_plans, driver_lock
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import git
from onward.system.home import Home, own_command

_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_INHERITED = ("LANG", "LC_ALL", "PYTHONPATH", "TMPDIR", "KF_RULE_CACHE_DIR")
_SETTINGS = """\
login = "{name}"
identity = ["~/key.txt"]
copy = [".env"]
terminals = false
codex.command = "codex-is-not-in-the-demo"
people.{other} = ["{key}"]
"""
_COMPILE_RULES = "from onward.redaction.scanning import find_secrets; list(find_secrets(b''))"


class Person:
    def __init__(self, name: str, scratch: Path, env: Mapping[str, str]) -> None:
        self.name, self.folder, self.clone = name, scratch / name, scratch / name / "shop"
        own = {"HOME": str(self.folder), "ONWARD_OWNER": name}
        self.home = Home.at(self.folder / "state", {**env, **own})
        self.key = pyrage.x25519.Identity.generate()

    @contextmanager
    def acting(self) -> Iterator[Home]:
        """Act as this person. The process's environment is replaced, because git reads that."""
        before = dict(os.environ)
        _replace_environment(self.home.env)
        try:
            yield self.home
        finally:
            _replace_environment(before)

    def make_home(self, other: "Person", plays: list[Play]) -> None:
        self.home.state.mkdir(parents=True)
        key = other.key.to_public()
        settings = _SETTINGS.format(name=self.name, other=other.name, key=key)
        self.home.settings.write_text(settings)
        (self.folder / "key.txt").write_text(f"{self.key}\n")
        (self.folder / PLAYS_FILE).write_bytes(msgspec.json.encode(plays))
        identity = f"[user]\nname = {self.name}\nemail = {self.name}@example.com\n"
        (self.folder / ".gitconfig").write_text(identity)

    def end_processes(self) -> None:
        with self.acting() as home, Registry(home) as registry:
            for plan in created_plans(registry):
                stop_plan(home, plan.id)
                locks.await_release(driver_lock(home, plan.id))
            for task in registry.tasks():
                stop_task(home, task.id)
            terminals = Terminals(home)
            for terminal in terminals.listed():
                terminals.close(About(terminal.uuid))
            for job in jobs_folder(home).glob("*.lock"):
                locks.await_release(job)  # it would write to the folder as that is removed


class Stage:
    def __init__(self, scratch: Path, plays: list[Play], files: Mapping[str, str]) -> None:
        self._env = env = _environment(scratch)
        self.alice, self.bob = (Person(name, scratch, env) for name in ("alice", "bob"))
        self.alice.make_home(self.bob, plays)
        self.bob.make_home(self.alice, plays)
        self._make_project(scratch / "shop.git", files)
        self._compiling: subprocess.Popen[bytes] | None = None

    def start_compiling_rules(self) -> None:
        """Compile the rules for secrets in the background, as that takes `send` seconds."""
        self._compiling = subprocess.Popen(
            [sys.executable, "-P", "-c", _COMPILE_RULES], env=self._env, start_new_session=True
        )

    def wait_for_rules(self) -> None:
        if self._compiling:
            self._compiling.wait()

    def clean_up(self) -> None:
        if self._compiling:
            self._compiling.kill()
        self.wait_for_rules()
        self.alice.end_processes()
        self.bob.end_processes()

    def _make_project(self, remote: Path, files: Mapping[str, str]) -> None:
        clone = self.alice.clone
        clone.mkdir()
        for name, text in files.items():
            (clone / name).write_text(text)
        with self.alice.acting():
            git(clone, "init", "--quiet", "--initial-branch=main")
            git(clone, "add", "--all")
            git(clone, "commit", "--quiet", "--message=Open the shop")
            git(clone, "clone", "--quiet", "--bare", ".", str(remote))
            git(clone, "remote", "add", "origin", str(remote))
            git(clone, "fetch", "--quiet", "origin")
            git(clone, "clone", "--quiet", str(remote), str(self.bob.clone))
        for person in (self.alice, self.bob):
            (person.clone / ".env").write_text(SECRETS)


@contextmanager
def staged(plays: list[Play], files: Mapping[str, str] = FILES) -> Iterator[Stage]:
    with ExitStack() as leaving:
        # A second Ctrl-C must not leave processes that nothing has a record of.
        usual = {number: signal.getsignal(number) for number in _INTERRUPTS}
        leaving.callback(_set_signal_handlers, usual)
        name = leaving.enter_context(tempfile.TemporaryDirectory(prefix="onward-demo-"))
        stage = Stage(Path(name).resolve(), plays, files)
        leaving.callback(stage.clean_up)
        leaving.callback(_set_signal_handlers, dict.fromkeys(_INTERRUPTS, signal.SIG_IGN))
        yield stage


def _set_signal_handlers(handlers: Mapping[signal.Signals, Any]) -> None:
    for number, handler in handlers.items():
        signal.signal(number, handler)


def _environment(scratch: Path) -> dict[str, str]:
    tools, python = scratch / "bin", shlex.quote(sys.executable)
    tools.mkdir()
    for name, command in {
        "python": f"{python} -B",
        "claude": f"{python} -P -m onward.agents.claude.scripted",
        "onward": shlex.join(own_command()),
    }.items():
        (tools / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (tools / name).chmod(0o755)
    ours = {
        "PATH": f"{tools}:{os.environ.get('PATH', '')}",
        "HOME": str(scratch),
        "GIT_CONFIG_NOSYSTEM": "1",
        "KF_RULE_CACHE_DIR": str(scratch / "rules"),
    }
    return ours | {name: os.environ[name] for name in _INHERITED if name in os.environ}


def _replace_environment(env: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(env)
