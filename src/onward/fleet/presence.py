"""Listing the workers that are present.

Each worker keeps sending its card, a description of itself, as the heartbeat of a workflow of its
own. So one that dies drops off the list.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from msgspec.structs import replace
from temporalio import activity
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError
from temporalio.worker import Worker

from onward.fleet.descriptions import description_of, last_heartbeat, running_ids, started_activity
from onward.fleet.repositories import repository_id
from onward.fleet.sealing import seal
from onward.fleet.workflow import (
    PRESENCE_ACTIVITY,
    WORKER_WORKFLOW,
    WORKFLOW_QUEUE,
    workflow_worker,
)
from onward.model.fleet import WorkerCard, WorkerNames
from onward.model.text import encodable
from onward.settings.files import read_fleet_settings
from onward.system.home import Home

# Seconds of silence after which a worker is not listed, unless `lost_after` is less.
GONE_AFTER = 20
_LOOK_EVERY = 0.2  # seconds between looks at this worker's load


def new_card(
    home: Home, name: str, repositories: Iterable[str], agents: Iterable[str], slots: int
) -> WorkerCard:
    """Return a starting worker's card. `repositories` are names, from `repository_name`."""
    names = WorkerNames(encodable(name), {repository_id(it): encodable(it) for it in repositories})
    ids = tuple(names.repositories)
    return WorkerCard(secrets.token_hex(6), ids, tuple(agents), slots, sealed=seal(home, names))


@asynccontextmanager
async def on_duty(
    home: Home, client: Client, card: WorkerCard, busy: Callable[[], int]
) -> AsyncIterator[None]:
    """Serve the fleet's workflows, and be listed in `fleet status`, until the block ends.

    The client's identity must be the card's id. `busy` returns how many slots are in use.
    """
    gone_after = min(GONE_AFTER, read_fleet_settings(home.settings).lost_after)
    name = _workflow_id(card.id)
    async with workflow_worker(client), _presence_worker(client, card, busy, gone_after / 4):
        listing = asyncio.create_task(_stay_listed(client, name, gone_after))
        try:
            yield
        finally:
            listing.cancel()
            with suppress(RPCError, TimeoutError):
                await asyncio.wait_for(client.get_workflow_handle(name).terminate(), 2)


async def present_workers(client: Client) -> list[WorkerCard]:
    names = await running_ids(client, WORKER_WORKFLOW)
    return list(filter(None, await asyncio.gather(*(_card(client, name) for name in names))))


async def card_of(client: Client, worker: str) -> WorkerCard | None:
    """Return the card of the worker with this id, unless it is gone."""
    return await _card(client, _workflow_id(worker))


async def _card(client: Client, workflow_id: str) -> WorkerCard | None:
    described = await description_of(client, workflow_id)
    pending = described and started_activity(described)
    return last_heartbeat(pending, WorkerCard) if pending else None


def _workflow_id(worker: str) -> str:
    return f"{WORKER_WORKFLOW}-{worker}"


def _presence_worker(
    client: Client, card: WorkerCard, busy: Callable[[], int], every: float
) -> Worker:
    @activity.defn(name=PRESENCE_ACTIVITY)
    async def show_card() -> None:
        clock = asyncio.get_running_loop().time
        while True:
            shown, due = busy(), clock() + every
            activity.heartbeat(replace(card, busy=shown))
            while busy() == shown and clock() < due:
                await asyncio.sleep(_LOOK_EVERY)

    return Worker(
        client,
        task_queue=_workflow_id(card.id),
        activities=[show_card],
        max_concurrent_activity_task_polls=1,
        max_heartbeat_throttle_interval=timedelta(seconds=_LOOK_EVERY),
    )


async def _stay_listed(client: Client, name: str, gone_after: float) -> None:
    """Start the worker's workflow, and again whenever a pause or an outage has ended it."""
    while True:
        with suppress(RPCError, WorkflowFailureError):
            await client.execute_workflow(
                WORKER_WORKFLOW,
                gone_after,
                id=name,
                task_queue=WORKFLOW_QUEUE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )
        await asyncio.sleep(1)
