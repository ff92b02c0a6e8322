"""`fleet status` and `fleet work`."""

import click


@click.group()
def fleet() -> None:
    """Run tasks on other machines: be a worker, or see the workers and the queue.

    \b
    Example:
      onward fleet status
    """
