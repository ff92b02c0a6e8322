"""`open` follows a person to another conversation, in the agents' own interfaces."""

import os
import pty
import re
import select
import termios
from contextlib import contextmanager

import pytest

from onward.system import processes
from tests.rig.first_start import skip_first_questions
from tests.rig.machine import eventually
from tests.rig.script import Say, report

pytestmark = pytest.mark.slow


class Interface:
    def __init__(self, terminal):
        self._terminal, self._screen = terminal, bytearray()

    def draw(self):
        while select.select([self._terminal], [], [], 0)[0]:
            self._screen.extend(os.read(self._terminal, 65536))
        return self._screen

    def shows(self, text):
        try:
            eventually(lambda: text.encode() in self.draw(), seconds=25)
        except AssertionError:
            pytest.fail(f"{text} never showed: {self._screen[-3000:]}")

    def enter(self, text):
        self.draw().clear()
        os.write(self._terminal, f"\x1b[200~{text}\x1b[201~".encode())
        self.shows(text.split()[-1].lstrip("/"))
        self.confirm()

    def asks(self, text, answer):
        """Codex drops an Enter while it changes conversation, and ignores one on an empty line."""
        self.enter(text)
        eventually(lambda: answer.encode() in self.draw() or self.confirm(), pause=0.5)

    def confirm(self):
        os.write(self._terminal, b"\r")

    def interrupt(self):
        os.write(self._terminal, b"\x03")
        self.draw()


@contextmanager
def opened(machine):
    skip_first_questions(machine)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 120))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = machine.env | {"TERM": "xterm-256color"}
    process = machine.spawn("onward", "open", "t", env=env, start_new_session=True, **streams)
    interface = Interface(ours)
    try:
        yield interface
        eventually(lambda: interface.interrupt() or process.poll() is not None)
        interface.shows("`continue` resumes it")
    finally:
        processes.end_family(filter(None, [processes.identify(process.pid)]), grace=0)
        os.close(ours)
        os.close(theirs)


def open_sessions(machine):
    noted = (path.read_text() for path in machine.home.glob(".claude/sessions/*.json"))
    locks = (path.stem for path in machine.home.glob(".codex/thread-writer-locks/*-*.lock"))
    return {*re.findall(r'"sessionId":\s*"([\w-]+)"', "".join(noted)), *locks}


@pytest.mark.parametrize(
    ("name", "command"),
    [("claude", "/clear"), ("claude", "/branch"), ("codex", "/new"), ("codex", "/fork")],
)
def test_continue_resumes_the_later_conversation(machine, model, name, command):
    model.plays(report()[0], Say("Remember-this-line"))
    first = machine.run("--agent", name)
    model.plays(*(Say("Noted-for-good", when="Use-sqlite") for _ in range(4)))  # titles take some

    with opened(machine) as interface:
        interface.shows("Remember-this-line")
        interface.enter(command)
        if name == "codex":
            interface.shows("Use current Git worktree")
            interface.confirm()
        eventually(lambda: interface.draw() and open_sessions(machine) - {first["session"]})
        interface.asks("Use-sqlite", answer="Noted-for-good")
    model.turns.clear()
    model.plays(*report(), *report())
    resumed = machine.onward("continue", "t", "Build it.")

    assert resumed["state"] == "done"
    assert resumed["session"] != first["session"]
    assert resumed["session"] in resumed.findings["session_changed"]
    assert "Use-sqlite" in model.sent()
    assert "session_changed" not in machine.onward("continue", "t", "More.").findings


def test_continue_follows_a_resume_of_another_conversation(machine, model, agent):
    model.plays(*report(task="u"), report()[0], Say("Remember-this-line"))
    other = machine.run(task="u", prompt="Plan-the-store")
    machine.onward("task", "close", "u")
    machine.run()
    model.plays(*(Say("Noted-for-good", when="Use-sqlite") for _ in range(4)))

    with opened(machine) as interface:
        interface.shows("Remember-this-line")
        interface.enter(f"/resume {other['session']}")
        eventually(lambda: interface.draw() and other["session"] in open_sessions(machine))
        interface.shows("all.")
        interface.asks("Use-sqlite", answer="Noted-for-good")

    assert machine.onward("status", "t")["session"] == other["session"]
