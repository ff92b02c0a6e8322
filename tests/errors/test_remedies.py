"""An error's remedies are data, which the command line, MCP and the board each show their way."""

import ast
import os
import subprocess
from pathlib import Path

import click
import msgspec
import pytest

from onward.cli.root import onward
from onward.mcp import handoffs_and_parcels, tasks, terminals
from onward.mcp.hints import Hints
from onward.model.errors import ErrorKind, Exit, OnwardError, Problem
from onward.model.remedies import Placeholder, Remedy
from onward.model.text import harmless
from onward.web.replies import refusal

ROOT = Path(__file__).parents[2]
TOOLS = {
    tool.name: tool for part in (tasks, handoffs_and_parcels, terminals) for tool in part.TOOLS
}
STOP = Remedy.onward("Stop the run", "stop", "t")
AS_OWNER = Remedy.retry("Act as its owner", owner=Placeholder("NAME"))
REBASE = Remedy.outside("Rebase it", "git", "rebase", "a b", folder=Path("/my work"))
HOSTILE = [
    "$(touch${IFS}ran)",
    "`touch ran`",
    "a';touch ran;'",
    'a";touch ran;"',
    "a\ntouch ran\n",
    "a\\'\n;touch ran;#",
    "\x1b[31m\x017 \u202e!!",
    "caf\udce9",
    "日本語 *",
]


def problem(*remedies, advice="Nothing was changed."):
    return Problem.of(ErrorKind.TASK_BUSY, "It is busy.", advice, *remedies)


@pytest.mark.parametrize(
    ("remedy", "line"),
    [
        (STOP, "Stop the run: onward stop t"),
        (AS_OWNER, "Act as its owner: run it again with --owner NAME"),
        (Remedy.retry(), "Try again."),
        (REBASE, "Rebase it: cd '/my work' && git rebase 'a b'"),
        (
            Remedy.onward("Go", "run", "t", prompt="do it", checks=("a b", "c"), baseline=False),
            "Go: onward run 'do it' --task t --check 'a b' --check c --no-baseline",
        ),
        (
            Remedy.onward("Go", "continue", "t", prompt="--trust", folder="/x", max_steps=1),
            "Go: onward continue -C /x --max-steps 1 -- t --trust",
        ),
    ],
)
def test_the_command_line_gets_a_command(remedy, line):
    assert problem(remedy).hint == f"Nothing was changed.\n{line}"
    assert problem(remedy, advice="").hint == line


@pytest.mark.parametrize("name", HOSTILE)
def test_a_pasted_command_treats_a_hostile_name_as_one_word(tmp_path, name):
    (tmp_path / name).mkdir()
    remedy = Remedy.outside("Show it", "printf", "%s", name, folder=tmp_path / name)
    [shown] = harmless(problem(remedy, advice="").encodable().hint).splitlines()
    pasted = ["bash", "-c", shown.removeprefix("Show it: ")]
    done = subprocess.run(pasted, cwd=tmp_path, env={}, capture_output=True, check=True)
    assert done.stdout == os.fsencode(name)
    assert list(tmp_path.rglob("*")) == [tmp_path / name]


@pytest.mark.parametrize(
    ("called", "remedy", "line"),
    [
        ("continue", STOP, 'Stop the run: call `stop` with {"task": "t"}'),
        ("stop", Remedy.onward("See", "watch", "t"), 'See: call `wait` with {"task": "t"}'),
        ("wait", Remedy.onward("See", "audit", "t"), 'See: call `audit` with {"target": "t"}'),
        ("terminal_read", Remedy.onward("List", "term list"), "List: call `terminal_list`."),
        (
            "send",
            Remedy.retry("Give a key", keys=Placeholder("KEY")),
            'Give a key: call `send` again with {"keys": "<KEY>"}',
        ),
        (
            "continue",
            AS_OWNER,
            "Act as its owner: the user must repeat the request in a shell, "
            "with onward continue t --owner NAME",
        ),
        ("stop", Remedy.onward("Land", "land", "t"), "Land: the user must run onward land t"),
        (
            "wait",
            Remedy.onward("Look", "stop", "t", dry_run=True),
            "Look: the user must run onward stop t --dry-run",
        ),
        ("send", REBASE, "Rebase it: the user must run cd '/my work' && git rebase 'a b'"),
    ],
)
def test_mcp_names_only_tools_and_arguments_that_exist(called, remedy, line):
    reworded = Hints(TOOLS).reworded(problem(remedy), called, "t")
    assert reworded.hint == f"Nothing was changed.\n{line}"
    assert len(reworded.remedies) == ("call `" in line)


