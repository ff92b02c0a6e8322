"""Auditing one 200 MB transcript, beside ccusage, which only adds up its tokens."""

from collections.abc import Iterator
from functools import partial

from benchmarks.corpus import generate
from benchmarks.measuring import Figure, ccusage, peak_megabytes, ratio, scratch_machine


def figures() -> Iterator[Figure]:
    with scratch_machine() as machine:
        truth = generate(machine.home / ".claude", sessions=1, total_mb=200)
        [transcript] = machine.home.glob(".claude/projects/*/*.jsonl")
        found = machine.onward("audit", transcript)
        assert found["tools"] == truth.tool_calls
        assert sum(found["tokens"].values()) == truth.tokens.total()
        assert ccusage(machine)["totalTokens"] == truth.tokens.total()

        def audit() -> None:
            assert machine.onward("audit", transcript).code == 0

        peer = partial(ccusage, machine)
        yield ratio("`audit` of 200 MB, to ccusage", audit, peer, 0.8, rounds=15)
        peak = peak_megabytes(machine, "onward", "audit", transcript, "--json")
        method = "twice the RSS of the larger of its two processes"
        yield Figure("`audit` of 200 MB, peak memory", 2 * peak, 100, "MB", method)
