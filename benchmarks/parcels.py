"""Sending and taking 200 MB of sessions, beside `tar czf`, which neither redacts nor encrypts."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.corpus import generate
from benchmarks.measuring import Figure, peak_megabytes, scratch_machine, seconds
from tests.rig.machine import Machine
from tests.rig.team import write_ssh_key

ROUNDS = 5


def figures() -> Iterator[Figure]:
    with scratch_machine() as alice:
        truth = generate(alice.home / ".claude", sessions=1, total_mb=200)
        [transcript] = alice.home.glob(".claude/projects/*/*.jsonl")
        assert alice.onward("task", "adopt", transcript.stem, "--task", "t", "-C", ".").code == 0
        alice.write({".onward/t/HANDOFF.md": "As a run leaves one."})
        key, parcel = alice.root / "bob", alice.root / "t.zip"
        sending = ("send", "t", "--key", write_ssh_key(key), "--file", parcel)
        taking = ("take", parcel, "--identity", key)

        def send() -> None:
            assert alice.onward(*sending)["redactions"] >= truth.planted_secrets

        def tar() -> None:
            alice.execute("tar", "czf", alice.root / "t.tgz", "-C", alice.home, ".claude")

        def take() -> float:
            with _receiver(alice) as bob:
                taken = seconds(lambda: bob.onward(*taking))
                [installed] = bob.home.glob(".claude/projects/*/*.jsonl")
                assert bob.onward("audit", installed)["tools"] == truth.tool_calls
                assert not _has_token(installed)
                return taken

        times = [(seconds(send), seconds(tar), take()) for _ in range(ROUNDS + 1)][1:]
        sent, tarred, taken = map(statistics.median, zip(*times, strict=True))
        yield _ratio("`send` of 200 MB, to `tar czf`", sent, tarred, 0.5)
        yield _ratio("`take` of it, to `send`", taken, sent, 1)
        peak = peak_megabytes(alice, "onward", *sending)
        yield Figure("`send`, peak memory", peak, 250, "MB", "RSS")
        with _receiver(alice) as bob:
            peak = peak_megabytes(bob, "onward", *taking)
            yield Figure("`take`, peak memory", peak, 250, "MB", "RSS")


@contextmanager
def _receiver(sender: Machine) -> Iterator[Machine]:
    with scratch_machine() as machine:
        machine.git("pull", "-q", "--rebase", sender.project)
        yield machine


def _has_token(transcript: Path) -> bool:
    with transcript.open("rb") as file:
        return any(b"ghp_" in line for line in file)


def _ratio(name: str, ours: float, theirs: float, limit: float) -> Figure:
    detail = f"{ours:.2f} s against {theirs:.2f} s, median of {ROUNDS}"
    return Figure(name, ours / theirs, limit, "x", detail)
