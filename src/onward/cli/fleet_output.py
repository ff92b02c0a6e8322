"""How `fleet status` looks."""

import time

import click

from onward.cli.output import print_table, styled
from onward.model.fleet import FleetStatus, RunRow, WorkerRow
from onward.model.text import count, duration


def print_fleet(found: FleetStatus) -> None:
    numbers = f"{len(found.running)} running, {len(found.queued)} queued"
    place = f"{found.server} (namespace {found.namespace})"
    click.echo(styled(f"{place}: {count(len(found.workers), 'worker')}, {numbers}"))
    click.echo()
    if found.workers:
        header = ("WORKER", "BUSY", "AGENTS", "REPOSITORIES")
        print_table(header, list(map(_worker, found.workers)), wrap=True)
    else:
        click.echo("Start a worker on a machine that has a clone: onward fleet work -C CLONE")
    if runs := (*found.running, *found.queued):
        click.echo()
        print_table(("TASK", "AGENT", "AGE", "STATE"), list(map(_run, runs)), wrap=True)


def _worker(row: WorkerRow) -> tuple[str, ...]:
    return row.name, f"{row.busy}/{row.slots}", ", ".join(row.agents), ", ".join(row.repositories)


def _run(row: RunRow) -> tuple[str, ...]:
    state = f"queued: {row.reason}" if row.why else f"running on {row.host}"
    return row.task, row.agent, duration(max(0, time.time() - row.since)), state
