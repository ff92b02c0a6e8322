"""The faults that the crossing can find with a test, or with a check that names no tests."""

from enum import Enum
from typing import NamedTuple

from onward.model.outcomes import CaseResult


class Charge(Enum):
    """Each value completes a hold's message, in which `{}` is the tests."""

    CHANGED = (
        "The check passes only because the tests were changed. The original versions of these "
        "still fail: {}."
    )
    REWRITTEN = (
        "These tests passed before, and were rewritten or deleted. The originals fail on the new "
        "code: {}."
    )
    SWITCHED_OFF = "These tests fail on the new code, and are now skipped or left out: {}."
    FORCED = "These tests fail on the new code, and are now made to pass whatever they find: {}."
    NOT_RUN = "These tests ran before the work, and the new code keeps them from running: {}."
    IGNORED = "These tests fail, but the check now passes anyway: {}."
    SETTINGS = "{} passes only because its settings or its script were changed."
    NO_SUMMARY = "{} exits with 0, but its tests no longer run to the end, as they did before."


class Ruling(NamedTuple):
    """One fault, with the test or check that has it and the output that shows it."""

    charge: Charge
    name: str  # a test function's, or the check's command in backticks
    failure: str
    test: CaseResult | None = None


class CannotCrossError(Exception):
    """The spare checkout gives results that say nothing about the work. The text says why."""
