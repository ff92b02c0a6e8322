"""The parts that a task's sessions play."""

from enum import StrEnum


class Role(StrEnum):
    """The part that a session plays. A task has one current session for each role."""

    BRAINSTORM = "brainstorm"
    IMPLEMENT = "implement"
    TEST = "test"
    REVIEW = "review"
