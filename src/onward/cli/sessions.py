"""The `sessions` command."""

import time
from pathlib import Path

import click

from onward.cli.flags import PLACE, json_flag
from onward.cli.output import print_json, print_table, styled
from onward.model.listed import Listed
from onward.model.options import AgentName
from onward.model.text import count, duration, one_line
from onward.system.home import Home
from onward.system.startup import collect_rarely

_LISTED = 20


@click.command()
@click.option("--search", metavar="TEXT", help="List only sessions that contain all these words.")
@click.option(
    "-C", "folder", type=PLACE, metavar="DIR", help="List only sessions that began in this folder."
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help="List at most this many sessions. [default: 20; with --json, all]",
)
@json_flag
def sessions(search: str | None, folder: Path | None, limit: int | None, as_json: bool) -> None:
    """List or search every Claude Code and Codex session on this machine.

    \b
    Example:
      onward sessions --search "rate limit"
    """
    collect_rarely()
    from onward.actions.session.list import list_sessions

    found = list_sessions(Home.current(), search, folder)
    if as_json:
        print_json(found[:limit])
    elif not found:
        click.echo("No session matches." if search or folder else "No sessions yet.")
    else:
        shown = found[: limit or _LISTED]
        header = ("SESSION", "AGENT", "UPDATED", "FOLDER", "SAID" if search else "TITLE")
        print_table(header, list(map(_row, shown)))
        if rest := len(found) - len(shown):
            click.echo(styled(f"and {count(rest, 'older one')} (--limit)", dim=True))


def _row(listed: Listed) -> tuple[str, ...]:
    # Codex's ids start with the time, so it takes more of one to tell it from the next.
    short = listed.session[: 18 if listed.agent is AgentName.CODEX else 8]
    age = f"{duration(time.time() - listed.updated.timestamp())} ago"
    folder = one_line(Path(listed.folder or "-").name, 24)
    return short, listed.agent, age, folder, listed.snippet or listed.title
