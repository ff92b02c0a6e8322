"""`fleet status` and `fleet work`."""

import click

from onward.cli import flags
from onward.cli.fleet_work import work
from onward.cli.output import print_json
from onward.system.home import Home


@click.group()
def fleet() -> None:
    """Run tasks on other machines: be a worker, or see the workers and the queue.

    \b
    Example:
      onward fleet status
    """


fleet.add_command(work)


@fleet.command()
@flags.json_flag
def status(as_json: bool) -> None:
    """Show the workers, the runs that they have, and why the other runs wait.

    \b
    Example:
      onward fleet status
    """
    from onward.fleet.extra import require_extra

    require_extra()
    from onward.cli.fleet_output import print_fleet
    from onward.fleet.status import fleet_status

    found = fleet_status(Home.current())
    if as_json:
        print_json(found)
    else:
        print_fleet(found)
