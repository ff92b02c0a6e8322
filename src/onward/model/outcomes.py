"""What became of each test in one run of a check."""

from enum import StrEnum

from msgspec import Struct


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # also an error, or a file that could not be loaded
    SKIPPED = "skipped"  # also a test that is expected to fail, or is still to do


class CaseResult(Struct, frozen=True, omit_defaults=True):
    """One test's result. Its names are the same in every checkout."""

    id: str  # as its runner names it, such as `tests/test_a.py::test_add[2-3]`
    function: str  # the same without its parameters
    outcome: Outcome
    file: str | None = None  # from the folder in which the check ran, if the runner says
    message: str = ""  # why it failed or was skipped, shortened
    is_whole_file: bool = False  # it stands for a file or package that could not be loaded


class SuiteResult(Struct, frozen=True):
    """The tests of one run of a check."""

    runners: tuple[str, ...]
    cases: tuple[CaseResult, ...]
    is_complete: bool  # the runner reached its summary
    names_every_test: bool = True  # False if the output names only the tests that failed
