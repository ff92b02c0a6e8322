"""What `send`, `take` and their kin say and record. The reports are part of the JSON contract."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from onward.model.errors import Problem
from onward.model.options import AgentName
from onward.model.verdict import FileChange, Finding
from onward.model.worktree import Snapshot


class Redaction(Struct, frozen=True):
    placeholder: str
    occurrences: int


class MovedSession(Struct, frozen=True):
    role: str
    agent: AgentName
    session: str
    transcript: str
    model: str | None = None


class SendReport(Struct, kw_only=True):
    task: str
    parcel: str
    bytes: int
    encrypted: bool
    to: str | None
    recipients: list[str]
    file: str | None
    remote: str | None
    branch: str | None
    commits: int
    changes: list[FileChange]  # not committed
    sessions: list[MovedSession]
    redactions: int
    redacted: list[Redaction]
    left_behind: list[Finding]
    warnings: list[Finding]
    dry_run: bool
    message: str
    issue: int | None = None  # the issue that it is sent through
    format: str = "onward"
    documents: list[str] = []  # the handoff, and the files that travel beside it
    fingerprint: str = ""  # changes with the work or its receiver, and so outdates a preview
    signed: bool = False


class Transit(StrEnum):
    """How far a hand-over has come."""

    SENDING = "sending"
    NOT_DELIVERED = "not_delivered"  # the send failed or was killed, so nobody can take the task
    OFFERED = "offered"
    CLAIMED = "claimed"
    TAKEN = "taken"
    DECLINED = "declined"

    @property
    def needs_the_sender(self) -> bool:
        return self in (Transit.NOT_DELIVERED, Transit.DECLINED)


class Refusal(Struct, frozen=True):
    """Who declined an offer, and why."""

    by: str | None
    reason: str | None


class Sent(Struct, frozen=True):
    """A parcel that is out. It is recorded just before the parcel leaves."""

    report: SendReport
    snapshot: Snapshot
    delivered: bool = False  # its carrier has it, and offers it
    acknowledged: bool = False  # its receiver has taken it
    assignees: tuple[str, ...] = ()  # whom its issue was assigned to before
    declined: Refusal | None = None


class SignatureState(StrEnum):
    KNOWN = "known"  # signed by one of the sender's known keys
    UNKNOWN = "unknown"  # signed by another key
    UNSIGNED = "unsigned"
    UNCHECKED = "unchecked"  # signed, but there is no `ssh-keygen` to check it


class Signature(Struct, frozen=True):
    state: SignatureState
    key: str | None = None  # its fingerprint
    owner: str | None = None  # whose key that is, as far as this machine knows


class TakeReport(Struct, kw_only=True):
    task: str
    id: str | None = None  # the task's, unless this is a dry run
    parcel: str
    sender: str
    folder: str
    branch: str | None
    sessions: list[MovedSession]
    warnings: list[Finding]
    handoff: str
    dry_run: bool
    next: str
    signature: Signature | None = None  # None if it was taken before, and not opened again
    # Only a dry run has these two, for deciding whether to take the task.
    requests: list[str] = []  # what its agents were asked, the oldest first
    changes: list[FileChange] = []  # all that the task has changed, committed or not


class OfferReport(Struct):
    task: str
    parcel: str
    sender: str
    to: str | None
    state: str
    by: str | None
    reason: str | None
    updated: datetime
    bytes: int
    encrypted: bool
    next: str | None
    issue: int | None = None


class Tidied(Struct):
    task: str
    tidied: bool
    reason: str | None  # why the task stays: the problem's message and advice, as one text
    findings: list[Finding]
    problem: Problem | None = None
