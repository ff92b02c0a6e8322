"""What `install` would do, or did."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Target(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    WORKBUDDY = "workbuddy"


class Change(Struct):
    path: str
    action: Literal["create", "update", "replace", "restore", "remove", "keep", "unchanged"]
    backup: str | None = None
    note: str = ""
    content: bytes | None = None


class Installation(Struct):
    target: Target
    changes: list[Change]
    applied: bool = False
