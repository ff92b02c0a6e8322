"""`fleet work`."""

import os
from pathlib import Path

import click

from onward.model.options import Permissions
from onward.system.home import Home

_MAX_NAME = 100


def _vet_name(_: click.Context, __: click.Parameter, name: str | None) -> str:
    if name is None:
        return os.uname().nodename[:_MAX_NAME]
    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME):
        raise click.BadParameter(f"It must be one line of 1 to {_MAX_NAME} characters.")
    return name


@click.command()
@click.option(
    "-C",
    "--folder",
    "clones",
    multiple=True,
    metavar="CLONE",
    type=click.Path(path_type=Path),
    help="A clone whose repository this worker serves. Repeat it for more. [default: here]",
)
@click.argument("more", nargs=-1, metavar="[CLONE]...", type=click.Path(path_type=Path))
@click.option(
    "--name", callback=_vet_name, help="What reports call this worker. [default: the host's name]"
)
@click.option(
    "--slots",
    type=click.IntRange(1, 1000),
    default=1,
    show_default=True,
    help="How many runs it does at once.",
)
@click.option(
    "--max-permissions",
    type=click.Choice(Permissions, case_sensitive=False),
    default=Permissions.EDIT,
    help="The widest permissions that a run gets here. [default: edit]",
)
@click.option("--trust", is_flag=True, help="Run the checks and the set-up that senders ask for.")
def work(
    clones: tuple[Path, ...],
    more: tuple[Path, ...],
    name: str,
    slots: int,
    max_permissions: Permissions,
    trust: bool,
) -> None:
    """Do the fleet's runs on this machine, until SIGTERM or Ctrl-C hands them on.

    \b
    Example:
      onward fleet work -C ~/src/app --slots 2 --trust
    """
    from onward.fleet.extra import require_extra

    require_extra()
    from onward.cli.live_view import print_event
    from onward.fleet import worker
    from onward.fleet.starting import Terms

    terms = Terms(name, max_permissions, trust)
    worker.work(Home.current(), [*clones, *more] or [Path.cwd()], terms, slots, print_event)
