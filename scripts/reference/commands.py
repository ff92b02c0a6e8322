"""The page of commands, from the text that `--help` prints."""

import inspect
import re
import textwrap
from collections.abc import Iterator

import click

from onward.cli.root import _GROUPS, onward
from scripts.reference.markdown import code_block, prose, table

_INTRODUCTION = """\
This page has the text of `onward COMMAND --help` for every command. The
[reference](../reference.md#commands) has the rules that all commands share, their exit codes and
their JSON."""
# Where the manual has the rules of each command, with the commands that each link is for.
_DETAILS = {
    "[Runs](runs.md)": "run continue status watch wait stop withdraw",
    "[Sessions and leases](continuity.md)": "continue sessions task open",
    "[Starting a task again](housekeeping.md#starting-a-task-again)": "retry",
    "[A task's history](history.md)": "log",
    "[The board](board.md)": "board",
    "[Terminals](terminals.md)": "term",
    "[Verdicts](verdicts.md)": "check",
    "[Audits](audit.md)": "audit",
    "[The guard](guard.md)": "guard",
    "[Installing](installing.md)": "guard install",
    "[Worktrees and landing](worktrees.md)": "diff review land",
    "[Taking a landing back](worktrees.md#taking-a-landing-back)": "undo",
    "[Holds](holds.md)": "accept",
    "[Handoffs](handoffs.md)": "handoff",
    "[Sending and taking](sending.md)": "send take inbox recall decline tidy",
    "[Issues](issues.md)": "issue",
    "[Costs and cleaning up](housekeeping.md)": "usage gc",
    "[Setting up a project](init.md)": "init",
    "[The MCP server](mcp.md)": "mcp install",
}


def blocks() -> Iterator[str]:
    root = click.Context(onward, info_name="onward", **onward.context_settings)
    groups = {title: [_child(root, name) for name in names] for title, names in _GROUPS.items()}
    yield from ("# Commands", _INTRODUCTION)
    yield _overview([context for contexts in groups.values() for context in contexts])
    yield from ("## Without a command", *_help(onward.help), _flags(root))
    for title, contexts in groups.items():
        yield f"## {title}"
        for context in contexts:
            yield from _section(context, "###")


def _child(parent: click.Context, name: str) -> click.Context:
    return click.Context(parent.command.get_command(parent, name), parent, info_name=name)


def _overview(contexts: list[click.Context]) -> str:
    rows = (
        (
            f"[`{each.info_name}`](#{each.command_path.replace(' ', '-')})",
            prose(each.command.get_short_help_str(200)),
        )
        for each in contexts
    )
    return table(("Command", "What it does"), rows)


def _section(context: click.Context, level: str) -> Iterator[str]:
    command = context.command
    yield f"{level} {context.command_path}"
    yield code_block(" ".join((context.command_path, *command.collect_usage_pieces(context))))
    yield from (*_help(command.help), _flags(context), *_help(command.epilog))
    name = context.command_path.removeprefix("onward ")
    if links := [link for link, names in _DETAILS.items() if name in names.split()]:
        yield f"More: {', '.join(links)}."
    if isinstance(command, click.Group):
        children = (_child(context, each) for each in command.list_commands(context))
        for child in children:
            if not child.command.hidden:
                yield from _section(child, f"{level}#")


def _help(text: str | None) -> Iterator[str]:
    """Yield the paragraphs. One that Click prints without rewrapping becomes a code block."""
    for paragraph in inspect.cleandoc(text or "").partition("\f")[0].split("\n\n"):
        if not paragraph.startswith("\b\n"):
            yield prose(paragraph)
            continue
        label, lines = re.fullmatch(r"\x08\n(?:(\w[^\n]*:)\n)?(.*)", paragraph, re.DOTALL).groups()
        yield from (prose(label or ""), code_block(textwrap.dedent(lines)))


def _flags(context: click.Context) -> str:
    flags = (each for each in context.command.params if isinstance(each, click.Option))
    records = filter(None, (each.get_help_record(context) for each in flags))
    return table(("Flag", "Meaning"), ((f"`{flag}`", prose(text)) for flag, text in records))
