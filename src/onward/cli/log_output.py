"""A task's history as a person reads it."""

import click

from onward.cli.output import for_the_caller, indented, styled
from onward.cli.report_output import MARKS
from onward.model.report import LogEntry
from onward.model.text import one_line, shorten

_COLOURS = {"question": "yellow", "conflict": "red", "review": "cyan", "landing": "green"}
_SHORT_LABELS = {"test_review": "tests"}
_MARGIN = " " * 29


def show_log(entries: list[LogEntry]) -> None:
    if not entries:
        click.echo("Nothing has happened to this task yet.")
    for entry in for_the_caller(entries):
        when = styled(entry.at.astimezone().strftime("%Y-%m-%d %H:%M"), dim=True)
        label = _SHORT_LABELS.get(entry.kind) or entry.kind.replace("_", " ")
        kind = styled(f"{label:<11}", fg=_colour(entry), bold=True)
        click.echo(f"{when}  {kind}{indented(_text(entry), _MARGIN).lstrip(' ')}")


def _colour(entry: LogEntry) -> str | None:
    if entry.verdict:
        return MARKS[entry.verdict][1]
    return "red" if entry.state == "failed" else _COLOURS.get(entry.kind)


def _text(entry: LogEntry) -> str:
    """Return the entry's own text, between dimmed remarks on whose it is and what became of it."""
    whose = styled(f"[from {one_line(entry.sender)}] ", dim=True) if entry.sender else ""
    remarks = []
    if entry.kind == "answer":
        remarks.append(f"In answer to: {one_line(entry.question or '', 200)}")
    if entry.state in ("queued", "withdrawn"):
        remarks.append(f"{entry.state.capitalize()}, with the id {entry.id}")
    lines = (styled(shorten(entry.text, 2000)), *(styled(each, dim=True) for each in remarks))
    return whose + "\n".join(lines)
