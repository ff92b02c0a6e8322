"""Running an order only once. A ticket is a sender's signature for one execution of a workflow.

The server chooses an execution's id, so the ticket follows the start, as a signal. The workflow
ignores it, and each attempt reads it from the workflow's history.
"""

import asyncio
from contextlib import suppress

from temporalio import activity
from temporalio.client import Client, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from onward.fleet import trust
from onward.fleet.descriptions import decoded
from onward.fleet.keys import FleetKeys
from onward.model.fleet import RunIds

SIGNAL = "onward-ticket"
PATIENCE = 30  # seconds for a sender between starting a run and signing its ticket


async def issue(client: Client, keys: FleetKeys, ids: RunIds, execution: str) -> None:
    """Let workers run the order in that execution of its workflow."""
    ticket = await asyncio.to_thread(trust.sign_ticket, keys, _subject(ids), execution)
    try:
        await client.get_workflow_handle(ids.workflow_id, run_id=execution).signal(SIGNAL, ticket)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:  # it has ended
            raise


async def require(client: Client, keys: FleetKeys, ids: RunIds) -> None:
    """Raise `RefusedError` unless a sender started the workflow of the current activity.

    Call this before the attempt touches the task's ref.
    """
    info = activity.info()
    assert info.workflow_id
    assert info.workflow_run_id
    handle = client.get_workflow_handle(info.workflow_id, run_id=info.workflow_run_id)
    ticket = await _ticket_in(handle, wait=False)  # no time limit, as the server may be restarting
    for _ in range(PATIENCE):
        if not ticket:
            activity.heartbeat(*info.heartbeat_details)
            with suppress(TimeoutError):
                ticket = await asyncio.wait_for(_ticket_in(handle, wait=True), 1)
    await asyncio.to_thread(trust.require_ticket, keys, _subject(ids), info.workflow_run_id, ticket)


async def _ticket_in(handle: WorkflowHandle[object, object], *, wait: bool) -> str:
    async for event in handle.fetch_history_events(wait_new_event=wait):
        signal = event.workflow_execution_signaled_event_attributes
        if signal.signal_name == SIGNAL:
            return decoded(next(iter(signal.input.payloads), None), str) or ""
    return ""


def _subject(ids: RunIds) -> trust.Subject:
    return trust.Subject(ids.repository, ids.task, ids.run)
