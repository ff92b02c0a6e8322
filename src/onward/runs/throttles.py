"""Waiting before another try when the model service throttles requests or is overloaded."""

import re
import time

from onward.agents import AGENTS
from onward.agents.protocol import StepResult
from onward.model.errors import ErrorKind
from onward.model.run import Doing, Ending, State, ran_out
from onward.model.task import Task
from onward.model.text import duration, one_line
from onward.runs.recorder import RunRecorder

# Seconds before each retry. In a run with a time limit, the last is repeated until that ends it.
PAUSES = (1, 4, 15, 30, 60, 120, 180, 180)
# For a step of a run without a time limit, even if the agent gets some work done in each try.
MAX_RETRIES = 50
# For a plan's run, which nobody is there to continue. That is about six hours.
PLAN_RETRIES = 120
# Errors that a plan's run waits out too: a reply that was cut off, or that never came.
_DROPPED = re.compile(
    r"API Error: (408|5\d\d)\b|status:? (408|5\d\d)\b|stream disconnected|error sending request"
    r"|connection (error|dropped|closed|lost|refused|reset|failed)|unable to connect to API"
    r"|empty or malformed response|request timed out|stream idle timeout|mid-response"
    r"|\bE(CONNRESET|CONNREFUSED|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH)\b",
    re.I,
)


class Throttles:
    def __init__(self, recorder: RunRecorder) -> None:
        self._recorder = recorder
        self._retries = self._in_a_row = 0

    def lifted(self) -> None:
        self._recorder.throttled_by = None
        self._retries = self._in_a_row = 0

    def wait(self, error: str, *, has_worked: bool) -> bool:
        """Wait until the next try and return True, or return False if there is to be none.

        A stop or the time limit interrupts the wait. `has_worked` says that the model answered
        during the last try, so that the pauses start again from the shortest.
        """
        recorder = self._recorder
        recorder.throttled_by = error
        self._in_a_row = 0 if has_worked else self._in_a_row
        is_spent = self._in_a_row >= len(PAUSES) or self._retries >= MAX_RETRIES
        if recorder.task.is_of_a_plan:
            is_spent = self._retries >= PLAN_RETRIES
        if is_spent and recorder.task.options.timeout is None:
            return False
        pause = PAUSES[min(self._in_a_row, len(PAUSES) - 1)]
        self._retries, self._in_a_row = self._retries + 1, self._in_a_row + 1
        title = AGENTS[recorder.run.spec.agent].title
        busy = f"The model service is busy. {title} tries again in {duration(pause)}."
        recorder.log("note", f"{busy} ({one_line(error, 200)})")
        doing = Doing(f"the model service is busy; retry {self._retries} follows", time.time())
        recorder.enter(State.WORKING, doing)
        time.sleep(pause)
        recorder.enter(State.WORKING)
        return True


def will_pass(result: StepResult, task: Task) -> bool:
    """Return whether the step's error is one that Onward waits out for this task."""
    is_dropped = not result.out_of and bool(_DROPPED.search(result.error or ""))
    return result.throttled or (task.is_of_a_plan and is_dropped)


def out_of_time(recorder: RunRecorder) -> Ending:
    """Return the ending for a time limit that has run out. It names a throttle that used it up."""
    message = f"The time limit of {duration(recorder.task.options.timeout or 0)} ran out."
    if error := recorder.throttled_by:
        message += f" The model service was busy: {one_line(error, 200)}"
    return ran_out(ErrorKind.OUT_OF_TIME, message)
