"""A supervisor's record of its run: the stored state, and the log that watchers read."""

import time

from onward.model.run import Doing, State
from onward.model.text import one_line
from onward.model.verdict import CheckResult, Finding
from onward.store.events import EventWriter
from onward.store.registry import Registry


class RunRecorder:
    """While the run is live, it is the only writer of the run and, but for `send`, its task."""

    def __init__(self, registry: Registry, run_id: str) -> None:
        self.registry = registry
        self.run = registry.run(run_id)
        self.task = registry.task(self.run.task)
        self.directory = registry.home.run_dir(run_id)
        self._events = EventWriter(self.directory)

    def log(self, kind: str, text: str) -> None:
        self._events.add(kind, text)

    def note(self, kind: str, message: str) -> None:
        """A finding: shown now, and again in the report."""
        if Finding(kind, message) not in self.run.findings:
            self.run.findings.append(Finding(kind, message))
            self.log("note", message)

    def save(self) -> None:
        with self.registry.transaction():
            self.write()

    def write(self) -> None:
        """For a caller that has its own transaction."""
        self.run.updated = time.time()
        self.task.mark_sent(self.registry.task(self.task.name).sent)  # its own agent may send it
        self.registry.save_run(self.run, self.task)
        self.registry.save_task(self.task)

    def enter(self, state: State, doing: Doing | None = None) -> None:
        if (state, doing) == (self.run.state, self.run.doing):
            return
        self.run.state, self.run.doing = state, doing
        self.save()
        self.log("state", state)

    def show_check(self, command: str, result: CheckResult | None) -> None:
        if result is None:
            self.enter(State.CHECKING, Doing(one_line(command), time.time()))
        else:
            self.log("pass" if result.passed else "fail", f"{one_line(command)} {result.outcome}")
