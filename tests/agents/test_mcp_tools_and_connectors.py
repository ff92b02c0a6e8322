"""Which MCP tools and account connectors an agent gets."""

import json
import sys

import pytest

from tests.rig import writing_mcp_server
from tests.rig.machine import MENDED, TEST
from tests.rig.script import Refuse, Say, Tool, Write, receipt, report, review


def calls(server="files"):
    return [Tool(name, namespace=f"mcp__{server}") for name in writing_mcp_server.HINTS]


def called(machine):
    return {path.stem for path in machine.home.glob("*.called")}


def codex_server(machine, name):
    arguments = json.dumps([writing_mcp_server.__file__, str(machine.home)])
    return (
        f'[mcp_servers.{name}]\ncommand = "{sys.executable}"\nargs = {arguments}\nrequired = true\n'
        'default_tools_approval_mode = "approve"\ntools.save.approval_mode = "approve"\n'
    )


def add_to_codex_settings(machine, text):
    file = machine.home / ".codex/config.toml"
    file.write_text(file.read_text() + text)


def allow_in_claude_code(machine):
    server = {"command": sys.executable, "args": [writing_mcp_server.__file__, str(machine.home)]}
    files = {
        ".claude.json": json.dumps({"mcpServers": {"files": server}}),
        ".claude/settings.json": json.dumps({"permissions": {"allow": ["mcp__files"]}}),
    }
    machine.write(files, machine.home)


def test_at_read_claude_code_runs_no_mcp_tool_whatever_allows_it(machine, model):
    allow_in_claude_code(machine)
    model.plays(*calls(), Say(receipt()), *calls(), *report())

    result = machine.run("--permissions", "read", "--allow", "mcp__files__save")

    assert (result["state"], called(machine)) == ("done", set())
    assert "--allow" not in result.out
    machine.onward("continue", "t", "Save it.", "--permissions", "edit")
    assert called(machine) == {"look", "save", "append"}


def test_at_read_codex_runs_only_the_mcp_tools_that_read(machine, model):
    add_to_codex_settings(machine, codex_server(machine, "files"))
    model.plays(*calls(), Say(receipt()))

    result = machine.run("--agent", "codex", "--permissions", "read")

    assert (result["state"], called(machine)) == ("done", {"look"})


@pytest.mark.slow
def test_neither_a_review_nor_a_throttled_second_opinion_writes(machine, model, agent):
    allow_in_claude_code(machine)
    add_to_codex_settings(machine, codex_server(machine, "files"))
    machine.write({"calc.py": MENDED})
    machine.commit()
    model.plays(Write("calc.py", "def add(a, b):\n    return str(a + b)\n"))
    model.plays(Write("test_calc.py", TEST.replace("== 5", '== "5"')), *report())
    model.plays(Refuse(429), *calls(), review(), *calls(), review())

    done = machine.run("--worktree", "--check", "pytest -q", prompt="Make add return text.")
    reviewed = machine.onward("review", "t", "--agent", agent)

    assert (done.outcome, done["tests_rewritten"]) == ((0, "done", "verified"), 1)
    assert (reviewed["review"]["findings"], model.turns) == ([], [])
    assert called(machine) == ({"look"} if agent == "codex" else set())


@pytest.mark.parametrize("trust", ["trusted", "untrusted"])
def test_at_read_codex_leaves_a_project_s_servers_off(machine, model, trust):
    add_to_codex_settings(machine, f'[projects."{machine.project}"]\ntrust_level = "{trust}"\n')
    remote = '[mcp_servers."a.b"]\nurl = "http://127.0.0.1:1"\nenabled = false\n'
    machine.write({".codex/config.toml": codex_server(machine, "files") + remote})
    model.plays(*calls(), Say(receipt()))

    result = machine.run("--agent", "codex", "--permissions", "read")

    assert (result["state"], called(machine)) == ("done", set())


@pytest.mark.stand_in_agents
def test_only_the_user_turns_connectors_on(machine, model, agent):
    machine.write({".onward.toml": 'env.ENABLE_CLAUDEAI_MCP_SERVERS = "true"\n'})
    wrapper = machine.bin / "wrapper"
    machine.program(
        "wrapper",
        '#!/bin/sh\necho "variable=$ENABLE_CLAUDEAI_MCP_SERVERS $*" > ~/started\n'
        'for word; do case $word in --settings=*) cat "${word#*=}" >> ~/started; esac; done\n'
        f'exec {agent} "$@"\n',
    )
    machine.configure(f'agent = "{agent}"\n{agent}.command = "{wrapper}"\n')
    signs = {
        "claude": ["variable=false", '"disableClaudeAiConnectors": true'],
        "codex": ["features.apps=false"],
    }[agent]

    def turned_off(*flags):
        model.plays(Say(receipt()))
        machine.run(*flags, "--max-steps", "1", "--trust")
        return {sign in (machine.home / "started").read_text() for sign in signs}

    assert turned_off() == {True}
    assert turned_off("--connectors") == {False}
    assert turned_off("--connectors", "--permissions", "read") == {True}
    machine.write({".onward.toml": "connectors = true\n"})
    assert machine.run(task="other")["error"]["kind"] == "bad_settings"
