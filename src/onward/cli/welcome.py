"""`onward` with no command."""

import click

from onward.store.lost_database import has_stored_tasks
from onward.store.plans import created_plans
from onward.store.registry import Registry
from onward.system.home import Home

_START = """\
Onward gives work to Claude Code or Codex, and checks what the agent claims.

You have no tasks yet. To get started:

  onward demo                      See it catch a false "done". Needs no account.
  onward install claude --guard    Check your own Claude Code sessions (or: codex).
  onward init                      Find this project's tests, and save them as its checks.
  onward run "WHAT TO DO"          Give a task to an agent.
  onward plan run PLAN.md          Run a file of tasks overnight.

`onward --help` lists every command."""


def welcome(context: click.Context) -> None:
    """Show `status`, or how to get started if there are no tasks."""
    if _has_tasks(Home.current()):
        from onward.cli.status import status

        context.invoke(status)
    else:
        click.echo(_START)


def _has_tasks(home: Home) -> bool:
    """Return whether there is any task or plan, without creating a database to find out."""
    if not Registry.file(home).exists():
        return has_stored_tasks(home.state)  # if so, `status` reports the lost database
    with Registry(home) as registry:
        return bool(registry.tasks() or created_plans(registry))
