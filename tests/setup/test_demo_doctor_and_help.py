import os
import pty
import re
import shlex

import click
import pytest

from onward.cli.root import onward
from tests.rig.script import report


@pytest.mark.slow
def test_the_demo_needs_no_agent_and_leaves_nothing(bare_machine):
    machine = bare_machine
    before = sorted(machine.root.rglob("*"))

    result = machine.onward("demo")

    assert (*result.outcome, result["steps"]) == (0, "done", "verified", 2)
    story = (
        "is scripted.*I will skip it.*tests_(changed|disabled).*test_a_quarter_off.*fixed nothing"
        ".*Done and verified.*Complete.*REDACTED.*Took demo.*✓ verified"
    )
    assert re.search(story, result.err, re.DOTALL)
    assert sorted(machine.root.rglob("*")) == before


@pytest.mark.slow
def test_the_demo_of_a_plan_ticks_on_evidence_and_leaves_nothing(bare_machine):
    before = sorted(bare_machine.root.rglob("*"))

    result = bare_machine.onward("demo", "--plan")

    assert (result.code, result["state"]) == (0, "landed")
    assert [(task["task"], task["state"], task["after"]) for task in result["tasks"]] == [
        ("tax", "landed", []),
        ("shipping", "landed", []),
        ("total", "landed", ["tax", "shipping"]),
    ]
    story = r"plan land checkout.*step 1: contradicted.*step 2: verified.*(- \[x\] [^\n]+\n){3}"
    assert re.search(story, result.err, re.DOTALL)
    assert sorted(bare_machine.root.rglob("*")) == before


def test_on_a_terminal_the_run_has_a_spinner_and_colour(bare_machine):
    ours, theirs = pty.openpty()
    env = bare_machine.env | {"TERM": "xterm"}
    demo = bare_machine.spawn("onward", "demo", stdout=theirs, stderr=theirs, env=env)
    screen = b""
    while b"demo --board" not in screen:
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


def test_doctor_says_how_to_get_what_teamwork_needs(project):
    alice = project.alice

    def checks(**env):
        return {check["name"]: check for check in alice.onward("doctor", env=env)["checks"]}

    assert checks()["issues"]["message"].endswith("as alice")
    for key in alice.home.glob(".ssh/*"):
        key.unlink()
    found = checks(GITEA_TOKEN="")
    assert (found["key"]["level"], found["issues"]["level"]) == ("warning", "ok")
    assert checks(GITEA_TOKEN="made-up")["issues"]["level"] == "warning"
    assert "ssh-keygen" in found["key"]["hint"]
    assert "tea login add" in found["issues"]["message"]


def commands(command=onward, path=("onward",)):
    yield path, command
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), (*path, name))


def test_every_help_has_an_example_of_its_own_command_that_parses():
    known = dict(commands())
    for path in known:
        example = re.search(r"Example:\n.*?(onward .*?)(\)\"|\n|$)", known[path].help)[1]
        words = shlex.split(example)
        meant = max((each for each in known if each == tuple(words[: len(each)])), key=len)
        assert meant[: len(path)] == path
        known[meant].make_context(meant[-1], words[len(meant) :])


def test_every_option_has_a_help_text_that_says_more_than_its_default():
    unexplained = [
        (*path, option.opts[0])
        for path, command in commands()
        for option in command.params
        if isinstance(option, click.Option) and not option.hidden
        if not (option.help or "").partition("[default")[0]
    ]

    assert unexplained == []


@pytest.mark.stand_in_agents
def test_onward_alone_shows_how_to_start_until_there_is_a_task(machine, model):
    start = machine.text()
    assert (start.code, machine.state.exists()) == (0, False)
    assert "onward demo" in start.out
    machine.text("status")
    assert machine.text().out == start.out

    model.plays(*report(task="fix-login"))
    machine.run(task="fix-login")

    listed = machine.text()
    assert listed.code == 0
    assert re.match(r"TASK +STATE .*\nfix-login +done ", listed.out)


def test_the_top_help_groups_the_commands_by_job(bare_machine):
    text = bare_machine.text("--help").out

    assert re.search(r"Delegate and follow:\n  run .*Work with a team:\n  send ", text, re.DOTALL)
    assert "Did you mean one of: 'status'" in bare_machine.text("stauts").err
    assert all(f"\n  {name} " in text for name in onward.list_commands(None))


def test_bash_completes_commands_flags_and_task_names(machine, model):
    def completed(line):
        script = (
            'eval "$(onward completion bash)"; COMP_WORDS=(onward "$@"); COMP_CWORD=$#;'
            '_onward_completion onward; echo "${COMPREPLY[@]}"'
        )
        return machine.execute("bash", "-c", script, "bash", *line.split(" ")).out.split()

    assert (completed("land "), machine.state.exists()) == ([], False)
    model.plays(*report(task="fix-login"))
    machine.run(task="fix-login")

    assert completed("la") == ["land"]
    assert completed("run --work") == ["--worktree"]
    for line in ("land ", "continue f", "wait a fi", "task close ", "run --task "):
        assert completed(line) == ["fix-login"], line
