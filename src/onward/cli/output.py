"""Writing to the terminal. Whatever passes through here is shown as text."""

import sys
from typing import Any, NoReturn

import click
import msgspec

from onward.model.errors import Problem
from onward.model.text import harmless


def styled(text: str, **style: Any) -> str:
    return click.style(harmless(text), **style) if style else harmless(text)


def indented(text: str, margin: str = "  ") -> str:
    return "\n".join(margin + line if line else "" for line in text.split("\n"))


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def print_problem(problem: Problem) -> None:
    click.echo(styled("error: ", fg="red", bold=True) + styled(problem.message), err=True)
    click.echo(styled("hint: ", dim=True) + styled(problem.hint), err=True)


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def leave(exit_code: int) -> NoReturn:
    raise click.exceptions.Exit(int(exit_code))
