"""`term`: the terminal tools as commands, and `skip` and `attach` for people."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from onward.cli import flags
from onward.cli.flags import task_names
from onward.cli.output import can_ask, leave, print_json, print_table, styled
from onward.model import terminal as model
from onward.model.errors import Exit
from onward.model.text import count, duration, one_line
from onward.system.home import Home

if TYPE_CHECKING:
    from onward.actions.terminal.of_task import TaskTerminals
    from onward.actions.terminal.term import Terminals

Asked = TypeVar("Asked", bound=model.Asked)

_id_argument = click.argument("uuid", metavar="ID")
_id_or_task_argument = click.argument("uuid", metavar="ID|TASK", shell_complete=task_names)
_MAY_START_WITH_A_DASH = {"ignore_unknown_options": True}
_EXITS = {"found": Exit.OK, "skipped": Exit.OK, "timeout": Exit.RUNNING}


@click.group()
def term() -> None:
    """Watch and control the terminals that agents use.

    The start of an ID is enough.

    \b
    Example:
      onward term list
    """


@term.command()
@click.argument("command", default="")
@click.option(
    "--title", default="", metavar="T", help="The terminal's title. [default: the command]"
)
@click.option(
    "--task",
    metavar="NAME",
    shell_complete=task_names,
    help="Open it for this task, with the task's folder and environment variables.",
)
@flags.folder_flag
@flags.json_flag
def create(task: str | None, folder: Path | None, as_json: bool, **given: Any) -> None:
    """Open a shell, type COMMAND into it, and print its ID.

    \b
    Example:
      onward term create "npm run dev" --title server
    """
    created = _terminals().create(_asked(model.Create, given), folder, task)
    _show(created, created.uuid, as_json=as_json)


@term.command("list")
@flags.json_flag
def listing(as_json: bool) -> None:
    """List the terminals, and what an agent is waiting for in each.

    \b
    Example:
      onward term list
    """
    found = _terminals().listed()
    if found and not as_json:
        print_table(("ID", "TITLE", "OWNER", "STATE"), list(map(_row, found)))
    else:
        _show(found, "No terminals. Open one with: onward term create", as_json=as_json)


@term.command(context_settings=_MAY_START_WITH_A_DASH)
@_id_argument
@click.argument("text")
@click.option("--submit", is_flag=True, help="Press Enter after the text.")
@flags.json_flag
def send(as_json: bool, **given: Any) -> None:
    """Type into a terminal.

    \b
    Example:
      onward term send 3f2a "pytest -q" --submit
    """
    typed = _terminals().send(_asked(model.Send, given))
    _show(typed, f"Sent {count(typed.bytes, 'byte')}.", as_json=as_json)


@term.command()
@_id_or_task_argument
@click.option(
    "--offset",
    default=0,
    metavar="N",
    help="The first line to print. A negative number counts from the end.",
)
@click.option(
    "--count",
    default=model.MAX_LINES,
    metavar="N",
    help="How many lines to print, up to 500. [default: 500]",
)
@click.option(
    "--screen", is_flag=True, help="Print the current screen, as for a full-screen program."
)
@flags.json_flag
def read(as_json: bool, **given: Any) -> None:
    """Print a terminal's output.

    Given a task, this reads the terminal that the task is waiting on, or else its newest.

    \b
    Example:
      onward term read 3f2a --offset -20
    """
    page = _terminals_named(given["uuid"]).read(_asked(model.Read, given))
    _show(page, page.text, as_json=as_json)
    if page.line_end < page.total_lines and not as_json:
        rest = count(page.total_lines - page.line_end, "more line")
        click.echo(styled(f"{rest}: --offset {page.line_end}", dim=True), err=True)


@term.command(context_settings=_MAY_START_WITH_A_DASH)
@_id_argument
@click.argument("needle")
@click.option(
    "--timeout",
    type=flags.WAITING_TIME,
    default=10,
    metavar="S",
    help="Give up after this many seconds. [default: 10]",
)
@click.option(
    "--mode",
    type=click.Choice(["auto", "literal", "regex"]),
    default="auto",
    help="Match as plain text or as a regular expression. [default: auto, which tries both]",
)
@click.option("--from-start", is_flag=True, help="Search what came before the last send too.")
@click.option("--until-exit", is_flag=True, help="Also return if the command ends.")
@flags.json_flag
def wait(timeout: float, as_json: bool, **given: Any) -> None:
    """Wait until text or a regular expression (RE2) appears, after the last `term send`.

    Exits 8 if time runs out, and 4 if the command or the shell ends first.

    \b
    Example:
      onward term wait 3f2a "ready|error" --timeout 60
    """
    waited = _terminals().wait_for(
        _asked(model.WaitFor, given | {"timeout_ms": round(timeout * 1000)})
    )
    _show(waited, _outcome(waited), as_json=as_json)
    leave(_EXITS.get(waited.kind, Exit.REJECTED))


@term.command()
@_id_or_task_argument
@click.option(
    "--note",
    default="",
    metavar="TEXT",
    help="A message that the agent gets as the result of its wait.",
)
@flags.json_flag
def skip(as_json: bool, **given: Any) -> None:
    """End the waits on a terminal, or all of a task's. The programs keep running.

    \b
    Example:
      onward term skip fix-login --note "It is up, on port 3001."
    """
    done = _terminals_named(given["uuid"]).skip(_asked(model.Skip, given))
    said = f"Skipped {count(done.skipped, 'wait')}." if done.skipped else "Nothing was waiting."
    if given["note"] and not done.skipped:
        said += " The note was not delivered."
    _show(done, said, as_json=as_json)


@term.command()
@_id_argument
@click.argument("cols", type=int)
@click.argument("rows", type=int)
@flags.json_flag
def resize(as_json: bool, **given: Any) -> None:
    """Change a terminal's size.

    \b
    Example:
      onward term resize 3f2a 120 40
    """
    done = _terminals().resize(_asked(model.Resize, given))
    _show(done, f"It is {done.cols}x{done.rows}.", as_json=as_json)


@term.command()
@_id_argument
@click.argument("signal")
@flags.json_flag
def signal(as_json: bool, **given: Any) -> None:
    """Signal the command in a terminal's foreground.

    \b
    Example:
      onward term signal 3f2a SIGINT
    """
    done = _terminals().signal(_asked(model.Signal, given))
    _show(done, f"Sent {done.signal}.", as_json=as_json)


@term.command()
@_id_argument
@flags.json_flag
def attach(as_json: bool, **given: Any) -> None:
    """Watch a terminal and type into it. Ctrl-] leaves it running.

    \b
    Example:
      onward term attach 3f2a
    """
    from onward.cli.terminal_attach import join

    if not can_ask():
        raise click.UsageError("`attach` needs a terminal. `term read` and `term send` do not.")
    asked = _asked(model.About, given)
    detached = join(_terminals(), asked)
    said = "Detached. The terminal is still running." if detached else "The terminal has ended."
    _show({"uuid": asked.uuid, "detached": detached}, said, as_json=as_json)


@term.command()
@_id_argument
@flags.json_flag
def close(as_json: bool, **given: Any) -> None:
    """End a terminal and every process that was started in it.

    \b
    Example:
      onward term close 3f2a
    """
    done = _terminals().close(_asked(model.About, given))
    _show(done, "Closed." if done.closed else "No such terminal is open.", as_json=as_json)


def _terminals() -> "Terminals":
    from onward.actions.terminal.term import Terminals

    return Terminals(Home.current())


def _terminals_named(name: str) -> "Terminals | TaskTerminals":
    from onward.actions.terminal.of_task import terminals_named

    return terminals_named(Home.current(), name)


def _asked(kind: type[Asked], given: dict[str, Any]) -> Asked:
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        wanted, _, name = str(error).partition(" - at `$.")
        wanted = wanted.replace("`str`", "text").replace("`int`", "a number")
        raise click.BadParameter(f"{wanted}.", param_hint=name.rstrip("`").upper()) from error


def _show(result: object, text: str, *, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        click.echo(styled(text))


def _row(terminal: model.Listed) -> tuple[str, ...]:
    state = f"exited ({terminal.exit_signal or terminal.exit_code})" if terminal.exited else "open"
    if waiting := terminal.waiting:
        age = duration(time.time() - waiting.since / 1000)
        state = f"⏳ {age}, waiting for {one_line(waiting.needle, 80)}"
    return (
        terminal.uuid[:8],
        one_line(terminal.title, 40),
        one_line(terminal.owner or "you", 24),
        state,
    )


def _outcome(waited: model.Waited) -> str:
    code = "an unknown code" if waited.exit_code is None else f"code {waited.exit_code}"
    said = {
        "found": f"Found on line {waited.line}: {waited.match}",
        "timeout": "Not found in time.",
        "exited": f"Not found: the shell ended with {waited.exit_signal or code}.",
        "finished": f"Not found: the command ended with {code}.",
        "skipped": "The wait was skipped.",
    }
    return f"{said[waited.kind]} {waited.note}" if waited.note else said[waited.kind]
