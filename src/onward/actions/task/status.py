"""`status`: what each task's latest run says, and what has happened to it since."""

import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from onward.evidence.trees import task_trees
from onward.model.errors import Exit
from onward.model.report import Report, WaitReport, moment
from onward.model.run import Run, State
from onward.model.task import Task, TaskState
from onward.model.terminal import Listed
from onward.model.text import count, duration, one_line, some
from onward.model.verdict import Finding
from onward.runs.reports import build_report
from onward.runs.run_processes import run_processes
from onward.store.registry import Registry
from onward.system.home import Home
from onward.terminals.owners import open_terminals, owners_for

_URGENCY = (Exit.NEEDS_PERSON, Exit.REJECTED, Exit.ERROR, Exit.RUNNING, Exit.OK)


def task_status(home: Home, name: str) -> Report:
    with Registry(home) as registry:
        return Inspector(registry).report(*registry.task_and_run(name))


def all_statuses(home: Home) -> list[Report]:
    """Those that need a person first, then the newest."""
    with Registry(home) as registry:
        inspector = Inspector(registry)
        reports = [inspector.report(task, run) for task, run in registry.tasks_and_runs()]
    reports.sort(key=lambda report: report.updated, reverse=True)
    return sorted(reports, key=_urgency)


def _urgency(report: Report) -> int:
    if report.task_state is not TaskState.ACTIVE:
        return len(_URGENCY) + (report.task_state is TaskState.CLOSED)
    return 0 if report.state is State.STUCK else _URGENCY.index(report.exit_code)


class Inspector:
    """Holds reports against the machine as it is now, reading each folder once."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._trees: dict[tuple[str, str], str | None] = {}

    def report(self, task: Task, run: Run, *, just_judged: bool = False) -> Report:
        if run.state.is_live:
            return self._with_its_wait(task, build_report(self._registry, task, run))
        noticed = [*self._left_behind(task, run), *([] if just_judged else self._drift(task, run))]
        return build_report(self._registry, task, run, noticed)

    @cached_property
    def _terminals(self) -> list[Listed]:
        return open_terminals(self._registry.home)

    def _terminals_of(self, task: Task) -> list[Listed]:
        return [each for each in self._terminals if each.owner in owners_for(task)]

    def _with_its_wait(self, task: Task, report: Report) -> Report:
        waits = [(each.waiting, each) for each in self._terminals_of(task) if each.waiting]
        if waits:
            wait, terminal = max(waits, key=lambda pair: pair[0].since)
            since = wait.since / 1000
            report.waiting = WaitReport(terminal.uuid, terminal.title, wait.needle, moment(since))
            where = f"in {one_line(terminal.title, 40)} ({duration(time.time() - since)})"
            report.headline = f"Waiting for {one_line(wait.needle, 80)} {where}"
            report.next = f"onward term skip {terminal.uuid[:8]}"
        return report

    def _left_behind(self, task: Task, run: Run) -> Iterator[Finding]:
        if living := run_processes(self._registry, run):
            number = count(len(living), "process", "processes")
            yield Finding("left_running", f"{number} left running: `onward stop {task.name}`")
        if titles := [each.title for each in self._terminals_of(task) if not each.exited]:
            yield Finding("terminals", f"Terminals still open: {some(titles)}. `onward term list`")
        if waiting := self._registry.waiting_messages(task):
            number = count(len(waiting), "message")
            yield Finding("undelivered", f"The agent has yet to get {number}; `continue` delivers.")

    def _drift(self, task: Task, run: Run) -> Iterator[Finding]:
        if task.state is TaskState.CLOSED:
            return
        if not Path(task.folder).is_dir():
            yield Finding("folder_missing", f"The folder {task.folder} is gone.")
        elif run.verdict and run.verdict.tree:
            tree = self._tree(task)
            if tree != run.verdict.tree:
                how = "has changed" if tree else "could not be read, and may have changed"
                yield Finding("tree_changed", f"The folder's content {how} since the verdict.")

    def _tree(self, task: Task) -> str | None:
        key = (task.folder, "" if task.has_own_handoff_dir else task.handoff_dir)
        if key not in self._trees:
            self._trees[key] = task_trees(self._registry.home, task).snapshot()
        return self._trees[key]
