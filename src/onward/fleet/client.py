"""Starting a run in the fleet, cancelling it, and asking about it.

Each function raises `fleet_unreachable` within seconds if the server is down.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, timedelta

from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowHistoryEventFilterType,
)
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from onward.fleet import descriptions, tickets
from onward.fleet.connection import ask, explained
from onward.fleet.keys import keys_in_settings
from onward.fleet.presence import card_of
from onward.fleet.sealing import Unsealer
from onward.fleet.workflow import RUN_WORKFLOW, WORKFLOW_QUEUE
from onward.model.fleet import Ending, Heartbeat, Outcome, Phase, RemoteRun, RunIds, WorkerNames
from onward.settings.files import read_fleet_settings
from onward.system.home import Home

IDS_MEMO = "ids"
_worker_names: dict[str, str] = {}  # by id. Unlocking a key for each look would be slow


def check_server(home: Home) -> None:
    """Raise unless the server answers, and lets this machine use the namespace."""
    ask(home, lambda _: asyncio.sleep(0))


def start(home: Home, ids: RunIds) -> None:
    """Queue the run. If it was queued before, this does nothing."""
    keys = keys_in_settings(home)

    async def request(client: Client) -> None:
        async with explained(home):
            try:
                handle = await client.start_workflow(
                    RUN_WORKFLOW,
                    args=[ids, read_fleet_settings(home.settings).lost_after],
                    id=ids.workflow_id,
                    task_queue=WORKFLOW_QUEUE,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    task_timeout=timedelta(seconds=5),  # what a frozen worker can delay it by
                    memo={IDS_MEMO: ids},
                )
                execution = handle.result_run_id
            except WorkflowAlreadyStartedError as error:  # its ticket may be missing
                execution = error.run_id
            await tickets.issue(client, keys, ids, execution or "")

    ask(home, request)


def cancel(home: Home, ids: RunIds) -> None:
    """Ask the run's worker to stop it. A run that no worker has ends at once."""

    async def request(client: Client) -> None:
        async with explained(home):
            await _cancel(client, ids)

    ask(home, request)


def describe(home: Home, ids: RunIds) -> RemoteRun:
    return ask(home, lambda client: _look(home, client, ids))


def wait(home: Home, ids: RunIds, seconds: float) -> RemoteRun:
    """Describe the run as soon as it has ended, or else after that many seconds."""

    async def request(client: Client) -> RemoteRun:
        with suppress(TimeoutError, RPCError):  # the look that follows explains a failure
            await asyncio.wait_for(_outcome(client, ids), seconds)
        return await _look(home, client, ids)

    return ask(home, request)


async def _cancel(client: Client, ids: RunIds) -> None:
    handle = client.get_workflow_handle(ids.workflow_id)
    try:
        if descriptions.started_activity(await handle.describe()):
            await handle.cancel()
        else:  # only a worker can act on a cancellation, and the fleet may have none
            await handle.terminate()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:  # it has ended
            raise


async def _look(home: Home, client: Client, ids: RunIds) -> RemoteRun:
    async with explained(home):
        described = await descriptions.description_of(client, ids.workflow_id)
        if described is None:
            return RemoteRun(Phase.UNKNOWN)
        if not descriptions.is_open(described):
            return RemoteRun(Phase.ENDED, outcome=await _ending(client, ids, described))
        started = descriptions.started_activity(described)
        if not started and _is_stopping(described):  # its attempt is over, and no other will start
            return RemoteRun(Phase.ENDED, outcome=Outcome(Ending.STOPPED))
        host = await _name_of(home, client, started.last_worker_identity) if started else None
        return _under_way(described, host)


def _under_way(described: WorkflowExecutionDescription, host: str | None) -> RemoteRun:
    pending = descriptions.pending_activity(described)
    if pending is None:
        return RemoteRun(Phase.QUEUED)
    beaten_at = pending.last_heartbeat_time.ToDatetime(UTC).timestamp()  # 0 if it has none
    return RemoteRun(
        Phase.QUEUED if host is None else Phase.RUNNING,
        attempt=pending.attempt,
        host=host or None,
        heartbeat=descriptions.last_heartbeat(pending, Heartbeat),
        heartbeat_at=beaten_at or None,
    )


def _is_stopping(described: WorkflowExecutionDescription) -> bool:
    return described.raw_description.workflow_extended_info.cancel_requested


async def _name_of(home: Home, client: Client, worker: str) -> str:
    """Return the worker's name, or "" if it is gone or this machine cannot read its card."""
    if worker not in _worker_names and (card := await card_of(client, worker)):
        names = Unsealer(home).open(card.sealed, WorkerNames)
        _worker_names[worker] = names.name if names else ""
    return _worker_names.get(worker, "")


async def _ending(client: Client, ids: RunIds, described: WorkflowExecutionDescription) -> Outcome:
    stopped = (WorkflowExecutionStatus.CANCELED, WorkflowExecutionStatus.TERMINATED)
    was_stopped = described.status in stopped or _is_stopping(described)
    return await _outcome(client, ids) or Outcome(Ending.STOPPED if was_stopped else Ending.FAILED)


async def _outcome(client: Client, ids: RunIds) -> Outcome | None:
    """Wait for the workflow to close, and return its result if it has one."""
    events = client.get_workflow_handle(ids.workflow_id).fetch_history_events(
        wait_new_event=True, event_filter_type=WorkflowHistoryEventFilterType.CLOSE_EVENT
    )
    async for event in events:
        results = event.workflow_execution_completed_event_attributes.result.payloads
        return descriptions.decoded(next(iter(results), None), Outcome)
    return None
