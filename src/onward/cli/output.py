"""Writing to the terminal. Whatever passes through here is shown as text."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, TypeVar

import click
import msgspec

from onward.model.errors import Problem
from onward.model.hidden import mentions_a_hidden_check
from onward.model.text import columns, harmless, one_line
from onward.system.home import Home

Value = TypeVar("Value")


def styled(text: str, **style: Any) -> str:
    return click.style(harmless(text), **style) if style else harmless(text)


def indented(text: str, margin: str = "  ") -> str:
    return "\n".join(margin + line if line else "" for line in text.split("\n"))


def labelled(sections: dict[str, list[str]]) -> Iterator[str]:
    """Yield lines in a column, each section's first beside its label.

    Empty sections are left out.
    """
    for label, lines in sections.items():
        for line in lines:
            yield styled(f"{label:<10}", dim=True) + indented(line, " " * 10).lstrip(" ")
            label = ""


def print_table(
    header: tuple[str, ...],
    rows: Sequence[tuple[str, ...]],
    colours: Sequence[str] = (),
    *,
    wrap: bool = False,
) -> None:
    """Print a table, cutting its last column to fit a terminal.

    `colours` has a colour for the second cell of each row.
    """
    table = [[harmless(" ".join(cell.split())) for cell in row] for row in (header, *rows)]
    widths = [max(map(columns, column)) + 2 for column in zip(*table, strict=True)][:-1]
    room = shutil.get_terminal_size().columns - sum(widths) if sys.stdout.isatty() else 200
    for number, (*cells, last) in enumerate(table):
        cells = [
            cell + " " * (width - columns(cell)) for cell, width in zip(cells, widths, strict=True)
        ]
        if number and colours:
            cells[1] = styled(cells[1], fg=colours[number - 1])
        line = ("".join(cells) + one_line(last, max(20, room))).rstrip()
        if wrap and columns(last) > room:
            line = "".join(cells).rstrip() + (f"\n  {one_line(last, 300)}" if last else "")
        click.echo(line if number else styled(line, dim=True))


def for_the_caller(value: Value) -> Value:
    """Return the value with its hidden checks in full, unless an agent is calling."""
    if not mentions_a_hidden_check(value):
        return value
    from onward.actions.task.reveal import revealed

    return revealed(Home.current(), value)


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(for_the_caller(value)))


def print_problem(problem: Problem) -> None:
    problem = for_the_caller(problem)
    click.echo(styled("error: ", fg="red", bold=True) + styled(problem.message), err=True)
    hint = styled(problem.hint).replace("\n", "\n" + " " * len("hint: "))
    click.echo(styled("hint: ", dim=True) + hint, err=True)


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def leave(exit_code: int) -> NoReturn:
    raise click.exceptions.Exit(int(exit_code))
