"""Flags that several commands share."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from onward.model.errors import OnwardError
from onward.model.options import MAX_SECONDS, AgentName, OnLimit, OnTestChanges, Permissions
from onward.model.role import Role
from onward.system.home import Home

Command = TypeVar("Command", bound=Callable[..., Any])


class _Amount(click.ParamType[float]):
    """A positive number with an upper limit. click's FloatRange would let `nan` through."""

    name = "number"

    def __init__(self, most: float, *, or_zero: bool = False) -> None:
        self._most, self._or_zero = most, or_zero

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = click.FLOAT.convert(value, param, ctx)
        if 0 < number <= self._most or (number == 0 and self._or_zero):
            return number
        return self.fail(f"give a number above 0, up to {self._most:,.0f}.", param, ctx)


class _Place(click.Path):
    """A path that may not be empty, so that `-C "$UNSET"` does not mean the current folder."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return Path(value) if value != "" else self.fail("it is empty.", param, ctx)


class _NewFile(_Place):
    """The path of a file to write. With a trailing slash, it must be an existing folder.

    Path would drop the slash of `new/`, and the file would get the folder's name.
    """

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).endswith("/") and not Path(value).expanduser().is_dir():
            self.fail(f"there is no folder {value}.", param, ctx)
        return super().convert(value, param, ctx)


def _commands(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> object:
    if not all(command.strip() for command in given):
        raise click.BadParameter("it is empty, and would always pass.")
    return given or None


def task_names(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    """Return task names for shell completion: the open ones that fit, or else the closed ones.

    A task whose name is not enough is offered by its id too.
    Completion must create no database and print no error.
    """
    from onward.store.registry import Registry

    with suppress(OnwardError, OSError):
        if Registry.file(home := Home.current()).exists():
            with Registry(home, patient=False) as registry:
                fitting = [
                    (word, task.is_open)
                    for task in registry.tasks()
                    for word in (task.name, task.handle)
                    if word.startswith(typed)
                ]
            open_ones = {word for word, is_open in fitting if is_open}
            return sorted(open_ones or {word for word, _ in fitting})
    return []


def file_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[Any]:
    return PLACE.shell_complete(context, parameter, typed)


def seconds_flag(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, type=_Amount(MAX_SECONDS), metavar="S", help=text)


def agent_flag(text: str) -> Callable[[Command], Command]:
    return click.option("--agent", type=click.Choice(AgentName, case_sensitive=False), help=text)


def _all(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


PLACE, NEW_FILE = _Place(), _NewFile()
DOLLARS = _Amount(1e6)
WAITING_TIME = _Amount(MAX_SECONDS, or_zero=True)

json_flag = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON value."
)

folder_flag = click.option(
    "-C",
    "folder",
    type=PLACE,
    metavar="DIR",
    help="Work in this folder instead of the current one.",
)
task_argument = click.argument("name", metavar="TASK", shell_complete=task_names)
optional_task_argument = click.argument(
    "name", metavar="[TASK]", shell_complete=task_names, required=False
)
tasks_argument = click.argument("names", metavar="[TASK]...", shell_complete=task_names, nargs=-1)
model_flag = click.option(
    "--model", metavar="M", help="The model that the agent uses, by the agent's own name for it."
)
base_flag = click.option(
    "--base", metavar="BRANCH", help="The branch that the work starts from, and lands on."
)
detach_flag = click.option(
    "--detach", is_flag=True, help="Return at once, and leave the run going in the background."
)
anyway_flag = click.option(
    "--anyway",
    is_flag=True,
    help="Go ahead even if the last run is unfinished, or has an open question.",
)
this_branch_flag = click.option(
    "--this-branch",
    is_flag=True,
    help="Go ahead even if the task's folder is now on another branch.",
)
refresh_flag = click.option(
    "--refresh-settings",
    is_flag=True,
    help="Use .onward.toml as it is now, instead of as it was when the task began.",
)
trust_flag = click.option(
    "--trust",
    is_flag=True,
    help="Trust the commands in the repository's settings and hooks, without asking.",
)
owner_flag = click.option(
    "--owner",
    metavar="ID",
    help="Who you are acting as, for a task that is claimed. [default: ONWARD_OWNER, else your "
    "login]",
)
role_flag = click.option(
    "--role",
    type=click.Choice(Role, case_sensitive=False),
    help="Which of the task's sessions to use. A task has one for each role.",
)
test_changes_flag = click.option(
    "--test-changes",
    type=click.Choice(OnTestChanges, case_sensitive=False),
    help="What to do if the agent rewrites a passing test: have a second session review it, hold "
    "the work for you, "
    "or only report it. [default: review]",
)

check_flags: Callable[[Any], Any] = _all(
    click.option(
        "--check",
        "checks",
        multiple=True,
        metavar="CMD",
        callback=_commands,
        help="A command that must pass. Repeatable; replaces the task's checks.",
    ),
    click.option(
        "--hidden-check",
        "hidden_checks",
        multiple=True,
        metavar="CMD",
        callback=_commands,
        help="A check that the agent is not shown. Repeatable; replaces the task's hidden checks.",
    ),
    seconds_flag(
        "--check-timeout", "Fail a check that takes more than this many seconds. [default: 600]"
    ),
)

board_flags: Callable[[Any], Any] = _all(
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help="The port to listen on. [default: the last one used, or any free one]",
    ),
    click.option("--no-open", is_flag=True, help="Print the link without opening a browser."),
)
landing_flags: Callable[[Any], Any] = _all(
    folder_flag, check_flags, test_changes_flag, trust_flag, owner_flag, json_flag
)

run_flags: Callable[[Any], Any] = _all(
    folder_flag,
    click.option(
        "--desc",
        "description",
        metavar="TEXT",
        help="A one-line description, which `status` shows.",
    ),
    click.option(
        "--worktree",
        is_flag=True,
        help="Work on a new branch, in a separate checkout (a git worktree).",
    ),
    base_flag,
    agent_flag(
        "The agent that does the work. [default: the task's, else the `agent` setting, else claude]"
    ),
    model_flag,
    click.option(
        "--profile",
        type=PLACE,
        metavar="FILE",
        help="A Claude Code settings file or a Codex profile to start the agent with.",
    ),
    check_flags,
    test_changes_flag,
    click.option(
        "--baseline/--no-baseline",
        default=True,
        help="Run the checks before the agent starts, to learn what already fails. [default: yes]",
    ),
    click.option(
        "--require-verified/--no-require-verified",
        default=None,
        help="Exit with code 3 if the verdict is `unverified`.",
    ),
    click.option(
        "--permissions",
        type=click.Choice(Permissions, case_sensitive=False),
        help="What the agent may do without asking. [default: edit]",
    ),
    click.option(
        "--allow",
        multiple=True,
        metavar="RULE",
        help="Also allow this: a Claude Code permission rule or, for Codex, `network`, `git` or "
        "a folder. Repeatable.",
    ),
    click.option(
        "--terminals/--no-terminals",
        default=None,
        help="Give the agent terminals, if its permissions are shell or full. [default: yes]",
    ),
    click.option(
        "--connectors/--no-connectors",
        default=None,
        help="Load your account's connectors, such as mail and chat. [default: no]",
    ),
    click.option(
        "--handoff-dir",
        type=PLACE,
        metavar="DIR",
        help="The folder for the task's handoff and the agent's receipt. [default: .onward/TASK]",
    ),
    click.option(
        "--charter",
        type=PLACE,
        metavar="FILE",
        help="A file of decisions, constraints and rules for the run to follow.",
    ),
    click.option(
        "--max-steps",
        type=click.IntRange(1, 10_000),
        metavar="N",
        help="End the run after this many turns of the agent. [default: 5]",
    ),
    seconds_flag("--timeout", "End the run after this many seconds."),
    click.option(
        "--max-cost",
        type=DOLLARS,
        metavar="USD",
        help="End the run when it has cost this many US dollars. Claude Code only.",
    ),
    seconds_flag(
        "--quiet-after",
        "Report the agent as quiet after this many seconds of silence. [default: 120]",
    ),
    seconds_flag(
        "--stuck-after",
        "Report the agent as stuck after this many seconds of silence. [default: 300]",
    ),
    click.option(
        "--kill-stuck/--no-kill-stuck",
        default=None,
        help="End an agent that is stuck, instead of only reporting it.",
    ),
    click.option(
        "--on-limit",
        type=click.Choice(OnLimit, case_sensitive=False),
        help="What to do at the agent's usage limit: end the run, wait for the reset, or switch "
        "to the other agent. [default: stop]",
    ),
    role_flag,
    this_branch_flag,
    owner_flag,
    refresh_flag,
    trust_flag,
    detach_flag,
    json_flag,
)
