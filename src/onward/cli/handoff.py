"""`handoff write` and `handoff check`."""

import sys
from pathlib import Path

import click

from onward.cli.flags import PLACE, folder_flag, json_flag, task_names
from onward.cli.output import can_ask, labelled, leave, print_json, styled
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.handoff import Draft, HandoffCheck, Progress, Scenario
from onward.model.remedies import Placeholder, Remedy, shell_line
from onward.model.text import count, one_line, some
from onward.system.home import Home

_SCENARIOS = {
    Scenario.COMPLETE: ("Complete: the work is finished", "green"),
    Scenario.STALE: ("Stale: it was written more than 7 days ago", "yellow"),
    Scenario.DIVERGED: ("Diverged: the folder has changed since", "yellow"),
    Scenario.INCOMPLETE: ("Incomplete: there is work left to do", "cyan"),
    Scenario.CLEAN: ("Clean: what the handoff records is still true", "green"),
    Scenario.UNKNOWN: ("Unknown: the handoff has too few facts to compare", "yellow"),
}


@click.group()
def handoff() -> None:
    """Write a briefing for whoever continues the work, or check that one is still true.

    \b
    Example:
      onward handoff write --from notes.md
    """


@handoff.command()
@click.option(
    "--from",
    "notes",
    type=PLACE,
    metavar="FILE|-",
    help="A Markdown file with your own notes. `-` reads standard input.",
)
@click.option(
    "--status",
    type=click.Choice([each.value for each in Progress]),
    help="How far the work has got.",
)
@click.option(
    "--role", metavar="NAME", help="The role of the handoff's author. [default: developer]"
)
@click.option(
    "--session",
    "source",
    metavar="TASK|SESSION",
    shell_complete=task_names,
    help="The session to describe. [default: the one that calls this, else the folder's newest]",
)
@folder_flag
@click.option(
    "--draft",
    "draft_id",
    metavar="ID",
    help="Use the draft with this id, which was shown earlier, instead of making a new one.",
)
@click.option(
    "--strike", multiple=True, metavar="TEXT", help="Leave out each line that contains this text."
)
@click.option("--yes", is_flag=True, help="Write the handoff without asking.")
@json_flag
def write(
    notes: Path | None,
    status: str | None,
    role: str | None,
    source: str | None,
    folder: Path | None,
    draft_id: str | None,
    strike: tuple[str, ...],
    yes: bool,
    as_json: bool,
) -> None:
    """Draft docs/HANDOFF.md, and write it once approved.

    It is made from git, the transcript and your text. A --yes for which no draft was shown does not
    quote the conversation.

    \b
    Example:
      onward handoff write --from notes.md --status paused
    """
    from onward.actions.handoff.write import Request, discard_drafts, draft_handoff, save_handoff

    request = Request(
        notes=_read(notes),
        source=source,
        status=Progress(status) if status else None,
        role=role,
        draft_id=draft_id,
        strike=strike,
    )
    draft = draft_handoff(Home.current(), folder or Path.cwd(), request, approved=yes)
    if not as_json:
        click.echo(styled(draft.draft))
    if draft.masked:
        click.echo(styled(f"{count(draft.masked, 'secret')} masked.", fg="yellow"), err=True)
    question = styled(f"Write this to {draft.file}?")
    asks = not yes and can_ask() and not as_json
    if yes or (asks and click.confirm(question, err=True)):
        draft = save_handoff(draft)
    elif asks:
        discard_drafts(draft)
    click.echo(styled(_outcome(draft, folder)), err=True)
    if as_json:
        print_json(draft)
    leave(Exit.OK if draft.written else Exit.NEEDS_PERSON)


@handoff.command()
@click.argument("file", type=PLACE, required=False)
@folder_flag
@json_flag
def check(file: Path | None, folder: Path | None, as_json: bool) -> None:
    """Say whether a handoff is still accurate. By default, the folder's newest.

    \b
    Example:
      onward handoff check docs/HANDOFF.md
    """
    from onward.actions.handoff.check import check

    found = check(Home.current(), file, folder)
    (print_json if as_json else show_handoff)(found)


@handoff.command(hidden=True)
@json_flag
def notice(as_json: bool) -> None:
    """For Claude Code's SessionStart hook: mention a handoff that is waiting.

    \b
    Example:
      onward handoff notice
    """
    from onward.actions.handoff.notice import notice

    if (said := notice(Home.current())) or as_json:
        print_json(said or {})


def show_handoff(found: HandoffCheck) -> None:
    headline, colour = _SCENARIOS[found.scenario]
    about = " · ".join(filter(None, (found.file, found.status, found.date)))
    lines = [styled(headline, fg=colour, bold=True), styled(about, dim=True), ""]
    click.echo("\n".join([*lines, *labelled(_details(found))]).rstrip())


def _outcome(draft: Draft, folder: Path | None) -> str:
    if draft.written:
        kept = f" The version it replaces is kept as {draft.replaced}." if draft.replaced else ""
        return f"Wrote {draft.file}.{kept}\nNext: tell a new session to resume from that file"
    if draft.draft_id is None:
        return "Nothing was written; --yes writes it without quoting the conversation."
    where = ("-C", str(folder)) if folder else ()
    approve = shell_line("onward", "handoff", "write", *where, "--draft", draft.draft_id, "--yes")
    return f"Nothing was written. To write exactly this draft: {approve}"


def _read(notes: Path | None) -> str:
    from onward.handoff.markdown import MAX_BYTES, decode

    if notes is None:
        return ""
    if str(notes) == "-":
        return decode(sys.stdin.buffer.read(MAX_BYTES + 1), "The text")
    try:
        with notes.open("rb") as file:  # it may be a pipe, as from `<(...)`
            return decode(file.read(MAX_BYTES + 1), str(notes))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
        other = Remedy.retry("Name the file with your notes", **{"from": Placeholder("FILE")})
        raise OnwardError(ErrorKind.BAD_HANDOFF, f"There is no file {notes}.", "", other) from error


def _details(found: HandoffCheck) -> dict[str, list[str]]:
    files = [each.path + f" ({each.state})" * (each.state != "present") for each in found.artifacts]
    steps = [f"{number}. {one_line(step, 200)}" for number, step in enumerate(found.next_steps, 1)]
    details = {
        "Drift": [one_line(each.message, 500) for each in found.drift],
        "Warnings": found.warnings,
        "Files": [one_line(some(files, 10), 500)] if files else [],
        "Next": steps[:10],
    }
    return {label: list(map(styled, lines)) for label, lines in details.items()}
