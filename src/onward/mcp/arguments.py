"""The arguments of the task tools."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from onward.actions.task._chosen_options import Choices
from onward.model.options import AgentName, CommandLine, Permissions, Text
from onward.model.role import Role

LONGEST_WAIT = 25  # seconds, which leaves time for the report within a client's 30

Folder = Annotated[Text, Meta(description="An absolute path. Never guess it.")]
Checks = Annotated[
    tuple[CommandLine, ...], Meta(description="Commands that must pass. Needs shell access.")
]


class _Choosing(Struct, kw_only=True, forbid_unknown_fields=True):
    agent: AgentName | None = None
    model: Text | None = None
    permissions: Permissions | None = None
    checks: Checks = ()

    def choices(self, **more: Any) -> Choices:
        checks = self.checks or None
        return Choices(
            agent=self.agent, model=self.model, permissions=self.permissions, checks=checks, **more
        )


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


class Status(Struct, forbid_unknown_fields=True):
    task: str | None = None


class Wait(Named):
    timeout_ms: Annotated[int, Meta(ge=0, description="25000 at most.")] = LONGEST_WAIT * 1000


class AuditTarget(Struct, forbid_unknown_fields=True):
    target: Annotated[Text, Meta(description="A task's name, a session's id or a transcript.")]
    timeline: bool = False
    role: Role | None = None


class Prompted(Struct, forbid_unknown_fields=True):
    prompt: str
    folder: Folder = field(name="workFolder")
