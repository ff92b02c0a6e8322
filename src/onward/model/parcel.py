"""A parcel: one file that contains a whole task. docs/reference/formats.md describes the format.

These types are read from strangers' files, so whatever becomes a path or a word in a command must
match a pattern here.
"""

from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from onward.model.checkpoint import Checkpoint
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import IssueLink, Number
from onward.model.options import AgentName, CommandLine
from onward.model.role import Role
from onward.model.task import TaskName
from onward.model.worktree import ObjectId, Snapshot

FORMAT = 1
MAX_ENTRIES = 20_000
PARCEL_SUFFIX = ".onward.zip"

Id = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Size = Annotated[int, Meta(ge=0)]
Label = Annotated[str, Meta(max_length=300)]
SessionId = Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\Z")]
_PART = r"(?!(?:\.\.?|\.[Gg][Ii][Tt])(?:/|\Z))[^/\\\x00-\x1f]{1,200}"
RELATIVE_PATH = rf"\A{_PART}(?:/{_PART}){{0,20}}\Z"
RelativePath = Annotated[str, Meta(pattern=RELATIVE_PATH)]
Place = Annotated[str, Meta(max_length=4096)]  # on the sender's machine: only ever searched for


class Envelope(Struct, frozen=True):
    """The part of a parcel that can be read without a key. Nothing vouches for it."""

    format: int
    id: Id
    task: TaskName
    sender: Label
    to: Label | None
    recipients: tuple[Label, ...]  # the keys' fingerprints
    encrypted: bool
    sha256: Digest
    bytes: Size
    locked_key: str | None = None  # a key to the payload, itself encrypted with a passphrase


class Member(Struct, frozen=True):
    size: Size
    sha256: Digest


class Code(Struct, frozen=True):
    snapshot: Snapshot
    branch: Label | None  # None: the work has no branch of its own yet
    base: Label | None
    subfolder: RelativePath | None
    needs: Annotated[tuple[ObjectId, ...], Meta(max_length=1000)]  # commits that are not in it
    lfs: tuple[Digest, ...] = ()
    original: ObjectId | None = None  # the files before the work, if those were not the base's
    start: ObjectId | None = None  # the commit of the sender's base that the work builds on


class PackedSession(Struct, frozen=True):
    agent: AgentName
    id: SessionId
    role: Role
    folder: Place | None
    transcript: Place
    files: Annotated[tuple[RelativePath, ...], Meta(min_length=1)]  # the transcript first
    model: Label | None = None
    unusable: bool = False


class Places(Struct, frozen=True):
    checkout: Place
    main: Place
    home: Place
    handoff_dir: Place
    agent_homes: dict[AgentName, Place]


class Request(Struct, frozen=True):
    text: str
    delivered: bool


class Signed(Struct, frozen=True):
    text: str
    signature: str  # armored SSHSIG


class Manifest(Struct, frozen=True, kw_only=True):
    id: Id
    task: TaskName
    lineage: Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")]  # the same wherever the task goes
    sender: Label
    description: Label
    agent: AgentName
    role: Role
    checks: Annotated[tuple[CommandLine, ...], Meta(max_length=100)]
    requests: tuple[Request, ...]
    question: str | None
    charter_request: str
    decisions: tuple[str, ...]
    constraints: tuple[str, ...]
    redactions: Size
    places: Places
    code: Code
    sessions: Annotated[tuple[PackedSession, ...], Meta(max_length=200)]
    handoffs: tuple[RelativePath, ...]
    members: dict[str, Member] = {}
    checkpoint: Checkpoint | None = None  # if a worker of the fleet packed it
    issue: IssueLink | None = None
    # The entries of `model/entries.py`. `requests` and `question` repeat a part of them, for
    # readers that know no history.
    history: Annotated[tuple[dict[str, Any], ...], Meta(max_length=MAX_ENTRIES)] | None = None
    verdict_is_stale: bool = False  # the files had changed since the history's last verdict
    order: Signed | None = None  # in the fleet: what a sender asked for. See `fleet/trust.py`


class OfferState(StrEnum):
    OFFERED = "offered"
    CLAIMED = "claimed"
    TAKEN = "taken"
    DECLINED = "declined"


class Offer(Struct, frozen=True):
    """What a carrier says of a parcel: who may take it, and who has claimed or taken it."""

    format: int
    id: Id
    task: TaskName
    sender: Label
    to: Label | None
    recipients: tuple[Label, ...]  # without the sender's own keys
    encrypted: bool
    bytes: Size
    at: float
    state: OfferState = field(default=OfferState.OFFERED, name="standing")  # its name in format 1
    by: Label | None = None
    claim: Label | None = None  # known to the one who claimed it, who may have to start again
    reason: Label | None = None
    issue: Number | None = None  # to which the parcel is attached, if it is not in a ref


BUNDLE = "repository.bundle"


def session_member(number: int, name: str) -> str:
    return f"sessions/{number}/{name}"


def handoff_member(name: str) -> str:
    return f"handoff/{name}"


def lfs_member(digest: str) -> str:
    return f"lfs/{digest}"


class BadParcelError(OnwardError):
    def __init__(self, cause: str) -> None:
        advice = "Nothing was changed. Ask the sender for it again."
        super().__init__(ErrorKind.BAD_PARCEL, f"The parcel is refused: {cause}.", advice)


def too_large(what: str) -> OnwardError:
    advice = (
        "Push large files, or have git ignore them. docs/reference/formats.md lists the limits."
    )
    return OnwardError(ErrorKind.PARCEL_TOO_LARGE, f"The parcel exceeds a limit: {what}.", advice)
