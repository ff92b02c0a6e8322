"""Waits beside a polling loop, a flood beside pexpect, and what idle terminals cost."""

import os
import random
import re
import select
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import pexpect
import psutil

from benchmarks.measuring import Figure, ratio, scratch_machine
from onward.model.terminal import Skip
from onward.terminals.presence import host_processes
from tests.rig.machine import Machine
from tests.rig.terminals import Term

ROUNDS = 60
POLL_SECONDS = 0.05
# Prints the time at a moment of its own choosing after each line that it is given.
STAMPER = """\
import random, sys, time
for _ in sys.stdin:
    time.sleep(random.uniform(0.05, 0.1))
    print(f"at {time.monotonic():.6f} s", flush=True)
"""
STAMP = r"at ([\d.]+) s"


def figures() -> Iterator[Figure]:
    with scratch_machine() as machine:
        machine.write({"stamp.py": STAMPER})
        yield _match_latency(machine)
        yield _skip_latency(machine)
    with scratch_machine() as machine:
        yield from _flood(machine)
    with scratch_machine() as machine:
        yield _idle(machine)


def _match_latency(machine: Machine) -> Figure:
    term = Term(machine, f"{sys.executable} stamp.py")
    peer = pexpect.spawn(sys.executable, ["stamp.py"], cwd=machine.project, env=machine.env)
    os.set_blocking(peer.child_fd, False)

    def ours() -> float:
        stamp = term.send("").finds(STAMP).match.split()[1]
        return time.monotonic() - float(stamp)

    def polled() -> float:
        peer.sendline()
        seen = b""
        while not seen.endswith(b" s\r\n"):
            time.sleep(POLL_SECONDS)
            seen += os.read(peer.child_fd, 4096) if _is_readable(peer.child_fd) else b""
        return time.monotonic() - float(seen.split()[1])

    with peer:
        return _latency("Output to match", [(ours(), polled()) for _ in range(ROUNDS)])


def _is_readable(descriptor: int) -> bool:
    return bool(select.select([descriptor], [], [], 0)[0])


def _skip_latency(machine: Machine) -> Figure:
    term = Term(machine)

    def ours() -> float:
        wait = term.waiting_for("never")
        began = time.monotonic()
        term.all.skip(Skip(term.uuid))
        assert wait.result().kind == "skipped"
        return time.monotonic() - began

    def polled() -> float:
        skips = []
        threading.Timer(random.uniform(0.05, 0.1), lambda: skips.append(time.monotonic())).start()
        while not skips:
            time.sleep(POLL_SECONDS)
        return time.monotonic() - skips[0]

    return _latency("Skip to return", [(ours(), polled()) for _ in range(ROUNDS)])


def _latency(name: str, times: list[tuple[float, float]]) -> Figure:
    ours, polled = map(statistics.median, zip(*times, strict=True))
    detail = f"{ours * 1000:.2f} ms against {polled * 1000:.0f} ms, median of {ROUNDS}"
    return Figure(f"{name}, to a 50 ms polling loop", ours / polled, 0.1, "x", detail)


def _flood(machine: Machine) -> Iterator[Figure]:
    lines = (
        f"{n:07} compiling src/module_{n % 997}.c with {n * 7919:x} and the usual flags\n"
        for n in range(20_000)
    )
    block = "".join(lines).encode()
    machine.write(
        {"log": (block * (100_000_000 // len(block) + 1))[:100_000_000] + b"\nMARKER 42\n"}
    )
    term, sizes = Term(machine), []
    about_host = Path(f"/proc/{host_processes(machine.state)[1].pid}/status")

    def ours() -> None:
        term.send("cat log").finds(r"MARKER \d+")
        sizes.append(int(re.search(r"VmHWM:\s*(\d+)", about_host.read_text())[1]) * 1024 / 1e6)

    def peer() -> None:
        tuned = {"searchwindowsize": 8192, "maxread": 65536, "timeout": 100}
        with pexpect.spawn("cat", ["log"], cwd=machine.project, env=machine.env, **tuned) as child:
            child.delayafterclose = child.ptyproc.delayafterclose = 0
            child.expect(rb"MARKER \d+")

    yield ratio("A marker after 100 MB, to tuned pexpect", ours, peer, 1, rounds=7)
    detail = f"peak RSS of {sizes[0]:.0f} MB after 100 MB, and {sizes[-1]:.0f} MB after 800 MB"
    yield Figure("The host's growth", sizes[-1] / sizes[0], 1.1, "x", detail)


def _idle(machine: Machine, seconds: int = 20) -> Figure:
    terms = [Term(machine) for _ in range(50)]
    for term in terms:
        term.waiting_for("never")
    keeper = psutil.Process(host_processes(machine.state)[0].pid)
    family = [keeper, *keeper.children(recursive=True)]

    def spent() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in family)

    before = spent()
    time.sleep(seconds)
    share, memory = (
        (spent() - before) / seconds,
        sum(each.memory_full_info().pss for each in family),
    )
    detail = f"{len(family)} processes over {seconds} s, with {memory / 1e6:.0f} MB PSS in all"
    return Figure("50 idle terminals, each with a wait, of a core", 100 * share, 1, "%", detail)
