"""The `mcp` command."""

from pathlib import Path

import click

from onward.cli import flags
from onward.model.options import Permissions
from onward.model.run import Limits
from onward.system.home import Home


@click.command()
@click.option(
    "--terminals", is_flag=True, help="Offer terminal tools. These are shells outside any sandbox."
)
@click.option(
    "--allow-land", is_flag=True, help="Offer the `land` tool, which merges into your base branch."
)
@click.option("--only-terminals", is_flag=True, hidden=True)
@click.option(
    "--root",
    "roots",
    type=flags.PLACE,
    multiple=True,
    metavar="DIR",
    help="Allow only folders under this one. Repeatable. [default: any]",
)
@click.option(
    "--permissions",
    "default_permissions",
    type=click.Choice(Permissions, case_sensitive=False),
    help="The permissions of new tasks, unless the caller asks for others. [default: as in your "
    "settings]",
)
@click.option(
    "--max-permissions",
    type=click.Choice(Permissions, case_sensitive=False),
    help="The widest permissions that a caller may ask for. [default: edit; shell with "
    "--terminals; at least "
    "--permissions]",
)
@click.option(
    "--max-depth",
    type=click.IntRange(1),
    default=2,
    metavar="N",
    help="How many levels deep agents may delegate to other agents. [default: 2]",
)
@click.option(
    "--max-runs",
    type=click.IntRange(1),
    default=4,
    metavar="N",
    help="How many runs that agents started may be live at once. [default: 4]",
)
def mcp(
    terminals: bool,
    allow_land: bool,
    only_terminals: bool,
    roots: tuple[Path, ...],
    default_permissions: Permissions | None,
    max_permissions: Permissions | None,
    max_depth: int,
    max_runs: int,
) -> None:
    """Serve Onward's tools to an agent, over standard input and output.

    `onward install` registers it.

    \b
    Example:
      onward mcp --root ~/src --max-permissions shell
    """
    from onward.actions.task._caller_limits import CallerLimits
    from onward.actions.task._folders import usable_folder
    from onward.mcp.server import serve
    from onward.mcp.withholding import withhold_tokens

    if terminals and max_permissions and not max_permissions.has_shell:
        raise click.UsageError("A terminal is a shell, so --terminals needs `shell` or `full`.")
    if allow_land and max_permissions is Permissions.READ:
        raise click.UsageError("Landing changes files, so --allow-land needs more than `read`.")
    folders = tuple(str(usable_folder(root)) for root in roots) or None
    permissions = max_permissions or (Permissions.SHELL if terminals else Permissions.EDIT)
    if default_permissions and not max_permissions:
        permissions = max(permissions, default_permissions, key=Permissions.rank)
    limits = Limits(folders, max_depth, max_runs)
    caller_limits = CallerLimits(permissions, limits, default_permissions)
    withhold_tokens()
    serve(
        Home.current(),
        caller_limits,
        with_tasks=not only_terminals,
        with_terminals=terminals or only_terminals,
        with_land=allow_land,
    )
