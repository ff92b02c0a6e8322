"""The page of MCP tools, from the descriptions and types that the server gives its clients."""

from collections.abc import Iterator
from typing import get_type_hints

from msgspec import inspect

from onward.mcp.server import offered_tools
from onward.mcp.tools import Tool
from onward.model.report import Report
from scripts.reference.markdown import prose, table
from scripts.reference.values import accepted, default

_INTRODUCTION = """\
These are the tools of `onward mcp`. Each description is the one that the calling agent reads.
[The MCP server](mcp.md) explains the shared arguments, the limits on callers, and the details of
each tool."""


def blocks() -> Iterator[str]:
    usual = offered_tools(with_tasks=True, with_terminals=False, with_land=False)
    landing = offered_tools(with_tasks=True, with_terminals=False, with_land=True)
    groups = {
        "Tools of every server": usual,
        "With `--allow-land`": [tool for tool in landing if tool not in usual],
        "With `--terminals`": offered_tools(with_tasks=False, with_terminals=True, with_land=False),
    }
    yield from ("# MCP tools", _INTRODUCTION)
    for heading, tools in groups.items():
        yield f"## {heading}"
        for tool in tools:
            yield from _section(tool)


def _section(tool: Tool) -> Iterator[str]:
    hints = get_type_hints(tool.function)
    yield from (f"### {tool.name}", prose(tool.described().description))
    fields = sorted(inspect.type_info(hints["asked"]).fields, key=lambda each: not each.required)
    rows = [_row(field) for field in fields]
    width = 4 if any(row[3] for row in rows) else 3
    yield table(("Argument", "Value", "Default", "Notes")[:width], (row[:width] for row in rows))
    only_reads = " It changes nothing." if tool.annotations.read_only_hint else ""
    yield f"It returns {_result(hints['return'])}.{only_reads}"


def _row(field: inspect.Field) -> tuple[str, ...]:
    notes = prose(_description(field.type))
    return f"`{field.encode_name}`", accepted(field.type), default(field), notes


def _description(kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata(extra_json_schema={"description": text}):
            return text
        case inspect.UnionType(types=choices):
            return "".join(map(_description, choices))
    return ""


def _result(kind: type) -> str:
    if kind is str:
        return "text"
    if kind is Report:
        return "a [report](../reference.md#json)"
    return f"`{{{', '.join(field.encode_name for field in inspect.type_info(kind).fields)}}}`"
