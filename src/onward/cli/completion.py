"""Shell completion."""

from contextlib import suppress

import click

from onward.cli.output import print_json
from onward.model.errors import OnwardError
from onward.system.home import Home


def task_names(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    """Closed ones only if no other fits. Pressing Tab makes no database, and prints no error."""
    from onward.model.task import TaskState
    from onward.store.registry import Registry

    with suppress(OnwardError, OSError):
        if Registry.file(home := Home.current()).exists():
            with Registry(home) as registry:
                fitting = [task for task in registry.tasks() if task.name.startswith(typed)]
            open_ones = [task for task in fitting if task.state is not TaskState.CLOSED]
            return sorted(task.name for task in open_ones or fitting)
    return []


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
@click.pass_context
def completion(context: click.Context, shell: str, as_json: bool) -> None:
    """Print the script that completes commands, flags and task names.

    \b
    Example:
      eval "$(onward completion bash)"
    """
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind
    script = kind(context.find_root().command, {}, "onward", "_ONWARD_COMPLETE").source()
    if as_json:
        print_json({"shell": shell, "script": script})
    else:
        click.echo(script)
