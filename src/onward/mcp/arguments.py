"""The arguments of the task tools."""

import json
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from onward.actions.task._chosen_options import Choices
from onward.mcp.tools import Call
from onward.model.charter import Charter
from onward.model.options import MAX_SECONDS, AgentName, CommandLine, Permissions, Text
from onward.model.role import Role
from onward.settings.charter import parse_charter

LONGEST_WAIT = 25  # seconds, which leaves time for the report within a client's 30

Folder = Annotated[Text, Meta(description="An absolute path. Never guess it.")]
Checks = Annotated[
    tuple[CommandLine, ...], Meta(description="Commands that must pass. Needs shell access.")
]


Owner = Annotated[Text, Meta(max_length=100, description="For the lease. Default: this client.")]
CharterGiven = Annotated[
    dict[str, Any] | Text | None,
    Meta(description="A file's path, or {original_request, key_decisions, constraints}."),
]


class _Choosing(Struct, kw_only=True, forbid_unknown_fields=True):
    agent: AgentName | None = None
    model: Text | None = None
    permissions: Permissions | None = None
    checks: Checks = ()
    charter: CharterGiven = None
    handoff_dir: Text | None = None
    max_steps: Annotated[int, Meta(ge=1)] | None = None
    timeout: Annotated[float, Meta(gt=0, le=MAX_SECONDS, description="Seconds.")] | None = None
    max_cost: Annotated[float, Meta(gt=0, le=1e6, description="US dollars.")] | None = None
    owner: Owner = ""

    def choices(self, call: Call, **more: Any) -> Choices:
        return Choices(
            agent=self.agent,
            model=self.model,
            permissions=self.permissions,
            checks=self.checks or None,
            charter=self._charter(call),
            handoff_dir=call.path(self.handoff_dir) if self.handoff_dir else None,
            max_steps=self.max_steps,
            timeout=self.timeout,
            max_cost=self.max_cost,
            owner=call.owner(self.owner),
            **more,
        )

    def _charter(self, call: Call) -> Path | Charter | None:
        """Return the charter's file, or the charter itself if it came as an object or as text."""
        if not self.charter:
            return None
        if isinstance(self.charter, dict):
            return parse_charter(json.dumps(self.charter, ensure_ascii=False))
        given = self.charter.strip()
        return parse_charter(given) if given[:1] == "{" or "\n" in given else call.path(given)


class Delegate(_Choosing):
    prompt: str
    folder: Folder
    task: Annotated[str, Meta(description="A short name to find it by.")] | None = None
    worktree: Annotated[bool, Meta(description="On a new branch, in its own checkout.")] = False


class Continue(_Choosing):
    task: str
    prompt: str | None = None
    role: Role | None = None
    fresh: Annotated[bool, Meta(description="A new session, from the handoff.")] = False
    withdraw: Annotated[bool, Meta(description="Only take back your queued prompts.")] = False


class Named(Struct, forbid_unknown_fields=True):
    task: str


class Owned(Named, kw_only=True):
    owner: Owner = ""


class Status(Struct, forbid_unknown_fields=True):
    task: str | None = None
    closed: Annotated[bool, Meta(description="List closed tasks too.")] = False


class Wait(Named):
    timeout_ms: Annotated[int, Meta(ge=0, description="25000 at most.")] = LONGEST_WAIT * 1000


class AuditTarget(Struct, forbid_unknown_fields=True):
    target: Annotated[Text, Meta(description="A task's name, a session's id or a transcript.")]
    timeline: bool = False
    role: Role | None = None


class Prompted(Struct, forbid_unknown_fields=True):
    prompt: str
    folder: Folder = field(name="workFolder")
