"""The arguments and flags of the `plan` commands."""

from collections.abc import Callable

import click

plan_argument = click.argument("name", metavar="[PLAN]", required=False)


def reworded(**helps: str) -> Callable[[click.Command], click.Command]:
    """Replace the help of shared flags, which speaks of one run, in one command."""

    def reword(command: click.Command) -> click.Command:
        for option in command.params:
            if isinstance(option, click.Option) and option.name in helps:
                option.help = helps[option.name]
        return command

    return reword
