"""The demo as a new user meets it, with the secret scanner's rules yet to be compiled."""

import statistics
from collections.abc import Iterator

from benchmarks.measuring import Figure, scratch_machine, seconds

ROUNDS = 3


def figures() -> Iterator[Figure]:
    with scratch_machine() as machine:
        del machine.env["KF_RULE_CACHE_DIR"]

        def play() -> None:
            assert machine.onward("demo").code == 0

        taken = statistics.median(seconds(play) for _ in range(ROUNDS))
        yield Figure("`demo`", taken, 20, "s", f"median of {ROUNDS}")
