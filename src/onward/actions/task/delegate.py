"""Starting runs for an agent: within its limits, and only once however often it asks."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._caller import calling_run
from onward.actions.task._caller_limits import CallerLimits, require_within_caps
from onward.actions.task._chosen_options import Choices
from onward.actions.task._delegated_runs import delegation_lock, latest_runs, live_delegated_runs
from onward.actions.task._inspect import report_on
from onward.actions.task.continue_ import continue_task
from onward.actions.task.review import current_review, fix_findings, review_task
from onward.actions.task.run import run_task
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import Run
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import Limits
from onward.model.task import Task
from onward.model.text import local_time, one_line, some
from onward.model.verdict import Finding
from onward.settings.files import read_user_caps, read_user_settings
from onward.store.clients import has_gone
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import typed_path
from onward.system.home import Home
from onward.tasks.observing import standing_of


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


def delegate_or_answer(
    home: Home, prompt: str, choices: Choices, caller_limits: CallerLimits
) -> Report:
    """Start a new task, unless the folder's last such call left this caller a question to answer.

    This serves callers that can name only a folder, and no task.
    """
    caller_limits.require_inside(choices.folder)
    call = _call_id(prompt, None, choices)
    with Registry(home) as registry:
        task = _task_that_asked(registry, choices, call)
        question = standing_of(registry, task).question if task else None

    def start(within_limits: Choices) -> Report:
        if task and question:
            report = continue_task(home, task.id, prompt, replace(within_limits, folder=None))
            said = f"Your prompt was used as the answer to: {one_line(question.text, 200)}"
            return replace(report, findings=[Finding("answered", said), *report.findings])
        report = run_task(home, prompt, None, within_limits)
        _unnamed_mark(home, report.id).parent.mkdir(parents=True, exist_ok=True)
        _unnamed_mark(home, report.id).touch()
        return report

    def find_task(registry: Registry) -> Task | None:
        return registry.task_by_id(task.id) if task else None

    return _once(home, call, find_task, choices, caller_limits, start)


def delegate_review(
    home: Home, task_id: str, choices: Choices, caller_limits: CallerLimits
) -> Report:
    """Start a review. It only reads, so the task's own permissions may be above the caller's."""
    with Registry(home) as registry:
        caller_limits.require_task(registry.task(task_id))
    return _once(
        home,
        _call_id(None, f"review {task_id}", choices),
        lambda _: None,
        choices,
        caller_limits,
        lambda within_limits: review_task(home, task_id, within_limits),
    )


def delegate_fix(home: Home, task_id: str, choices: Choices, caller_limits: CallerLimits) -> Report:
    """Start the implementer on a review's findings. Unlike the command, it waits for no review."""

    def start(within_limits: Choices) -> Report:
        review = current_review(home, task_id)
        if review is None or (review.sender and not review.findings):
            message = "The task's files have not been reviewed as they are now."
            first = Remedy.onward("Review them first", "review", task_id)
            raise OnwardError(ErrorKind.USAGE, message, "", first)
        return fix_findings(home, task_id, within_limits, lambda *_: None)

    call = _call_id(None, f"fix {task_id}", choices)
    return _once(home, call, lambda registry: registry.task(task_id), choices, caller_limits, start)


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
    with Registry(home) as registry, locks.locked(delegation_lock(home)):
        task = find_task(registry)
        if task:
            caller_limits.require_task(task)
        choices = caller_limits.applied(choices, task, read_user_settings(home.settings))
        require_within_caps(choices, read_user_caps(home.settings))
        for other, run in latest_runs(registry):
            if _went_to(registry, call, run) and _is_unanswered(home, run):
                return _joined(registry, other, run)
        if not (task and registry.live_run(task)):
            require_room(registry, caller_limits.limits)
        report = start(replace(choices, call=call, limits=caller_limits.limits))
        _call_mark(home, report.run, call).touch()  # for a prompt that was queued for a live run
        return report


def _went_to(registry: Registry, call: str, run: Run) -> bool:
    is_its_own = registry.run_setup(run.id).call == call
    return is_its_own or _call_mark(registry.home, run.id, call).exists()


def _task_that_asked(registry: Registry, choices: Choices, call: str) -> Task | None:
    """Return the folder's latest task from `delegate_or_answer`, if this call can answer it.

    The question must have been delivered, to this owner. One that has no such task there takes
    over from a client that has gone, as it may be the same one with a restarted server.
    """
    home, folder = registry.home, str(typed_path(choices.folder or Path.cwd()))
    here = [
        (task, run)
        for task, run in latest_runs(registry)
        if task.folder == folder
        and _unnamed_mark(home, task.id).exists()
        and (run.start.owner == choices.owner or has_gone(home, run.start.owner))
    ]
    if not here:
        return None
    its_own = [(task, run) for task, run in here if run.start.owner == choices.owner]
    task, run = max(its_own or here, key=lambda pair: pair[1].start.at)
    is_first_request = len(registry.runs(task)) == 1 and _went_to(registry, call, run)
    if is_first_request or _is_unanswered(home, run):
        return None
    return task if standing_of(registry, task).question else None


def _unnamed_mark(home: Home, task_id: str) -> Path:
    return home.task_dir(task_id) / "unnamed"


def _call_id(prompt: str | None, name: str | None, choices: Choices) -> str:
    """Return a digest that is the same whenever the same call is repeated.

    The owner is left out, as a client that has restarted its server has a new one.
    """
    call = ((prompt or "").strip(), name, _given(replace(choices, owner=None)))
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
    message = f"An identical call already started this run, of {started}. No other was started."
    return report_on(registry, task, [Finding("joined", message)])


def require_room(registry: Registry, limits: Limits) -> None:
    """Refuse a run past the limits on depth, and on the runs that agents have live at once."""
    require_depth(registry, limits)
    live = [task.handle for task, _ in live_delegated_runs(registry)]
    if len(live) >= limits.runs:
        message = f"Agents may have {limits.runs} runs at once, and these are live: {some(live)}."
        raise OnwardError(ErrorKind.TOO_MANY_RUNS, message, "Wait for one to end, or stop it.")


def require_depth(registry: Registry, limits: Limits) -> None:
    caller = calling_run(registry)
    if caller and (depth := registry.run_setup(caller.id).depth) >= limits.depth:
        message = f"Agents may delegate {limits.depth} deep, and you are at {depth}."
        raise OnwardError(ErrorKind.TOO_DEEP, message, "Do this work yourself.")
