"""What each check said before the work: from the record, or from a run on the old files."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from onward.evidence.suppressions.diagnostics import whole_output
from onward.evidence.trials import Trials
from onward.model.entries import BaselineTaken, RunStarted
from onward.model.errors import OnwardError
from onward.model.history import only
from onward.model.task import Task
from onward.system.files import write_atomically


class Baseline(msgspec.Struct, frozen=True):
    tree: str
    passed: bool
    output: str


def recorded_baselines(task: Task, command: str) -> Iterator[Baseline]:
    """Yield the check's result at the task's start, and at the start of each later request.

    A run that goes on with unfinished work has no such start, as its files are the agent's.
    """
    entries = task.history.own_attempt
    afresh = {start.run for start in only(entries, RunStarted) if start.starts_afresh}
    for taken in only(entries, BaselineTaken):
        if taken.tree and (taken.run in afresh or taken.tree == task.tracked.first_tree):
            for check in (check for check in taken.checks if check.command == command):
                yield Baseline(taken.tree, check.passed, whole_output(check))


def lacks_first_baseline(task: Task, recorded: list[Baseline]) -> bool:
    """Return whether the check never ran here on files that no agent had touched."""
    came_with_work = task.history.arrival or task.tracked.original
    return bool(came_with_work) or all(each.tree != task.tracked.first_tree for each in recorded)


def late_baseline(trials: Trials, tree: str, command: str) -> Baseline:
    """Run the check on the old tree, once for each task. If it cannot run, it counts as failed."""
    name = hashlib.sha256(f"{tree} {command}".encode(errors="replace")).hexdigest()[:16]
    file = trials.home.task_dir(trials.task.id) / f"baseline-{name}.log"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=Baseline)
    try:
        check = trials.run_on(tree, command, "on the files before the work")
    except OnwardError:
        return Baseline(tree, False, "")
    baseline = Baseline(tree, check.passed, whole_output(check))
    write_atomically(file, msgspec.json.encode(baseline))
    return baseline
