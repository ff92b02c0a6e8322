"""Listing 1,000 sessions of 500 MB, beside ccusage, which adds up their tokens."""

from collections.abc import Iterator
from functools import partial

from benchmarks.corpus import generate
from benchmarks.measuring import Figure, ccusage, peak_megabytes, ratio, scratch_machine
from tests.rig.machine import Machine


def figures() -> Iterator[Figure]:
    with scratch_machine() as machine, scratch_machine() as tenth:
        truth = generate(machine.home / ".claude", sessions=1000, total_mb=500)
        generate(tenth.home / ".claude", sessions=100, total_mb=50)
        listed = machine.onward("sessions").json
        assert sum(sum(each["tokens"].values()) for each in listed) == truth.tokens.total()
        assert ccusage(machine)["totalTokens"] == truth.tokens.total()
        peer = partial(ccusage, machine)
        yield ratio("`sessions` cold, to ccusage", partial(cold, machine), peer, 1, rounds=15)
        yield ratio("`sessions` warm, to ccusage", partial(warm, machine), peer, 0.25, rounds=15)
        for listing in (cold, warm):
            name = f"`sessions` {listing.__name__}, 1,000 sessions to 100"
            yield ratio(name, partial(listing, machine), partial(listing, tenth), 10, rounds=5)
        forget(machine)
        peak = peak_megabytes(machine, "onward", "sessions", "--json")
        yield Figure("`sessions` cold, peak memory", peak, 150, "MB", "RSS of its largest process")


def forget(machine: Machine) -> None:
    for index in machine.state.glob("sessions-*.db"):
        index.unlink()


def cold(machine: Machine) -> None:
    """With no index. The files are in the page cache, as they are for the peer."""
    forget(machine)
    warm(machine)


def warm(machine: Machine) -> None:
    assert machine.onward("sessions").code == 0
