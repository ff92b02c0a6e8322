"""`fleet status`: the workers, the runs that they have, and why the other runs wait."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from temporalio.client import Client, WorkflowExecutionDescription

from onward.fleet import descriptions
from onward.fleet.client import IDS_MEMO, cancel
from onward.fleet.connection import ask, explained
from onward.fleet.presence import present_workers
from onward.fleet.sealing import Unsealer
from onward.fleet.workflow import RUN_WORKFLOW
from onward.model.errors import OnwardError
from onward.model.fleet import FleetStatus, RunIds, RunRow, Wait, WorkerCard, WorkerNames, WorkerRow
from onward.model.task import Task
from onward.settings.files import read_fleet_settings
from onward.store.registry import Registry
from onward.system.home import Home

ABOUT_TO_START = "a worker is free, and has not taken it yet"
_REASONS = {
    Wait.NO_WORKER: "no worker is running",
    Wait.NO_REPOSITORY: "no worker has this repository",
    Wait.NO_AGENT: "no worker with this repository has {agent}",
    Wait.ALL_BUSY: "all workers with this repository and {agent} are busy",
    Wait.STARTING: ABOUT_TO_START,
}


def fleet_status(home: Home) -> FleetStatus:
    settings = read_fleet_settings(home.settings)
    tasks = _tasks_here(home)
    cards, runs = ask(home, lambda client: _survey(home, client))
    runs = _without_ended(home, runs, tasks)
    names = _Names(home, cards, tasks)
    workers = sorted((_worker_row(card, names) for card in cards), key=lambda row: row.name)
    rows = sorted(
        filter(None, (_run_row(run, cards, names) for run in runs)), key=lambda r: r.since
    )
    running, queued = [row for row in rows if not row.why], [row for row in rows if row.why]
    return FleetStatus(settings.server, settings.namespace, workers, running, queued)


def why_queued(home: Home, ids: RunIds) -> str:
    """Return why no worker has taken the run, as a clause such as "no worker is running"."""
    return _REASONS[_why(ids, worker_cards(home))].format(agent=ids.agent)


def worker_cards(home: Home) -> list[WorkerCard]:
    async def request(client: Client) -> list[WorkerCard]:
        async with explained(home):
            return await present_workers(client)

    return ask(home, request)


class _Names:
    """The names that this machine knows for ids. An id that it knows none for stands for itself."""

    def __init__(self, home: Home, cards: Sequence[WorkerCard], tasks: Sequence[Task]) -> None:
        self._known = {task.lineage or task.id: task.handle for task in tasks}
        unsealer = Unsealer(home)
        for card in cards:
            if names := unsealer.open(card.sealed, WorkerNames):
                self._known = names.repositories | {card.id: names.name} | self._known

    def of(self, identifier: str) -> str:
        return self._known.get(identifier, identifier)


def _tasks_here(home: Home) -> list[Task]:
    with suppress(OnwardError):
        if Registry.file(home).exists():
            with Registry(home) as registry:
                return registry.tasks()
    return []


def _without_ended(
    home: Home, runs: Sequence[WorkflowExecutionDescription], tasks: Sequence[Task]
) -> list[WorkflowExecutionDescription]:
    """Cancel each queued run that has ended on this machine, and return the other runs.

    The server still has a run that was stopped while it was down.
    """
    ended, left = {run.id for task in tasks for run in task.history.runs if run.end}, []
    for run in runs:
        ids = _ids_of(run)
        if ids and ids.run in ended and not descriptions.started_activity(run):
            cancel(home, ids)
        else:
            left.append(run)
    return left


def _ids_of(run: WorkflowExecutionDescription) -> RunIds | None:
    return descriptions.decoded(run.raw_info.memo.fields.get(IDS_MEMO), RunIds)


async def _survey(
    home: Home, client: Client
) -> tuple[list[WorkerCard], list[WorkflowExecutionDescription]]:
    async with explained(home):
        ids = await descriptions.running_ids(client, RUN_WORKFLOW)
    async with explained(home, len(ids) // 50):
        runs = await asyncio.gather(*(descriptions.description_of(client, each) for each in ids))
        return await present_workers(client), list(filter(None, runs))


def _worker_row(card: WorkerCard, names: _Names) -> WorkerRow:
    repositories = sorted(map(names.of, card.repositories))
    return WorkerRow(names.of(card.id), repositories, list(card.agents), card.slots, card.busy)


def _run_row(
    run: WorkflowExecutionDescription, cards: Sequence[WorkerCard], names: _Names
) -> RunRow | None:
    ids = _ids_of(run)
    if not (ids and descriptions.is_open(run)):
        return None
    row = (
        names.of(ids.task),
        ids.task,
        names.of(ids.repository),
        ids.agent,
        run.start_time.timestamp(),
    )
    if started := descriptions.started_activity(run):
        return RunRow(*row, host=names.of(started.last_worker_identity))
    why = _why(ids, cards)
    return RunRow(*row, why=why, reason=_REASONS[why].format(agent=ids.agent))


def _why(ids: RunIds, cards: Sequence[WorkerCard]) -> Wait:
    if not cards:
        return Wait.NO_WORKER
    if not (cards := [card for card in cards if ids.repository in card.repositories]):
        return Wait.NO_REPOSITORY
    if not (cards := [card for card in cards if ids.agent in card.agents]):
        return Wait.NO_AGENT
    return Wait.STARTING if any(card.busy < card.slots for card in cards) else Wait.ALL_BUSY
