"""Ending a run whose disk has filled, so that its report says so."""

import os
from contextlib import suppress
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError, Problem, explain
from onward.model.remedies import Remedy
from onward.model.run import Ending, State
from onward.store.registry import DISK_FULL_NOTE
from onward.system.full_disk import is_full, speaks_of_full_disk

_RESERVE = "reserve"
_RESERVE_BYTES = 512 * 1024
# A full disk can cause each of these, through the agent, git or a check.
_SUSPECT_STATES = (State.FAILED, State.BLOCKED, State.REJECTED, State.UNFINISHED)
_QUOTES_A_PROGRAM = (ErrorKind.AGENT_FAILED, ErrorKind.GIT)


def reserve_room(run_dir: Path) -> None:
    """Take up the room that storing the run's ending will need."""
    with suppress(OSError):  # random, as some file systems store zeros in no space
        (run_dir / _RESERVE).write_bytes(os.urandom(_RESERVE_BYTES))


def release_room(run_dir: Path) -> None:
    with suppress(OSError):
        (run_dir / _RESERVE).unlink()


def note_full_disk(run_dir: Path) -> None:
    """Leave an empty file, which needs no room, to say why the run was lost."""
    release_room(run_dir)
    with suppress(OSError):
        (run_dir / DISK_FULL_NOTE).touch()


def is_about_space(error: OnwardError | OSError, *folders: Path) -> bool:
    """Return whether the error says that a disk is full, or one of these folders' disks is."""
    return explain(error).kind == ErrorKind.DISK_FULL or any(map(is_full, folders))


def blaming_full_disk(ending: Ending, *folders: Path) -> Ending:
    """Return the ending, or `disk_full` in its place if the run went wrong on a full disk."""
    problem = ending.problem
    if ending.state not in _SUSPECT_STATES:
        return ending
    if full := next(filter(is_full, folders), None):
        message = f"The disk is full ({full})."
    elif problem and problem.kind == ErrorKind.DISK_FULL:
        message = problem.message
    elif problem and problem.kind in _QUOTES_A_PROGRAM and speaks_of_full_disk(problem.message):
        message = f"The disk is full. {problem.message}"
    else:
        return ending
    go_on = Remedy.retry("Continue")
    return Ending(State.FAILED, Problem.of(ErrorKind.DISK_FULL, message, "Free some space.", go_on))
