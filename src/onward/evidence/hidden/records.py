"""Keeping a hidden check's command and output apart from the task's history.

The history gets a stand-in that says only whether the check passed, and names the full record.
So prompts, handoffs, parcels and reports have nothing to leak, however they are written.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from onward.model.hidden import NOTE, note_about
from onward.model.task import Task
from onward.model.text import encodable
from onward.model.verdict import CheckResult
from onward.system.files import write_atomically
from onward.system.home import Home


def logs_folder(home: Home, task: Task) -> Path:
    return _folder(home, task.id) / "logs"


def new_log(home: Home, task: Task) -> Path:
    """Return the path for the log of one run of a hidden check."""
    _folder(home, task.id).mkdir(0o700, parents=True, exist_ok=True)
    return logs_folder(home, task) / f"{os.urandom(6).hex()}.log"


def label_of(home: Home, task: Task, command: str) -> str:
    """Return a name such as `hidden check 1`. No other command of the task ever gets that name.

    Results are compared with the baseline's by name, and the task's hidden checks can be replaced.
    """
    file, known = _folder(home, task.id) / "commands.json", list[str]()
    with suppress(FileNotFoundError, msgspec.DecodeError):
        known = msgspec.json.decode(file.read_bytes(), type=list[str])
    if (command := encodable(command)) not in known:
        known.append(command)
        write_atomically(file, msgspec.json.encode(known), 0o600)
    return f"hidden check {known.index(command) + 1}"


def put_away(home: Home, task: Task, label: str, result: CheckResult) -> CheckResult:
    """Store a result whose log is from `new_log`, and return its stand-in."""
    name = Path(result.log).stem
    whole = msgspec.structs.replace(result, command=encodable(result.command))
    write_atomically(_folder(home, task.id) / f"{name}.json", msgspec.json.encode(whole), 0o600)
    exit_code = 0 if result.passed else 127 if result.could_not_start else 1
    note, flaky = note_about(task.id, name), (label,) if result.flaky else ()
    return CheckResult(
        label, exit_code, 0, note, "", excuse=result.excuse, flaky=flaky, is_hidden=True
    )


def named_in(home: Home, text: str) -> CheckResult | None:
    """Return the full result that a stand-in's note names, if this machine has it."""
    if note := NOTE.search(text):
        file = _folder(home, note["task"]) / f"{note['name']}.json"
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(file.read_bytes(), type=CheckResult)
    return None


def in_full(home: Home, check: CheckResult) -> CheckResult:
    """Return a check's full result, to compare it with another. Never store or show it."""
    return (named_in(home, check.output) if check.is_hidden else None) or check


def _folder(home: Home, task_id: str) -> Path:
    return home.task_dir(task_id) / "hidden"
