"""`doctor` and `install`."""

from pathlib import Path

import click

from onward.cli.flags import PLACE, json_flag
from onward.cli.output import indented, leave, print_json, styled
from onward.model.errors import Exit
from onward.model.install import Installation, Target
from onward.model.options import Permissions
from onward.system.home import Home

_LEVELS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


@click.command()
@json_flag
def doctor(as_json: bool) -> None:
    """Check that this machine is set up for Onward, and say how to fix what is not.

    \b
    Example:
      onward doctor
    """
    from onward.actions.setup.doctor import examine_machine

    health = examine_machine(Home.current())
    if as_json:
        print_json(health)
    else:
        failed = [each.name for each in health.checks if each.level == "error"]
        result = f"Not ready. Fix these first: {', '.join(failed)}" if failed else "Ready to use"
        click.echo(styled(result, fg="red" if failed else "green", bold=True) + "\n")
    for each in () if as_json else health.checks:
        mark, colour = _LEVELS[each.level]
        click.echo(f"{styled(mark, fg=colour)} {each.name:<9} {styled(each.message)}")
        if each.hint:
            click.echo(styled(indented(each.hint, " " * 12), dim=True))
    leave(Exit.OK if health.ok else Exit.ERROR)


@click.command()
@click.argument("target", type=click.Choice([each.value for each in Target]))
@click.option(
    "--hook", is_flag=True, help="Have Claude Code mention a waiting handoff as it starts."
)
@click.option("--guard", is_flag=True, help="Give each turn of your own sessions a verdict.")
@click.option(
    "--terminals",
    is_flag=True,
    help="Also give the agent terminals. These are shells outside its sandbox.",
)
@click.option(
    "--permissions",
    type=click.Choice(Permissions, case_sensitive=False),
    help="The permissions for work that this agent delegates. With shell, that work may run any "
    "command.",
)
@click.option(
    "--mcp/--no-mcp", "server", default=True, help="Register the MCP server. [default: yes]"
)
@click.option(
    "--home",
    "their_home",
    type=PLACE,
    metavar="DIR",
    help="For `install workbuddy` only: the home folder to install in, such as your Windows one.",
)
@click.option(
    "--force",
    is_flag=True,
    help="Replace your own skill or server of the same name, and keep a backup.",
)
@click.option("--remove", is_flag=True, help="Undo `install`. With --guard, remove only the guard.")
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@json_flag
def install(
    target: str,
    their_home: Path | None,
    permissions: Permissions | None,
    remove: bool,
    dry_run: bool,
    as_json: bool,
    **given: bool,
) -> None:
    """Add Onward's skills and MCP server to an agent, and with --guard, the guard.

    \b
    Example:
      onward install claude --guard
    """
    from onward.actions.setup.install import (
        InstallOptions,
        apply,
        plan_guard_removal,
        plan_install,
        plan_removal,
    )

    home, chosen = Home.current(), Target(target)
    wanted = InstallOptions(permissions=permissions, **given)
    if wanted.hook and chosen is not Target.CLAUDE:
        raise click.UsageError("--hook is for claude only.")
    if wanted.guard and chosen is Target.WORKBUDDY:
        raise click.UsageError("--guard is for claude and codex only.")
    if their_home and chosen is not Target.WORKBUDDY:
        raise click.UsageError("--home is for workbuddy only.")
    if wanted.terminals and not wanted.server:
        raise click.UsageError("--terminals cannot go with --no-mcp.")
    if permissions and not wanted.server:
        raise click.UsageError("--permissions cannot go with --no-mcp.")
    if remove and wanted.guard:
        plan = plan_guard_removal(home, chosen, notice=wanted.hook)
    elif remove:
        plan = plan_removal(home, chosen, their_home)
    else:
        plan = plan_install(home, chosen, their_home, wanted)
    done = plan if dry_run else apply(plan)
    if not as_json:
        click.echo(styled(_result(done, removing=remove), bold=True) + "\n")
    _show_changes(done, as_json=as_json)
    if done.applied and not as_json:
        click.echo(f"\nNext: restart any {done.target} session that is open")


def _result(done: Installation, *, removing: bool) -> str:
    if not done.applied:
        return "Nothing was changed: this was a dry run."
    return f"{'Removal from' if removing else 'Installation for'} {done.target} is finished:"


def _show_changes(done: Installation, *, as_json: bool) -> None:
    if as_json:
        shown = ("path", "action", "backup", "note")
        changes = [{name: getattr(each, name) for name in shown} for each in done.changes]
        print_json({"target": done.target, "applied": done.applied, "changes": changes})
        return
    for change in done.changes:
        notes = filter(None, (change.note, change.backup and f"Backup: {change.backup}"))
        click.echo(f"{change.action:<10}{styled(change.path)}")
        for note in notes:
            click.echo(styled(indented(note, " " * 10), dim=True))
