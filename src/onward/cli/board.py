"""The `board` command."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from onward.cli import flags
from onward.cli.output import leave, print_json, styled
from onward.model.errors import Exit
from onward.system.home import Home


@click.command()
@flags.board_flags
@flags.folder_flag
@flags.json_flag
def board(port: int | None, no_open: bool, folder: Path | None, as_json: bool) -> None:
    """See and steer tasks, issues and terminals in a browser.

    It listens on 127.0.0.1 only. A link works once: run this again for another.

    \b
    Example:
      onward board --port 7400
    """
    from onward.actions.task._folders import usable_folder

    home, where = Home.current(), usable_folder(folder or Path.cwd())
    with until_interrupted("The board is closed. Runs and terminals keep running."):
        show_board(home, where, port, None if no_open else home.env, as_json=as_json)


def show_board(
    home: Home, folder: Path, port: int | None, desktop: Mapping[str, str] | None, *, as_json: bool
) -> None:
    from onward.web.server import serve_board

    serve_board(home, folder, port, partial(_announce, as_json=as_json), desktop)


@contextmanager
def until_interrupted(farewell: str) -> Iterator[None]:
    """Exit with a farewell on Ctrl-C. No error is printed, as --json has had its one value."""
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"\n{farewell}", err=True)
        leave(Exit.INTERRUPTED)


def _announce(link: str, is_serving: bool, *, as_json: bool) -> None:
    if as_json:
        print_json({"url": link})
    else:
        click.echo(f"The board is at {styled(link, bold=True)}")
    note = "Ctrl-C closes it." if is_serving else "It was running already."
    click.echo(styled(f"The link works once. {note}", dim=True), err=True)
