"""What running the original tests on the new code, and the new tests on the old code, showed."""

from msgspec import Struct


class RewrittenTests(Struct, frozen=True):
    """Tests that passed before the work, were rewritten or deleted, and now fail as they were."""

    names: tuple[str, ...]
    key: str  # that of their hold. It is the same for as long as those tests stay as they are
    diff: str  # of those tests
    failures: str  # how the originals fail on the new code


class Crossing(Struct, frozen=True, omit_defaults=True):
    summary: str  # for a report or a pull request
    rewritten: RewrittenTests | None = None
    new_tests: int | None = None  # None if they were not run on the old code
    new_tests_failing_before: int | None = None
    start: str | None = None  # the tree at the task's start, with the base as it was then merged
