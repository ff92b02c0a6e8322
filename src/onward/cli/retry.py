"""`retry`."""

from functools import partial
from typing import Any

import click

from onward.cli import flags
from onward.cli.consent import with_consent
from onward.cli.live_view import print_event
from onward.cli.run import attend
from onward.system.home import Home


@click.command()
@flags.task_argument
@flags.agent_flag("The agent for the new attempt. [default: the task's]")
@flags.model_flag
@flags.base_flag
@flags.check_flags
@flags.test_changes_flag
@flags.owner_flag
@flags.trust_flag
@flags.detach_flag
@flags.json_flag
def retry(name: str, trust: bool, detach: bool, as_json: bool, **chosen: Any) -> None:
    """Start a task again from its base branch, with a new session and the same requests.

    The earlier attempt is kept in a git ref, which the report names.

    \b
    Example:
      onward retry fix-login --agent codex
    """
    from onward.actions.task._chosen_options import Choices
    from onward.actions.task.retry import retry_task

    home = Home.current()
    start = partial(retry_task, home, name, Choices(**chosen), print_event)
    started = with_consent(home, start, trust=trust, as_json=as_json, may_create=False)
    attend(home, started, detach=detach, as_json=as_json)
