"""What the handoff commands say. These fields are the JSON contract: add, never change."""

from enum import StrEnum

from msgspec import Struct

from onward.model.verdict import Finding


class Progress(StrEnum):
    IN_PROGRESS = "in_progress"
    BLOCKED = "blocked"
    PAUSED = "paused"
    READY_FOR_REVIEW = "ready_for_review"
    COMPLETE = "complete"


class Scenario(StrEnum):
    COMPLETE = "complete"
    STALE = "stale"
    DIVERGED = "diverged"
    INCOMPLETE = "incomplete"
    CLEAN = "clean"
    UNKNOWN = "unknown"


class Artifact(Struct):
    path: str
    state: str  # present, changed, missing, binary, large, url or outside


class HandoffCheck(Struct):
    file: str
    scenario: Scenario
    status: Progress | None
    drift: list[Finding]
    next_steps: list[str]
    artifacts: list[Artifact]
    date: str | None
    warnings: list[str]


class Draft(Struct):
    file: str
    draft: str
    masked: int
    transcript: str | None
    written: bool = False
    replaced: str | None = None  # where the version that it replaced is kept
    draft_id: str | None = None  # names these exact bytes. None if the draft could not be kept
