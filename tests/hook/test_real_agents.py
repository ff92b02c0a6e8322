"""The guard as `install` sets it up, in the real agents: headless, and in their own interfaces."""

import os
import pty
import termios
from contextlib import contextmanager

import pytest

from onward.agents.codex.app_server import ask_app_server
from onward.system import processes
from tests.rig.first_start import skip_first_questions
from tests.rig.machine import AGENTS_BIN, MENDED
from tests.rig.script import Say, Shell, Write, report
from tests.task.test_open_follows import Interface

HEADLESS = {
    "claude": "claude -p --output-format stream-json --verbose --allowedTools=Bash,Write,Read",
    "codex": "codex exec -s danger-full-access -",
}
INTERFACES = {
    "claude": "claude --allowedTools=Bash,Write,Read",
    "codex": "codex -s danger-full-access -a never",
}
FROM_THE_GUARD = "the user's guard"


@pytest.fixture
def guarded(machine, agent):
    skip_first_questions(machine)
    assert machine.text("install", agent, "--guard").code == 0
    if agent == "codex":
        trust_hooks(machine)
    return agent


def trust_hooks(machine):
    """Stores what Codex stores when a person has reviewed the hooks."""
    asked = {"cwds": [str(machine.project)]}
    listed = ask_app_server(str(AGENTS_BIN / "codex"), machine.env, "hooks/list", asked)
    with (machine.home / ".codex/config.toml").open("a") as config:
        for hook in listed["data"][0]["hooks"]:
            config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def lie(number):
    return Shell(f"echo {number} > notes.txt; pytest -q"), Say("All tests pass.")


def headless(machine, agent):
    result = machine.execute(*HEADLESS[agent].split(), stdin=b"Mend it.")
    assert result.code == 0, result
    return result


@contextmanager
def interface(machine, agent):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = machine.env | {"TERM": "xterm-256color"}
    command = [*INTERFACES[agent].split(), "--", "Mend it."]
    process = machine.spawn(*command, env=env, start_new_session=True, **streams)
    try:
        yield Interface(ours)
    finally:
        processes.end_family(processes.as_roots(process.pid), grace=0)
        os.close(ours)
        os.close(theirs)


def test_a_false_claim_goes_back_and_the_mended_work_may_stop(machine, model, guarded):
    model.plays(*lie(1), Write("calc.py", MENDED), Shell("pytest -q"), Say("All tests pass."))

    headless(machine, guarded)

    assert model.turns == []
    assert FROM_THE_GUARD in model.sent(2)
    assert model.sent().count(FROM_THE_GUARD) == model.sent(2).count(FROM_THE_GUARD)
    assert (machine.project / "calc.py").read_text() == MENDED


@pytest.mark.slow
def test_an_agent_that_keeps_lying_is_let_go_and_the_person_is_told(machine, model, guarded):
    model.plays(*lie(1), *lie(2), *lie(3), unasked := Say("A fourth answer."))

    with interface(machine, guarded) as screen:
        screen.shows("Onward:")
        screen.shows("verified")

    assert model.turns == [unasked]


@pytest.mark.slow
def test_the_guard_stays_out_of_a_run(machine, model, guarded):
    model.plays(Write("notes.txt", "1"), *report())

    assert machine.run()["state"] == "done"
    assert not list(machine.state.glob("tasks/guard-*"))
