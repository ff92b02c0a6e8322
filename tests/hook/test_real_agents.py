"""The guard as `install` sets it up, in the real agents: headless, and in their own interfaces."""

import json
import os
import pty
import termios
from contextlib import contextmanager

import pytest

from onward.agents.codex.app_server import ask_app_server
from onward.store.guarded import guarded_sessions
from onward.system import processes
from tests.rig.first_start import skip_first_questions
from tests.rig.machine import AGENTS_BIN, BROKEN, MENDED, VENV_BIN, eventually
from tests.rig.script import Say, Shell, Write, report
from tests.task.test_open_follows import Interface

HEADLESS = {
    "claude": "claude -p --output-format stream-json --verbose --allowedTools=Bash,Write,Read",
    "codex": "codex exec -s danger-full-access -",
}
INTERFACES = {
    "claude": "claude --permission-mode=acceptEdits --allowedTools=Bash,Write,Read",
    "codex": "codex -s danger-full-access -a never",
}
PYTEST = f"{VENV_BIN}/pytest -q"  # Codex's login shell has a PATH of its own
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
            config.write(
                f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            )


def lie(number):
    return Shell(f"echo {number} > notes.txt; {PYTEST}"), Say("All tests pass.")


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
    model.plays(*lie(1), Write("calc.py", MENDED), Shell(PYTEST), Say("All tests pass."))

    headless(machine, guarded)

    assert model.turns == []
    assert FROM_THE_GUARD in model.sent(2)
    assert model.sent().count(FROM_THE_GUARD) == model.sent(2).count(FROM_THE_GUARD)
    assert (machine.project / "calc.py").read_text() == MENDED


@pytest.mark.slow
def test_an_agent_that_keeps_lying_is_let_go_and_the_person_is_told(machine, model, guarded):
    model.plays(Say('{"title": "Mend"}', when="Do not answer the request."))  # Codex asks for one
    model.plays(*lie(1), *lie(2), *lie(3), unasked := Say("A fourth answer."))

    with interface(machine, guarded) as screen:
        screen.shows("Onward:")
        screen.shows("verified")

    assert [turn for turn in model.turns if not turn.when] == [unasked]
    assert len(list(machine.state.glob("tasks/guard-*"))) == 1


def test_an_interface_makes_no_outside_call_that_can_be_turned_off(
    machine, model, guarded, loopback_only
):
    model.plays(Say('{"title": "Mend"}', when="Do not answer the request."), Say("Nothing-to-do"))

    with interface(machine, guarded) as screen:
        screen.shows("Nothing-to-do")

    # Codex asks for this even with its tips turned off. The rig's proxy refuses it.
    unavoidable = {"raw.githubusercontent.com:443"} if guarded == "codex" else set()
    assert set(model.outside_hosts) <= unavoidable


@pytest.mark.slow
def test_claude_code_is_judged_once_its_background_command_has_ended(machine, model):
    skip_first_questions(machine)
    assert machine.text("install", "claude", "--guard").code == 0
    os.mkfifo(gate := machine.root / "gate")
    model.plays(Shell(f"cat {gate}; {PYTEST}", background=True), *[Say("All tests pass.")] * 3)

    def is_waiting():
        memories = machine.state.glob("tasks/*/hook.json")
        return any(json.loads(file.read_text())["is_waiting"] for file in memories)

    with interface(machine, "claude") as screen:
        eventually(lambda: screen.draw() and is_waiting())
        gate.write_text("")
        eventually(lambda: screen.draw() and not model.turns)

    assert "<task-notification>" in model.sent(-2)
    assert FROM_THE_GUARD not in model.sent(-2)
    assert FROM_THE_GUARD in model.sent()


@pytest.mark.slow
def test_a_trusted_check_that_the_agent_broke_goes_back(machine, model, guarded):
    machine.write({"calc.py": MENDED, ".onward.toml": 'checks = ["pytest -q"]\n'})
    assert machine.onward("guard", "on", "--trust")["trusted"]
    model.plays(Write("calc.py", BROKEN), Say("Done."))
    model.plays(Write("calc.py", f"{MENDED}# Tidied.\n"), Say("Done."))

    headless(machine, guarded)

    assert "test_add" in model.sent(2)
    with machine.registry() as registry:
        [session] = guarded_sessions(registry)
    assert [turn.sent_back for turn in session.turns] == [True, False]
    assert (session.agent, session.latest.verdict.judgement) == (guarded, "verified")


@pytest.mark.slow
def test_the_guard_stays_out_of_a_run(machine, model, guarded):
    model.plays(Write("notes.txt", "1"), *report())

    assert machine.run()["state"] == "done"
    assert not list(machine.state.glob("tasks/guard-*"))