def test_mcp_names_no_tool_that_this_server_lacks():
    only_terminals = Hints({tool.name: tool for tool in terminals.TOOLS})
    reworded = only_terminals.reworded(problem(STOP, advice=""), "terminal_list")
    assert reworded.hint == "Stop the run: the user must run onward stop t"


def test_mcp_rewords_the_problem_in_a_report():
    fields = dict.fromkeys(tasks.Report.__struct_fields__)
    report = tasks.Report(**fields | {"task": "t", "problem": problem(STOP, advice="")})
    Hints(TOOLS).reword_reports(tasks.Statuses([report]))
    assert report.problem.hint == 'Stop the run: call `stop` with {"task": "t"}'


def test_the_board_gets_data_and_the_kinds_status():
    response = refusal(Problem.of(ErrorKind.UNKNOWN_TASK, "Gone.", "Look.", STOP, AS_OWNER))
    error = msgspec.json.decode(response.body)["error"]
    assert (response.status_code, error["advice"]) == (404, "Look.")
    assert error["remedies"] == [
        {"does": "Stop the run", "verb": "stop", "task": "t"},
        {"does": "Act as its owner", "arguments": {"owner": {"placeholder": "NAME"}}},
    ]


def test_a_problem_survives_json():
    several = Remedy.onward("Go", "run", Placeholder("TASK"), checks=("a",), port=1, trust=True)
    sent = problem(STOP, AS_OWNER, REBASE, several)
    received = msgspec.json.decode(msgspec.json.encode(sent), type=Problem)
    assert (received, received.remedies[-1].for_shell()) == (sent, several.for_shell())


def test_a_remedy_with_a_name_that_is_not_utf8_is_left_to_the_hint():
    sent = problem(STOP, Remedy.outside("Remove it", "rm", "caf\udce9")).encodable()
    received = msgspec.json.decode(msgspec.json.encode(sent), type=Problem)
    assert received.remedies == (STOP,)
    assert received.hint.endswith(r"rm $'caf\351'")


def test_a_problem_from_another_release_decodes():
    old = msgspec.json.decode(b'{"kind":"new_kind","message":"M","hint":"H"}', type=Problem)
    assert (old.hint, old.advice, old.remedies) == ("H", "H", ())
    assert (OnwardError.from_problem(old).exit_code, old.http_status) == (Exit.ERROR, 409)


def remedies_in_the_source():
    """Yield each remedy of Onward's own that the source spells out, with made-up values."""
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            match node:
                case ast.Call(ast.Attribute(ast.Name("Remedy"), "onward" | "retry"), given, named):
                    arguments = {
                        each.arg: getattr(each.value, "value", None) is not False and "1"
                        for each in named
                        if each.arg
                    }
                    match given:
                        case [_, ast.Constant(verb), *_]:
                            yield Remedy.onward("", verb, **arguments)
                        case [] | [_]:
                            yield Remedy.retry("", **arguments)


def flags_by_verb(command, verb=""):
    if not isinstance(command, click.Group):
        return {verb: {flag for each in command.params for flag in each.opts + each.secondary_opts}}
    found, context = {}, click.Context(command)
    for name in command.list_commands(context):
        found |= flags_by_verb(command.get_command(context, name), f"{verb} {name}".strip())
    return found


def test_every_remedy_names_a_real_command_and_its_flags():
    known, remedies = flags_by_verb(onward), list(remedies_in_the_source())
    assert len(remedies) > 10
    for remedy in remedies:
        flags = {word for word in remedy.command_line().split() if word.startswith("-")}
        candidates = [known[remedy.verb]] if remedy.verb else known.values()
        assert any(flags <= each for each in candidates), remedy
