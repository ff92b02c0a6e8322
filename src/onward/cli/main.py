"""The `onward` command, and the one place where errors become messages and exit codes."""

import sys
from typing import NoReturn

import click

from onward.cli import delegating, following, setup, steering
from onward.cli.output import print_json, print_problem
from onward.model.errors import Exit, OnwardError, Problem, explain
from onward.model.text import encodable


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=[
        delegating.run,
        delegating.resume,
        following.status,
        following.watch,
        following.wait,
        steering.stop,
        steering.check,
        setup.demo,
        setup.doctor,
    ],
    context_settings={"max_content_width": 100},
)
@click.version_option(package_name="onward", message="onward %(version)s")
def onward() -> None:
    """Give work to Claude Code or Codex, and check what it claims.

    \b
    Example:
      onward run "make the failing test pass" --check "pytest -q"
    """


def main() -> NoReturn:
    try:
        sys.exit(onward.main(prog_name="onward", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(Exit.USAGE)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "onward"
        _fail(Problem("usage", error.format_message(), f"See `{command} --help`."), Exit.USAGE)
    except (click.Abort, KeyboardInterrupt):
        _fail(Problem("interrupted", "Interrupted.", "Run it again to go on."), Exit.INTERRUPTED)
    except (OnwardError, OSError, UnicodeError) as error:
        _fail(explain(error), error.exit_code if isinstance(error, OnwardError) else Exit.ERROR)


def _fail(problem: Problem, exit_code: Exit) -> NoReturn:
    """With --json, even an error in the flags is one JSON value."""
    if "--json" in sys.argv:
        texts = (encodable(text) for text in (problem.message, problem.hint))
        print_json({"error": Problem(problem.kind, *texts)})
    else:
        print_problem(problem)
    sys.exit(exit_code)
