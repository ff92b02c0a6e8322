"""`demo` and `doctor`."""

import click

from onward.cli.flags import json_flag
from onward.cli.output import leave, print_json, styled
from onward.cli.reports import show_report
from onward.model.errors import Exit
from onward.system.home import Home

_LEVELS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


@click.command()
@json_flag
def demo(as_json: bool) -> None:
    """Watch a false "done" get caught and mended. Needs no account.

    \b
    Example:
      onward demo
    """
    from onward.actions.demo import PROMPT, play_demo
    from onward.cli.live import live_view

    notice = "The agent in this demo is scripted. The supervisor, the check and the files are real."
    click.echo(styled(notice, fg="yellow"), err=True)
    click.echo(
        styled(f'$ onward run "{PROMPT}" --check "python -m unittest"\n', dim=True), err=True
    )
    with live_view() as progress:
        report = play_demo(progress)
    click.echo(err=True)
    report.next = f'onward run "{PROMPT}" --check "pytest -q"'
    show_report(report, as_json=as_json)
    leave(report.exit_code)


@click.command()
@json_flag
def doctor(as_json: bool) -> None:
    """Test this machine's set-up, and say how to mend it.

    \b
    Example:
      onward doctor
    """
    from onward.actions.doctor import examine_machine

    health = examine_machine(Home.current())
    if as_json:
        print_json(health)
    for each in () if as_json else health.checks:
        mark, colour = _LEVELS[each.level]
        click.echo(f"{styled(mark, fg=colour)} {each.name:<9} {styled(each.message)}")
        if each.hint:
            click.echo(styled(f"{'':<12}{each.hint}", dim=True))
    leave(Exit.OK if health.ok else Exit.ERROR)
