"""The skills name only tools, arguments, commands and fields that exist, and are kept current."""

import json
import re
import shlex

import click
import pytest

from onward.cli.root import onward
from onward.model.charter import Action
from onward.model.errors import ErrorKind
from onward.settings.skills import SKILLS, skill_text
from tests.rig.machine import ROOT
from tests.rig.mcp_client import Client
from tests.rig.released import RELEASE

pytestmark = pytest.mark.stand_in_agents


def text_of(skill):
    return skill_text(skill, "onward").decode()


def flags_of(words):
    """Return the flags of the command that these words begin with."""
    command, context = onward, click.Context(onward)
    while isinstance(command, click.Group):
        command = command.get_command(context, words.pop(0))
        assert command, words
    return {flag for parameter in command.params for flag in parameter.opts}


@pytest.mark.parametrize("skill", SKILLS)
def test_every_command_and_flag_exists(skill):
    lines = re.findall(r"\{onward\} ([^`\n)&<]+)", skill_text(skill, "{onward}").decode())

    assert lines
    for words in (shlex.split(line) for line in lines if line != "handoff *"):
        assert {word for word in words if re.match(r"--?\w", word)} <= flags_of(words)


def test_every_tool_argument_and_field_exists(bare_machine):
    tools, text = Client(bare_machine, "--allow-land").tools, text_of("onward-delegate")
    calls = re.findall(r"`(\w+)\((.*?)\)`", text)
    calls += [("delegate", name) for name in re.findall(r"\| `(\w+)=", text)]
    calls += [(tool, "") for tool in re.findall(r"mcp__onward__(\w+)", text)]

    assert {"delegate", "continue", "task", "terminal", "land"} <= {tool for tool, _ in calls}
    for tool, arguments in calls:
        schema = tools[tool]["inputSchema"]["properties"]
        for name, value in re.findall(r'(\w+)(?:="?(\w+))?', arguments):
            assert value in schema[name].get("enum", [value])
    known = json.dumps([tools, list(ErrorKind), "onward"])
    # An artifact's `state` is plain text in the schema, so its values are only in the source.
    known += "".join(path.read_text() for path in (ROOT / "src/onward/handoff").glob("*.py"))
    for skill in SKILLS:
        for field in re.findall(r"`([A-Z]+|[a-z_]+(?:\.[a-z_]+)?)`", text_of(skill)):
            assert all(f'"{part}"' in known for part in field.split(".")), field


def test_the_delegation_skill_says_what_to_do_for_each_action_that_a_report_has():
    rows = re.findall(r"(?m)^\| `([A-Z]+)` \|", text_of("onward-delegate"))

    assert set(rows) == set(Action) - {Action.RETRY}


@pytest.mark.parametrize(("edit", "is_updated"), [("", True), ("My own rule.\n", False)])
def test_install_updates_the_released_skill_unless_it_was_edited(bare_machine, edit, is_updated):
    path = ".claude/skills/onward-delegate/SKILL.md"
    old = (RELEASE / "onward-delegate.txt").read_text().replace("## Wait\n", f"## Wait\n{edit}")
    bare_machine.write({path: old}, bare_machine.home)

    bare_machine.onward("install", "claude", "--no-mcp")

    wanted = text_of("onward-delegate") if is_updated else old
    assert (bare_machine.home / path).read_text() == wanted
