"""The parts that a task's sessions play."""

from enum import StrEnum


class Role(StrEnum):
    """A task has one current session for each role."""

    BRAINSTORM = "brainstorm"
    IMPLEMENT = "implement"
    TEST = "test"
    REVIEW = "review"
