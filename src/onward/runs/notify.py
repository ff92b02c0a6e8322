"""The user's `notify` command. It learns of the run from its input, never from its text."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec

from onward.model.history import Run
from onward.model.run import State
from onward.model.task import Task
from onward.model.text import harmless, one_line
from onward.model.tokens import OWN_SECRETS
from onward.redaction.known_values import known_to
from onward.store.events import new_log_folder
from onward.store.plans import driver_lock, plan_by_id
from onward.store.registry import Registry
from onward.system import locks, processes
from onward.system.command_output import CommandOutput
from onward.system.files import write_atomically
from onward.system.home import Home
from onward.tasks.following import unended_follow
from onward.tasks.observing import is_followed, standing_of

PATIENCE = 30


def notify(
    registry: Registry, task: Task, run: Run, meanwhile: Callable[[], None] = lambda: None
) -> None:
    """Start the command, do `meanwhile`, then wait for it. Its failure changes nothing."""
    with suppress(OSError), ExitStack() as stack:
        try:
            if task.options.notify and not (
                _is_left_to_its_plan(registry, task, run) or _is_followed(registry, task, run)
            ):
                logs = registry.home.run_dir(run.id)
                stack.enter_context(_notifying_of_task(task.options.notify, registry, task, logs))
        finally:
            meanwhile()


@contextmanager
def notifying(
    line: str, report: object, env: dict[str, str], folder: Path, logs: Path
) -> Iterator[None]:
    """Start the command in `folder` with the report as its input, and wait for it at the end."""
    report_file = logs / "notify.json"
    write_atomically(report_file, msgspec.json.encode(report))
    with CommandOutput(logs / "notify.log") as output, report_file.open("rb") as stdin:
        command = subprocess.Popen(
            ["/bin/sh", "-c", line],
            cwd=folder if folder.is_dir() else logs,
            env=env,
            stdin=stdin,
            stdout=output.writer,
            stderr=output.writer,
        )
        yield
        if output.wait(command, time.monotonic() + PATIENCE) is None:
            processes.end_family(processes.as_roots(command.pid), grace=1)


def with_texts(value: object, change: Callable[[str], str]) -> object:
    """Return a copy of a JSON value, with each text in it changed."""
    if isinstance(value, dict):
        return {key: with_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _is_left_to_its_plan(registry: Registry, task: Task, run: Run) -> bool:
    """Return whether the task's plan deals with this run's end, and notifies if it must."""
    if task.plan is None or run.state is State.STUCK:
        return False
    plan = plan_by_id(registry, task.plan.id)
    if plan.halt:
        return run.start.at <= plan.halt.at
    if task.plan.task in plan.skipped:
        return run.state is State.STOPPED  # by the skip
    return locks.is_locked(driver_lock(registry.home, plan.id))


def _is_followed(registry: Registry, task: Task, run: Run) -> bool:
    """Return whether the job of `pr follow` deals with this run's end, and notifies as it ends."""
    return run.state is not State.STUCK and is_followed(registry, task)


def notify_of_following(registry: Registry, task: Task) -> None:
    """Run the command, as following the task's pull request has ended."""
    if task.options.notify:
        logs = new_log_folder(registry.home, "follow")
        with suppress(OSError), ExitStack() as stack:
            logs.mkdir(parents=True)
            stack.enter_context(_notifying_of_task(task.options.notify, registry, task, logs))


def notify_of_lost_following(home: Home, task_id: str) -> None:
    """Run the command, as the job that followed the pull request has died and has no successor."""
    with Registry(home) as registry:
        task = registry.task_by_id(task_id)
        if task.is_open and unended_follow(task.history) and not is_followed(registry, task):
            notify_of_following(registry, task)


def _notifying_of_task(
    line: str, registry: Registry, task: Task, logs: Path
) -> AbstractContextManager[None]:
    from onward.redaction.scanning import mask_thoroughly  # most such commands post to a service
    from onward.runs.reports import build_report

    masked = partial(mask_thoroughly, known=known_to(task))
    report = build_report(registry, task, standing_of(registry, task))
    about = {
        "ONWARD_TASK": task.name,
        "ONWARD_TASK_ID": task.id,
        "ONWARD_STATE": report.state,
        "ONWARD_VERDICT": report.verdict or "",
        "ONWARD_MESSAGE": harmless(one_line(masked(report.question or report.headline), 500)),
    }
    home, as_json = registry.home, with_texts(msgspec.to_builtins(report), masked)
    env = {name: value for name, value in home.env.items() if name not in OWN_SECRETS}
    return notifying(line, as_json, env | about, Path(task.folder), logs)
