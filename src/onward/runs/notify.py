"""The user's `notify` command. It learns of the run from its input, never from its text."""

import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from onward.model.history import Run
from onward.model.task import Task
from onward.model.text import harmless, one_line
from onward.redaction.known_values import known_to
from onward.runs.reports import build_report
from onward.store.registry import Registry
from onward.system import processes
from onward.tasks.observing import standing_of

PATIENCE = 30


def notify(
    registry: Registry, task: Task, run: Run, meanwhile: Callable[[], None] = lambda: None
) -> None:
    """Start the command, do `meanwhile`, then wait for it. Its failure changes nothing."""
    command = None
    if task.options.notify:
        with suppress(OSError):
            command = _start(task.options.notify, registry, task, run)
    meanwhile()
    if command:
        try:
            command.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            processes.end_family(processes.as_roots(command.pid), grace=1)


def _with_texts(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, dict):
        return {key: _with_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _start(line: str, registry: Registry, task: Task, run: Run) -> subprocess.Popen[bytes]:
    from onward.redaction.scanning import mask_thoroughly  # most such commands post to a service

    masked = partial(mask_thoroughly, known=known_to(task))
    report = build_report(registry, task, standing_of(registry, task))
    directory = registry.home.run_dir(run.id)
    report_file = directory / "notify.json"
    report_file.write_bytes(msgspec.json.encode(_with_texts(msgspec.to_builtins(report), masked)))
    about = {
        "ONWARD_TASK": task.name,
        "ONWARD_TASK_ID": task.id,
        "ONWARD_STATE": report.state,
        "ONWARD_VERDICT": report.verdict or "",
        "ONWARD_MESSAGE": harmless(one_line(masked(report.question or report.headline), 500)),
    }
    with report_file.open("rb") as stdin, (directory / "notify.log").open("wb") as log:
        return subprocess.Popen(
            ["/bin/sh", "-c", line],
            cwd=task.folder if Path(task.folder).is_dir() else directory,
            env=registry.home.env | about,
            stdin=stdin,
            stdout=log,
            stderr=log,
        )
