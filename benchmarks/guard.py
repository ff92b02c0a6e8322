"""Each of the guard's hooks on a turn that changes nothing, beside starting Python."""

import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator

from benchmarks.corpus import generate
from benchmarks.measuring import Figure, ratio, scratch_machine
from tests.rig import transcripts
from tests.rig.guard import HOOK, Session
from tests.rig.machine import Machine

FILES, EDITED, ROUNDS, LIMIT = 10_000, 20, 21, 8
PLAIN = "The function adds its two arguments, and returns the sum."
# It has the words of a claim, so the hook must read it closely to find that it makes none.
TECHNICAL = "`add` passes its arguments on, and the test looks for an error. Shall I change it?"
CLAIM = "All tests pass."
# Commands of the agent's, each with its output.
LISTING, TESTS = ("ls", "calc.py\n" * 1000), ("pytest -q", "1 passed in 0.01s\n")


def figures() -> Iterator[Figure]:
    with scratch_machine() as machine:
        session = _large_session(machine)
        yield from _both_hooks(session, "clean")
        edits = {_name(number): "edited = True\n" for number in range(0, FILES, FILES // EDITED)}
        machine.write(edits | {"notes.txt": "Not yet added.\n"})
        yield from _both_hooks(session, "uncommitted edits")
        yield from _both_hooks(session, "uncommitted edits, first turn", is_first=True)
        yield _stop(session, "uncommitted edits, a reply about tests", TECHNICAL)
        yield _stop(session, "uncommitted edits, a new claim", CLAIM, ran=TESTS)
        yield _stop(session, "uncommitted edits, a claim that was verified before", CLAIM, ran=None)


def _large_session(machine: Machine) -> Session:
    machine.write({_name(number): f"value = {number}\n" for number in range(FILES)})
    # Git reads every file that is as new as its index, which is not so in a repository in use.
    for number in range(FILES):
        os.utime(machine.project / _name(number), (time.time() - 60,) * 2)
    machine.git("config", "gc.auto", "0")
    machine.commit()
    generate(machine.home / ".claude", sessions=1, total_mb=200)
    session = Session(machine)
    [session.transcript] = machine.home.glob(".claude/projects/*/*.jsonl")
    return session


def _name(number: int) -> str:
    return f"src/package_{number // 500}/part_{number // 25}/module_{number}.py"


def _both_hooks(session: Session, case: str, *, is_first: bool = False) -> Iterator[Figure]:
    def prompt() -> None:
        session.id = str(uuid.uuid4()) if is_first else session.id
        _prompt(session)

    yield ratio(f"Prompt hook, {case}", prompt, lambda: _python(session), LIMIT, ROUNDS)
    yield _stop(session, case, PLAIN, is_first=is_first)


def _stop(
    session: Session,
    case: str,
    message: str,
    *,
    is_first: bool = False,
    ran: tuple[str, str] | None = LISTING,
) -> Figure:
    def stop() -> None:
        _silent(session, session.payload("Stop", **session.stop_fields(message)))

    def begin_turn() -> None:
        session.id = str(uuid.uuid4()) if is_first else session.id
        _prompt(session)
        if ran:
            session.record(*transcripts.claude_shell(*ran, cwd=session.folder))

    name = f"Stop hook, {case}"
    return ratio(name, stop, lambda: _python(session), LIMIT, ROUNDS, before=begin_turn)


def _prompt(session: Session) -> None:
    session.turn = str(uuid.uuid4())
    _silent(session, session.payload("UserPromptSubmit", prompt="What does it do?"))


def _silent(session: Session, payload: bytes) -> None:
    assert (said := _run(session, [HOOK], payload)) == b"", json.loads(said)


def _python(session: Session) -> None:
    _run(session, [sys.executable, "-c", "pass"], b"")


def _run(session: Session, command: list[object], stdin: bytes) -> bytes:
    """With no timeout, as waiting with one polls, and would add to a short time."""
    options = {"cwd": session.folder, "env": session.machine.env, "capture_output": True}
    return subprocess.run(command, input=stdin, check=True, **options).stdout
