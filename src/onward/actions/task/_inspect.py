"""Reporting on tasks, with what a look at the machine shows: folders, processes and terminals."""

import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from onward.actions.transfer._forced_recalls import recall_findings
from onward.model.history import Run, TaskState
from onward.model.report import Report, WaitReport, moment
from onward.model.task import Task
from onward.model.terminal import Listed
from onward.model.text import count, duration, one_line, some
from onward.model.verdict import Finding
from onward.runs.left_commands import left_commands
from onward.runs.reports import build_report
from onward.runs.run_processes import run_processes
from onward.store.registry import Registry
from onward.system.command_output import is_copier
from onward.tasks.observing import folder_key, read_folder, standing_of
from onward.tasks.standing import Folder, Standing
from onward.terminals.owners import open_terminals, owners_for


def report_on(
    registry: Registry, task: Task, noticed: Iterable[Finding] = (), *, about: Run | None = None
) -> Report:
    """Return the report on one task. `noticed` is what the caller's own action has found."""
    return Inspector(registry).report(task, noticed, about=about)


class Inspector:
    """Builds reports, and reads each folder only once however many tasks share it."""

    def __init__(self, registry: Registry, *, with_landing_job: bool = False) -> None:
        self._registry, self._with_landing_job = registry, with_landing_job
        self._folders: dict[tuple[str, str], Folder] = {}

    def report(
        self,
        task: Task,
        noticed: Iterable[Finding] = (),
        *,
        about: Run | None = None,
        just_judged: bool = False,
    ) -> Report:
        """Return a task's report. With `just_judged`, its folder is not read again."""
        registry, read = self._registry, None if just_judged else self._read_folder
        now = standing_of(registry, task, read, with_landing_job=self._with_landing_job)
        if now.state.is_live:
            return self._with_its_wait(
                task, build_report(registry, task, now, noticed, about=about)
            )
        noticed = [*noticed, *self._left_behind(task, now)]
        return build_report(registry, task, now, noticed, about=about)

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

    def _left_behind(self, task: Task, now: Standing) -> Iterator[Finding]:
        run = self._registry.run(now.run.id) if now.run else None
        left = run_processes(self._registry, run) if run else []
        if living := [process for process in left if not is_copier(process)]:
            number = count(len(living), "process", "processes")
            yield Finding("left_running", f"{number} left running: `onward stop {task.handle}`")
        for command in dict.fromkeys(left_commands(self._registry, task).values()):
            what = f"`{one_line(command, 80)}` outlived the command that started it"
            yield Finding("left_running", f"{what}: `onward stop {task.handle}`")
        if titles := [each.title for each in self._terminals_of(task) if not each.exited]:
            yield Finding("terminals", f"Terminals still open: {some(titles)}. `onward term list`")
        if now.waiting:
            number = count(len(now.waiting), "message")
            remedy = "Use `continue` to deliver, or `withdraw` to take back."
            yield Finding("undelivered", f"{number} did not reach the agent. {remedy}")
        yield from recall_findings(self._registry.home, task)
        if now.task_state is not TaskState.CLOSED and not Path(task.folder).is_dir():
            yield Finding("folder_missing", f"The folder {task.folder} is gone.")

    def _read_folder(self, task: Task) -> Folder:
        key = folder_key(task)
        if key not in self._folders:
            self._folders[key] = read_folder(self._registry.home, task)
        return self._folders[key]
