"""The roles that a file can have in a check, and the shape of what splits a file with two."""

from enum import Enum
from typing import Protocol


class FileRole(Enum):
    TEST = "test"
    FIXTURE = "fixture"
    CONFIGURATION = "configuration"


class Splicer(Protocol):
    """Separates the tests or settings in one kind of file. A missing file is an empty text."""

    role: FileRole

    def differs(self, old: str, new: str) -> bool:
        """Return whether the two versions have different tests or settings."""

    def graft(self, source: str, onto: str) -> str:
        """Return `onto` with the tests or settings of `source` in place of its own."""
