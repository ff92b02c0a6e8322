import os
import pty


def test_the_demo_needs_no_agent_and_leaves_nothing(bare_machine):
    machine = bare_machine
    before = sorted(machine.root.rglob("*"))

    result = machine.onward("demo")

    assert (*result.outcome, result["steps"]) == (0, "done", "verified", 2)
    assert "is scripted" in result.err
    assert "contradicted" in result.err
    assert sorted(machine.root.rglob("*")) == before


def test_on_a_terminal_the_run_has_a_spinner_and_colour(bare_machine):
    ours, theirs = pty.openpty()
    env = bare_machine.env | {"TERM": "xterm"}
    demo = bare_machine.spawn("onward", "demo", stdout=theirs, stderr=theirs, env=env)
    screen = b""
    while b"Next" not in screen:
        screen += os.read(ours, 4096)

    assert demo.wait(30) == 0
    assert b"\x1b[?25l" in screen, "the spinner hides the cursor"
    assert b"\x1b[32m\x1b[1mDone and verified" in screen
    os.close(ours)
    os.close(theirs)


def test_doctor_finds_the_real_agents(machine):
    result = machine.onward("doctor")

    found = {check["name"]: check for check in result["checks"]}
    assert (result.code, result["ok"]) == (0, True)
    assert (found["claude"]["level"], found["claude"]["message"]) == ("ok", "2.1.358 (Claude Code)")
    assert found["codex"]["message"].startswith("codex-cli 0.177.3")
    assert "✓ git" in machine.text("doctor").out
