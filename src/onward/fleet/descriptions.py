"""Reading what the Temporal server says about workflows."""

from contextlib import suppress
from typing import TypeVar

import msgspec
from temporalio.api.common.v1 import Payload
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.api.workflow.v1 import PendingActivityInfo
from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

Value = TypeVar("Value")


async def running_ids(client: Client, workflow_type: str) -> list[str]:
    """Return the ids of the open workflows of a type. The list can be a second or two behind."""
    query = f"WorkflowType = '{workflow_type}' AND ExecutionStatus = 'Running'"
    return list({each.id: None async for each in client.list_workflows(query)})


async def description_of(client: Client, workflow_id: str) -> WorkflowExecutionDescription | None:
    try:
        return await client.get_workflow_handle(workflow_id).describe()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


def is_open(described: WorkflowExecutionDescription) -> bool:
    return described.status == WorkflowExecutionStatus.RUNNING


def pending_activity(described: WorkflowExecutionDescription) -> PendingActivityInfo | None:
    return next(iter(described.raw_description.pending_activities), None)


def started_activity(described: WorkflowExecutionDescription) -> PendingActivityInfo | None:
    """Return the workflow's activity, if a worker has it now."""
    pending = pending_activity(described)
    if not (pending and is_open(described) and pending.HasField("last_started_time")):
        return None
    return (
        None if pending.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED else pending
    )


def last_heartbeat(pending: PendingActivityInfo, kind: type[Value]) -> Value | None:
    return decoded(next(iter(pending.heartbeat_details.payloads), None), kind)


def decoded(payload: Payload | None, kind: type[Value]) -> Value | None:
    """Return the payload's value, or None if it has none of that kind."""
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(payload.data, type=kind) if payload else None
    return None
