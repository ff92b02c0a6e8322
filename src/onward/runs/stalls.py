"""Live runs that a person should hear of, because waiting for them could take hours or for ever."""

from onward.model.errors import ErrorKind, Problem
from onward.model.history import Run
from onward.model.remedies import Remedy
from onward.model.run import State
from onward.model.task import Task
from onward.model.text import duration, local_time

LONG_WAIT = 1800  # seconds


def stall_of(task: Task, run: Run | None, now: float) -> Problem | None:
    """Return why a live run is getting nowhere and what a person can do, or None if it is not."""
    if run is None or not run.state.is_live or run.state is State.CHECKING:  # checks time out
        return None
    if run.state is State.LIMITED:
        return _at_a_limit(task, run.facts.resets_at, now)
    if run.state is State.STUCK:
        return None if task.options.kill_stuck else _stuck(task, run, now)
    idle = now - (run.progress.active_at or now)
    if idle < max(LONG_WAIT, task.options.stuck_after):
        return None
    if run.state is State.IN_TOOL:
        return _stalled(task, f"A tool call has been open for {duration(idle)}, and may hang.")
    return _stalled(task, f"The agent has made no call and said nothing for {duration(idle)}.")


def _stuck(task: Task, run: Run, now: float) -> Problem:
    silence = duration(now - run.doing.since if run.doing else task.options.stuck_after)
    return _stalled(task, f"The agent has shown no sign of work for {silence}.")


def _stalled(task: Task, message: str) -> Problem:
    return Problem.of(
        ErrorKind.STALLED,
        message,
        "The run is still live. Wait longer, or stop and resume it: its work and session are kept.",
        Remedy.onward("Stop it", "stop", task.handle),
        Remedy.onward("Then resume it", "continue", task.handle),
    )


def _at_a_limit(task: Task, resets_at: float | None, now: float) -> Problem | None:
    if resets_at and abs(resets_at - now) < LONG_WAIT:
        return None
    is_known = resets_at and resets_at > now
    until = f"until {local_time(resets_at or 0)}" if is_known else "for an unknown time"
    return Problem.of(
        ErrorKind.USAGE_LIMIT,
        f"The run waits at a usage limit {until}.",
        "The run then continues by itself. To continue sooner, stop it and continue with the other "
        "agent.",
        Remedy.onward("Stop it", "stop", task.handle),
    )
