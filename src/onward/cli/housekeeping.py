"""`usage` and `gc`."""

from collections.abc import Sequence

import click

from onward.cli.flags import json_flag
from onward.cli.output import print_json, print_table, styled
from onward.cli.past_moment import PastMoment
from onward.model.housekeeping import Cleanup, Spent, Usage
from onward.model.text import count, duration, size, some
from onward.system.home import Home

_USES = {
    "logs": "Logs of runs and checks",
    "sessions": "Copies of sessions",
    "snapshots": "Snapshots of tasks' files",
    "saved": "Files saved from worktrees",
    "spare_checkouts": "Checkouts for running the original tests",
    "backups": "Backups",
    "databases": "Databases",
    "other": "Other",
    "worktrees": "Worktrees, in their own folders",
}


@click.command()
@click.option(
    "--since",
    type=PastMoment(),
    help="Count only runs since then: an age such as 7d, or a date. [default: all runs]",
)
@json_flag
def usage(since: float | None, as_json: bool) -> None:
    """Show cost, tokens and time, by day, repository and agent.

    \b
    Example:
      onward usage --since 7d
    """
    from onward.actions.housekeeping.usage import total_usage

    used = total_usage(Home.current(), since)
    if as_json:
        print_json(used)
    elif used.total.runs or used.total.sessions:
        _show_usage(used)
    else:
        click.echo("No run has started on this machine" + (" in that time." if since else "."))


@click.command()
@click.option(
    "--older-than",
    "cutoff",
    type=PastMoment(),
    default="30d",
    help="Clean up after tasks that have been closed, and guarded sessions that have been idle, "
    "for this long. [default: 30d]",
)
@click.option(
    "--remove",
    "names",
    multiple=True,
    metavar="NAME",
    help="Remove this listed path or ref for good, and nothing else. Repeatable.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@json_flag
def gc(cutoff: float, names: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Show what Onward keeps on disk, and remove closed tasks' logs and caches.

    Anything that may be the only copy is listed, and removed only if you name it with --remove.

    \b
    Example:
      onward gc --older-than 30d --dry-run
    """
    from onward.actions.housekeeping.gc import clean_up, remove_named

    home = Home.current()
    if names:
        done = remove_named(home, names, dry_run=dry_run)
    else:
        done = clean_up(home, cutoff, dry_run=dry_run)
    if as_json:
        print_json(done)
    elif names:
        for each in done.removed:
            click.echo(styled(f"{'Would remove' if dry_run else 'Removed'} {each.name}"))
    else:
        _show_cleanup(done)


def _show_usage(used: Usage) -> None:
    names = [each.repository for each in used.repositories]
    tables: dict[str, Sequence[tuple[str, Spent]]] = {
        "DAY": [*((str(each.day), each) for each in used.days), ("Total", used.total)],
        "REPOSITORY": [
            (each.repository if names.count(each.repository) == 1 else each.folder, each)
            for each in used.repositories
        ],
        "AGENT": [(each.agent, each) for each in used.agents],
        "PLAN": [(each.plan, each) for each in used.plans],
    }
    columns = ["RUNS", "GUARDED SESSIONS", "COST", "TOKENS", "TIME", "FALSE CLAIMS"]
    if not used.total.sessions:
        columns.remove("GUARDED SESSIONS")
    for title, rows in tables.items():
        if not rows:
            continue
        cells = [(name, *map(_cells(spent).__getitem__, columns)) for name, spent in rows]
        print_table((title, *columns), cells)
        click.echo()
    total = used.total
    said = f"Agents said they were done {count(total.dones, 'time')}"
    click.echo(f"{said}. Onward found that untrue {count(total.false_dones, 'time')}.")
    if total.unknown_cost_runs:
        click.echo(f"{count(total.unknown_cost_runs, 'run')} reported no cost.")
    if total.unknown_cost_sessions:
        sessions = count(total.unknown_cost_sessions, "guarded session")
        click.echo(f"{sessions} reported no cost. Claude Code does at exit, and Codex never does.")


def _cells(spent: Spent) -> dict[str, str]:
    return {
        "RUNS": f"{spent.runs:,}",
        "GUARDED SESSIONS": f"{spent.sessions:,}",
        "COST": _cost(spent),
        "TOKENS": f"{spent.tokens.total:,}",
        "TIME": duration(spent.seconds),
        "FALSE CLAIMS": f"{spent.false_dones:,} of {spent.dones:,}",
    }


def _cost(spent: Spent) -> str:
    if spent.cost_usd is None:
        return "unknown"
    known = "<$0.01" if 0 < spent.cost_usd < 0.01 else f"${spent.cost_usd:,.2f}"
    return f"{known} + unknown" if spent.unknown_cost_runs or spent.unknown_cost_sessions else known


def _show_cleanup(done: Cleanup) -> None:
    click.echo(styled(_removal(done), bold=True))
    if branches := [each.task or each.name for each in done.removed if each.kind == "ref"]:
        verb = "Would delete" if done.dry_run else "Deleted"
        click.echo(styled(f"{verb} the merged branches of landed plans: {some(branches, 20)}"))
    if done.busy:
        click.echo(styled(f"Skipped, because they are in use: {some(done.busy, 20)}"))
    click.echo(styled(f"\nOnward's state is in {done.folder}.\n"))
    title = "SIZE BEFORE THE REMOVAL" if done.removed and not done.dry_run else "SIZE"
    print_table(("ON DISK", title), [(_USES[use], size(n)) for use, n in done.sizes.items() if n])
    if done.kept:
        click.echo(
            "\nThese may be the only copies. `onward gc --remove NAME` removes one for good."
        )
    for each in done.kept:
        about = (each.task, f"in {each.repository}" if each.repository else size(each.bytes or 0))
        click.echo(styled(f"  {each.kind:<10} {each.name}  ({', '.join(filter(None, about))})"))


def _removal(done: Cleanup) -> str:
    if not done.removed:
        return "Nothing to remove: no task that has been closed for that long has logs or caches."
    tasks = list(dict.fromkeys(each.task for each in done.removed if each.task))
    whose = f", of {some(tasks, 20)}" if tasks else ""
    verb = "Would remove" if done.dry_run else "Removed"
    return f"{verb} {size(done.freed_bytes)} of logs and caches{whose}."
