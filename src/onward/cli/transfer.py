"""`send`, `take`, `inbox`, `recall`, `decline` and `tidy`."""

import os
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from onward.cli import flags
from onward.cli.consent import with_consent
from onward.cli.flags import task_names
from onward.cli.live_view import print_event
from onward.cli.output import can_ask, leave, print_json, styled
from onward.cli.progress_bar import Bar
from onward.cli.transfer_output import show_offers, show_sent, show_taken, show_tidied
from onward.forges.protocol import FORGE_NAMES
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.transfer import SendReport, TakeReport
from onward.system.home import Home
from onward.system.startup import collect_rarely, importing

_via_flag = click.option(
    "--via",
    type=click.Choice(["git", *FORGE_NAMES]),
    help="How tasks travel: as refs on the git remote, or through an issue on that forge.",
)
_remote_flag = click.option(
    "--remote", metavar="NAME", help="The git remote to use. [default: origin]"
)
_dry_run_flag = click.option("--dry-run", is_flag=True, help="Only show what would happen.")
_clone_flag = click.option(
    "-C",
    "folder",
    type=flags.PLACE,
    metavar="DIR",
    help="Your clone of the project. [default: the current folder]",
)


@click.command()
@flags.task_argument
@click.option(
    "--to",
    metavar="LOGIN",
    help="The receiver: a name in your [people] settings, a login on the git host, or `me`.",
)
@click.option(
    "--key",
    "keys",
    multiple=True,
    metavar="PUBKEY",
    shell_complete=flags.file_names,
    help="Encrypt for this SSH or age public key, given as text or as a file. Repeatable.",
)
@click.option(
    "--passphrase", is_flag=True, help="Encrypt with a passphrase, which you tell the receiver."
)
@click.option("--no-encrypt", is_flag=True, help="Send the task unencrypted.")
@click.option(
    "--file",
    type=flags.NEW_FILE,
    metavar="PATH",
    help="Write the task to this file. [default: send it through its issue, else the git remote]",
)
@_via_flag
@_remote_flag
@click.option(
    "--format",
    "form",
    type=click.Choice(["onward", "spx"]),
    default="onward",
    help="The parcel's format. spx is only for handing over to another tool. [default: onward]",
)
@click.option("--full", is_flag=True, help="Also include the commits that the remote already has.")
@click.option(
    "--allow-secret",
    "allowed_secrets",
    multiple=True,
    metavar="PATH|all",
    help="Send this source file although it seems to contain a secret. Repeatable.",
)
@click.option(
    "--with-untracked", is_flag=True, help="Also send your untracked files from before the task."
)
@flags.this_branch_flag
@_dry_run_flag
@flags.owner_flag
@flags.json_flag
def send(
    name: str,
    to: str | None,
    keys: tuple[str, ...],
    passphrase: bool,
    no_encrypt: bool,
    file: Path | None,
    via: str | None,
    remote: str | None,
    form: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Hand a whole task to a teammate or another machine.

    TASK may be an issue's number. When an agent calls this, its own session is sent too, and
    TASK may be a new name.

    \b
    Example:
      onward send fix-login --to bob
    """
    from onward.redaction.scanning import start_loading_rules

    if file and (via or remote):
        raise click.UsageError("Give --file or --via.")
    if form == "spx" and (via == "git" or not no_encrypt):
        raise click.UsageError("--format spx needs --no-encrypt, and goes by issue or --file.")
    if no_encrypt and (keys or passphrase):
        raise click.UsageError("--no-encrypt cannot go with --key or --passphrase.")
    collect_rarely()
    start_loading_rules()  # while the rest of the command is imported
    with importing():
        from onward.actions.transfer._recipients import Address
        from onward.actions.transfer._routes import RecipientNeededError
        from onward.actions.transfer.send import SendOptions, send_task

    phrase = _new_passphrase() if passphrase else None
    address = Address(
        to=to,
        keys=keys,
        passphrase=phrase,
        encrypt=not no_encrypt,
        file=file,
        remote=remote,
        via=via,
        format=form,
    )

    def attempt(address: Address) -> SendReport:
        with Bar() as bar:
            return send_task(
                Home.current(), name, address, SendOptions(**options), bar.tell, bar.show
            )

    def action(address: Address) -> SendReport:
        return _with_confirmed_keys(partial(attempt, address), as_json=as_json)

    try:
        report = action(address)
    except RecipientNeededError as needed:
        if to or as_json or not (can_ask() and needed.choices):
            raise
        report = action(replace(address, to=_chosen(needed.choices)))
    (print_json if as_json else show_sent)(report)


@click.command()
@click.argument("source", metavar="FILE|TASK|ISSUE", shell_complete=flags.file_names)
@_via_flag
@_remote_flag
@click.option(
    "--identity",
    "identities",
    type=flags.PLACE,
    multiple=True,
    metavar="KEY",
    help="Decrypt with the private key in this file. Repeatable. [default: the keys in ~/.ssh]",
)
@click.option(
    "--into",
    type=flags.PLACE,
    metavar="DIR",
    help="Where the work goes: a path for the new worktree, or your clone.",
)
@_clone_flag
@click.option(
    "--task",
    "name",
    metavar="NAME",
    help="The task's name on this machine. [default: the sender's name for it]",
)
@click.option(
    "--trust",
    is_flag=True,
    help="Trust the task's checks, hooks and agent settings, without asking.",
)
@_dry_run_flag
@flags.json_flag
def take(source: str, as_json: bool, **chosen: Any) -> None:
    """Take over a task that was sent to you, with its files and sessions.

    \b
    Example:
      onward take fix-login
    """
    collect_rarely()
    with importing():
        from onward.actions.transfer._install_parcel import TakeOptions
        from onward.actions.transfer.take import take_task

    home, options = Home.current(), TakeOptions(**chosen)
    ask = cache(_passphrase)

    def action() -> TakeReport:
        with Bar() as bar:
            return take_task(home, source, options, bar.pausing(ask), bar.tell, bar.show)

    report = with_consent(home, action, trust=options.trust, as_json=as_json, may_create=False)
    (print_json if as_json else show_taken)(report)


@click.command()
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also list other people's offers, and those that are no longer waiting.",
)
@_via_flag
@_remote_flag
@_clone_flag
@flags.json_flag
def inbox(
    everything: bool, via: str | None, remote: str | None, folder: Path | None, as_json: bool
) -> None:
    """List the tasks that were sent to you through the git remote or its issues.

    \b
    Example:
      onward inbox
    """
    from onward.actions.transfer.inbox import list_offers

    found = list_offers(
        Home.current(),
        folder or Path.cwd(),
        remote,
        everything=everything,
        via=via,
        tell=print_event,
    )
    (print_json if as_json else show_offers)(found)


@click.command()
@flags.task_argument
@click.option("--reason", metavar="TEXT", help="Your reason, for the sender. It is not encrypted.")
@_via_flag
@_remote_flag
@_clone_flag
@flags.json_flag
def decline(
    name: str,
    reason: str | None,
    via: str | None,
    remote: str | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Tell the sender that you will not take a task.

    \b
    Example:
      onward decline fix-login --reason "Away until Monday"
    """
    from onward.actions.transfer.decline import decline

    offer = decline(Home.current(), name, folder or Path.cwd(), remote, reason, print_event, via)
    if as_json:
        print_json(offer)
    else:
        click.echo(styled(f"Declined. {offer.sender} sees that in `onward inbox`."))


@click.command()
@flags.task_argument
@click.option(
    "--force",
    is_flag=True,
    help="Recall the task even if it was taken, or the remote cannot be reached.",
)
@flags.json_flag
def recall(name: str, force: bool, as_json: bool) -> None:
    """Take back a task that you sent, and that nobody has taken.

    \b
    Example:
      onward recall fix-login
    """
    from onward.actions.transfer.recall import recall_task

    report = recall_task(Home.current(), name, force=force, tell=print_event)
    if as_json:
        print_json(report)
    else:
        notes = "".join(f" {each.message}" for each in report.findings if each.kind == "still_out")
        click.echo(styled(f"{report.task} is yours again.{notes}"))
        click.echo(styled("Next: ", dim=True) + styled(report.next))


@click.command()
@click.argument("names", metavar="[TASK]...", shell_complete=task_names, nargs=-1)
@click.option(
    "--confirm-received",
    "confirmed",
    is_flag=True,
    help="Confirm that a task that you sent as a file has arrived.",
)
@flags.trust_flag
@_dry_run_flag
@flags.json_flag
def tidy(names: tuple[str, ...], trust: bool, as_json: bool, **chosen: bool) -> None:
    """Remove the worktrees of sent tasks that have arrived and not changed since.

    \b
    Example:
      onward tidy
    """
    from onward.actions.transfer.tidy import tidy_tasks

    home = Home.current()
    action = partial(tidy_tasks, home, names, print_event, **chosen)
    results = with_consent(home, action, trust=trust, as_json=as_json)
    (print_json if as_json else show_tidied)(results)
    leave(Exit.ERROR if names and any(each.reason for each in results) else Exit.OK)


def _with_confirmed_keys(action: Callable[[], SendReport], *, as_json: bool) -> SendReport:
    """Send, asking a person at a terminal about keys that came from the git host."""
    from onward.actions.transfer._host_keys import UnconfirmedKeysError, confirm, may_confirm

    while True:
        try:
            return action()
        except UnconfirmedKeysError as error:
            if as_json or not (can_ask() and may_confirm(Home.current())):
                raise
            question = f"{error.problem.message}\nAre these the keys of the person you mean?"
            if not click.confirm(styled(question), err=True):
                message, remedies = "Nothing was sent.", error.problem.remedies
                raise OnwardError(ErrorKind.UNCONFIRMED_KEYS, message, "", *remedies) from error
            confirm(Home.current(), error)


def _chosen(logins: list[str]) -> str:
    for number, login in enumerate(logins, 1):
        click.echo(styled(f"{number:>3}  {login}"), err=True)
    return logins[click.prompt("Send it to", type=click.IntRange(1, len(logins)), err=True) - 1]


def _passphrase(what: str, *, twice: bool = False) -> str | None:
    if given := os.environ.get("ONWARD_PASSPHRASE"):
        return given
    if not (sys.stdin and sys.stdin.isatty()):
        return None
    question = styled(f"Passphrase for {what}")
    return str(click.prompt(question, hide_input=True, confirmation_prompt=twice, err=True))


def _new_passphrase() -> str:
    if phrase := _passphrase("the parcel", twice=True):
        return phrase
    advice = "Run this in a terminal, or put the passphrase in ONWARD_PASSPHRASE."
    raise OnwardError(
        ErrorKind.PASSPHRASE_NEEDED, "--passphrase was given, but there is no passphrase.", advice
    )
