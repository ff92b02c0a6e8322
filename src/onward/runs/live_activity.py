"""Keeping a live run's calls and latest action in its progress, so that reports need only read."""

import time

from onward.evidence.calls import CallLog
from onward.model.run import Doing
from onward.redaction.known_values import Known, in_variables, known_to
from onward.redaction.labels import safe_title
from onward.runs.recorder import RunRecorder


class LiveActivity:
    """Adds to the recorder's progress. The step stores that whenever it has changed."""

    def __init__(self, recorder: RunRecorder) -> None:
        self._recorder = recorder
        self._known: Known = ()

    def learn_secrets(self, known: Known | None) -> None:
        """Read the project's secrets unless they are `known`. Call it while the agent starts."""
        task = self._recorder.task
        self._known = (
            *(known_to(task) if known is None else known),
            *in_variables(task.options.env),
        )

    def note_action(self, text: str) -> Doing:
        """Make a call the run's latest action, and return it without its secrets."""
        action = Doing(safe_title(text, self._known), time.time())
        self._recorder.add_progress(last_action=action, active_at=action.since)
        return action

    def note_work(self) -> None:
        """Note that the agent has said something, or that a call has ended."""
        self._recorder.add_progress(active_at=time.time())

    def count_calls(self, log: CallLog | None) -> None:
        """Count the run's calls in its transcript, as is done again when the run ends."""
        from onward.evidence.audits import tools_used

        if log:
            began = self._recorder.run.start.at
            calls = (call for call in log.calls if call.start.at >= began)
            self._recorder.add_facts(tools=tools_used(calls), skills=tuple(log.skills(began)))
