"""Starting runs for an agent: within its limits, and only once however often it asks."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._caller import calling_run
from onward.actions.task._caller_limits import CallerLimits
from onward.actions.task._chosen_options import Choices
from onward.actions.task._inspect import report_on
from onward.actions.task.continue_ import continue_task
from onward.actions.task.run import run_task
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import Run, TaskState
from onward.model.report import Report
from onward.model.run import Limits
from onward.model.task import Task
from onward.model.text import local_time, some
from onward.model.verdict import Finding
from onward.settings.files import read_user_settings
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import typed_path
from onward.system.home import Home


def delegate_task(
    home: Home, prompt: str, name: str | None, choices: Choices, caller_limits: CallerLimits
) -> Report:
    caller_limits.require_inside(choices.folder)
    folder = typed_path(choices.folder or Path.cwd())
    return _once(
        home,
        _call_id(prompt, name, choices),
        lambda registry: registry.task_using(name, folder) if name else None,
        choices,
        caller_limits,
        lambda within_limits: run_task(home, prompt, name, within_limits),
    )


def steer(
    home: Home, prompt: str | None, task_id: str, choices: Choices, caller_limits: CallerLimits
) -> Report:
    return _once(
        home,
        _call_id(prompt, task_id, choices),
        lambda registry: registry.task(task_id),
        choices,
        caller_limits,
        lambda within_limits: continue_task(home, task_id, prompt, within_limits),
    )


def mark_delivered(home: Home, report: Report) -> None:
    """Record that the caller has this run's result, so that the same call now starts a new run."""
    if not report.state.is_live:
        with suppress(OSError):
            _delivery_mark(home, report.run).touch()


def _once(
    home: Home,
    call: str,
    find_task: Callable[[Registry], Task | None],
    choices: Choices,
    caller_limits: CallerLimits,
    start: Callable[[Choices], Report],
) -> Report:
    with Registry(home) as registry, locks.locked(home.state / "delegation.lock"):
        task = find_task(registry)
        if task:
            caller_limits.require_task(task)
        choices = caller_limits.applied(choices, task, read_user_settings(home.settings))
        latest = [(each, registry.latest_run(each)) for each in registry.tasks(TaskState.ACTIVE)]
        runs = [(each, run, registry.run_setup(run.id).call) for each, run in latest if run]
        for other, run, its_call in runs:
            is_same_call = its_call == call or _call_mark(home, run.id, call).exists()
            if is_same_call and _is_unanswered(home, run):
                return _joined(registry, other, run)
        if not (task and registry.live_run(task)):
            live = [each.handle for each, run, its_call in runs if its_call and run.state.is_live]
            _require_room(registry, live, caller_limits.limits)
        report = start(replace(choices, call=call, limits=caller_limits.limits))
        _call_mark(home, report.run, call).touch()  # for a prompt that was queued for a live run
        return report


def _call_id(prompt: str | None, name: str | None, choices: Choices) -> str:
    """Return a digest that is the same whenever the same call is repeated."""
    call = ((prompt or "").strip(), name, _given(choices))
    return hashlib.sha256(repr(call).encode()).hexdigest()


def _given(choices: Choices) -> list[tuple[str, str]]:
    """Return the choices that differ from their defaults, as text.

    Omitting the defaults lets a later release, with more choices, recognise the same call.
    """
    names = (
        name
        for name in Choices.__struct_fields__
        if getattr(choices, name) != getattr(Choices(), name)
    )
    return [(name, str(getattr(choices, name))) for name in sorted(names)]


def _is_unanswered(home: Home, run: Run) -> bool:
    mark = _delivery_mark(home, run.id)
    return run.state.is_live or (mark.parent.exists() and not mark.exists())


def _call_mark(home: Home, run_id: str, call: str) -> Path:
    return home.run_dir(run_id) / f"call-{call}"


def _delivery_mark(home: Home, run_id: str) -> Path:
    return home.run_dir(run_id) / "delivered"


def _joined(registry: Registry, task: Task, run: Run) -> Report:
    started = local_time(run.start.at)
    message = f"The same call went to this run, of {started}. No other was started."
    return report_on(registry, task, [Finding("joined", message)])


def _require_room(registry: Registry, live: list[str], limits: Limits) -> None:
    """Refuse a run past the limits. `live` names the tasks that agents have running."""
    caller = calling_run(registry)
    if caller and (depth := registry.run_setup(caller.id).depth) >= limits.depth:
        message = f"Agents may delegate {limits.depth} deep, and you are at {depth}."
        raise OnwardError(ErrorKind.TOO_DEEP, message, "Do this work yourself.")
    if len(live) >= limits.runs:
        message = f"Agents may have {limits.runs} runs at once, and these are live: {some(live)}."
        raise OnwardError(ErrorKind.TOO_MANY_RUNS, message, "Wait for one to end, or stop it.")
