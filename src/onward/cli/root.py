"""The `onward` command, and the one place where errors become messages and exit codes."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import NoReturn

import click

from onward.cli.output import print_json, print_problem
from onward.model.errors import ErrorKind, Exit, OnwardError, Problem, explain
from onward.model.remedies import Remedy
from onward.system.startup import importing

# The commands as `--help` groups them, each with its module and function. Only the one that is
# called is imported.
_GROUPS = {
    "Delegate and follow": {
        "run": "run:run",
        "continue": "run:resume",
        "retry": "retry:retry",
        "plan": "plan:plan",
        "fleet": "fleet:fleet",
        "status": "status:status",
        "log": "status:log",
        "watch": "status:watch",
        "wait": "status:wait",
        "stop": "stop_and_check:stop",
        "withdraw": "run:withdraw",
        "board": "board:board",
        "term": "term:term",
    },
    "Check and land": {
        "check": "stop_and_check:check",
        "audit": "audit:audit",
        "guard": "guard:guard",
        "diff": "land:diff",
        "review": "land:review",
        "accept": "accept:accept",
        "land": "land:land",
        "pr": "pr:pr",
        "undo": "undo:undo",
    },
    "Pick work up again": {
        "sessions": "sessions:sessions",
        "task": "task:task",
        "open": "task:open_interface",
        "handoff": "handoff:handoff",
    },
    "Work with a team": {
        "send": "transfer:send",
        "take": "transfer:take",
        "inbox": "transfer:inbox",
        "recall": "transfer:recall",
        "decline": "transfer:decline",
        "tidy": "transfer:tidy",
        "issue": "issue:issue",
    },
    "Costs and clean-up": {
        "usage": "housekeeping:usage",
        "gc": "housekeeping:gc",
    },
    "Set up": {
        "init": "init:init",
        "demo": "demo:demo",
        "doctor": "setup:doctor",
        "install": "setup:install",
        "mcp": "mcp:mcp",
        "completion": "completion:completion",
    },
}
_COMMANDS = {name: place for commands in _GROUPS.values() for name, place in commands.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            raise click.NoSuchCommand(args[0], possibilities=_COMMANDS, ctx=ctx)
        with importing():
            return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for group, names in _GROUPS.items():
            with formatter.section(group):
                formatter.write_dl(
                    [(name.ljust(width), _load(name).get_short_help_str(100)) for name in names]
                )


def _load(name: str) -> click.Command:
    module, _, attribute = _COMMANDS[name].partition(":")
    command: click.Command = getattr(import_module(f"onward.cli.{module}"), attribute)
    return command


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="onward", message="onward %(version)s")
@click.pass_context
def onward(context: click.Context) -> None:
    """Give work to Claude Code or Codex, and check what it claims.

    With no command, this shows `status`, or how to get started if you have no tasks.

    \b
    Example:
      onward run "make the failing test pass" --check "pytest -q"
    """
    if context.invoked_subcommand is None:
        from onward.cli.welcome import welcome

        welcome(context)


def run_and_exit(allow_ctrl_c: Callable[[], None]) -> NoReturn:
    try:
        allow_ctrl_c()
        sys.exit(onward.main(prog_name="onward", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(Exit.USAGE)
    except click.UsageError as error:
        _fail(_usage_problem(error))
    except (click.Abort, KeyboardInterrupt):
        _fail(Problem.of(ErrorKind.INTERRUPTED, "Interrupted.", "It is safe to run it again."))
    except (OnwardError, OSError, UnicodeError) as error:
        problem = explain(error)
        # Exit code 2 says that the command line did not parse. A value that an action refuses is 1.
        _fail(problem, Exit.ERROR if problem.kind == ErrorKind.USAGE else None)


def _usage_problem(error: click.UsageError) -> Problem:
    command = error.ctx.command_path if error.ctx else "onward"
    return Problem.of(
        ErrorKind.USAGE,
        error.format_message(),
        "",
        Remedy.outside("See how it is used", *command.split(), "--help"),
    )


def _fail(problem: Problem, exit_code: Exit | None = None) -> NoReturn:
    """Print the problem and exit. With --json, even an error in the flags is one JSON value."""
    if "--json" in sys.argv:
        print_json({"error": problem.encodable()})
    else:
        print_problem(problem)
    sys.exit(exit_code or problem.exit_code)
