"""`guard off`, `guard on` and `guard status`."""

from pathlib import Path

import click

from onward.cli import flags
from onward.cli.consent import with_consent
from onward.cli.output import can_ask, labelled, print_json, styled
from onward.model.errors import OnwardError
from onward.model.guard_status import GuardStatus
from onward.model.remedies import shell_line
from onward.model.text import local_time, one_line
from onward.system.home import Home


@click.group()
def guard() -> None:
    """Turn the guard of your own sessions off or on, for this repository.

    `onward install claude --guard` installs it, and so does the same for codex.

    \b
    Example:
      onward guard status
    """


@guard.command()
@flags.folder_flag
@flags.json_flag
def off(folder: Path | None, as_json: bool) -> None:
    """Turn the guard off for this repository and its worktrees. An agent may not.

    \b
    Example:
      onward guard off
    """
    from onward.actions.guard.switch import turn_off

    turn_off(Home.current(), folder)
    _show(folder, as_json=as_json)


@guard.command()
@flags.folder_flag
@flags.trust_flag
@flags.json_flag
def on(folder: Path | None, trust: bool, as_json: bool) -> None:
    """Turn the guard on for this repository, and ask you to trust its checks.

    \b
    Example:
      onward guard on --trust
    """
    from onward.actions.guard.switch import require_trusted_checks, turn_on

    home = Home.current()
    turn_on(home, folder)
    if trust or (can_ask() and not as_json):
        try:
            with_consent(
                home, lambda: require_trusted_checks(home, folder), trust=trust, as_json=as_json
            )
        except OnwardError:
            # The guard is on all the same, and the status says why it runs no checks.
            if trust:
                raise
    _show(folder, as_json=as_json)


@guard.command()
@flags.folder_flag
@flags.json_flag
def status(folder: Path | None, as_json: bool) -> None:
    """Show whether the guard works here, which checks it runs, and its last verdicts.

    \b
    Example:
      onward guard status
    """
    _show(folder, as_json=as_json)


def _show(folder: Path | None, *, as_json: bool) -> None:
    from onward.actions.guard.status import guard_status

    found = guard_status(Home.current(), folder)
    if as_json:
        print_json(found)
        return
    click.echo(styled(f"The guard is {'on' if found.enabled else 'off'} for {found.folder}."))
    sections = {"Checks": _about_checks(found, folder)}
    for each in found.agents:
        sections[each.agent.capitalize()] = list(filter(None, (each.message, each.hint)))
    sections["Sessions"] = [
        f"{each.session}  {local_time(each.at)}  {each.verdict}: {one_line(each.reason)}"
        for each in found.sessions
    ]
    for line in labelled({label: list(map(styled, lines)) for label, lines in sections.items()}):
        click.echo(line)


def _about_checks(found: GuardStatus, folder: Path | None) -> list[str]:
    if found.problem:
        return [found.problem]
    if not found.checks:
        advice = found.advice or "`onward init` finds them."
        return [f"none, so it judges only what the agent claims. {advice}"]
    if found.trusted:
        return list(found.checks)
    there = ["-C", str(folder)] if folder else []
    command = shell_line("onward", "guard", "on", *there, "--trust")
    return [*found.checks, f"They are not trusted, so they do not run. Trust them: {command}"]
