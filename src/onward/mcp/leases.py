"""The tool that claims, releases, closes and reopens a task."""

from typing import Annotated, Literal

from msgspec import Meta

from onward.actions.task.claim import claim_task
from onward.actions.task.close import close_task_as
from onward.actions.task.release import release_task
from onward.actions.task.reopen import reopen_task
from onward.mcp.arguments import Owned
from onward.mcp.tools import Call, Tool, acts
from onward.model.options import MAX_SECONDS
from onward.model.report import Report
from onward.model.task import DEFAULT_TTL


class Manage(Owned):
    action: Literal["claim", "release", "close", "reopen"]
    ttl: Annotated[float, Meta(gt=0, le=MAX_SECONDS, description="Seconds.")] = DEFAULT_TTL


def manage(call: Call, asked: Manage) -> Report:
    """Claim a task so that other clients are refused, or release it. Close one that is finished
    (its work and sessions stay), or reopen it."""
    task_id, owner = call.task(asked.task), call.owner(asked.owner)
    match asked.action:
        case "claim":
            return claim_task(call.home, task_id, owner, asked.ttl)
        case "release":
            return release_task(call.home, task_id, owner, force=False)
        case "close":
            return close_task_as(call.home, task_id, owner)
        case "reopen":
            return reopen_task(call.home, task_id)


TOOLS = (Tool("task", manage, acts(destructive=False, idempotent=True, open_world=False)),)
