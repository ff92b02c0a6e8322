"""Running a check so that the result of each of its tests is known."""

from onward.evidence.results.launchers import can_narrow
from onward.evidence.results.running import run_check, suite_of

__all__ = ["can_narrow", "run_check", "suite_of"]
