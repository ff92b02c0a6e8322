"""Running checks on other trees in the spare checkout, and never twice on the same one."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.crossing.spare import SpareCheckout
from onward.evidence.results import run_check
from onward.model.task import Task
from onward.model.verdict import CheckProgress
from onward.system.files import write_atomically
from onward.system.home import Home
from onward.system.trees import Trees


class SpareRuns:
    def __init__(
        self, home: Home, task: Task, trees: Trees, progress: CheckProgress, logs: Path
    ) -> None:
        self._home, self._task, self._progress, self._logs = home, task, progress, logs
        self._trees = trees
        self._file = home.task_dir(task.id) / "crossed.json"
        self._used: dict[str, CheckRun] = {}
        self._earlier: dict[str, CheckRun] = {}
        with suppress(OSError, msgspec.DecodeError):
            self._earlier = msgspec.json.decode(self._file.read_bytes(), type=dict[str, CheckRun])

    def run(
        self,
        command: str,
        tree: str,
        what: str,
        only: Sequence[str] = (),
        excused: Sequence[str] = (),
        *,
        again: bool = False,
    ) -> CheckRun:
        """Return the check's result on a tree, which `what` describes to whoever is watching.

        `again` asks for a second run, to tell a flaky test from a failing one.
        """
        options = self._task.options
        setting = (options.env, options.setup, options.copy, options.check_timeout)
        given = repr((command, tree, list(only), list(excused), again, setting))
        key = hashlib.sha256(given.encode()).hexdigest()
        if key not in self._used:
            earlier = self._earlier.get(key)
            self._used[key] = earlier or self._run(command, tree, what, only, excused)
        return self._used[key]

    def remember(self) -> None:
        """Keep these results for the next verdict, in place of the earlier ones."""
        if self._used and self._used != self._earlier:
            with suppress(OSError, ValueError):  # the next verdict then runs them again
                write_atomically(self._file, msgspec.json.encode(self._used))

    @cached_property
    def _spare(self) -> SpareCheckout:
        return SpareCheckout(self._home, self._task, self._progress, trees=self._trees)

    def _run(
        self, command: str, tree: str, what: str, only: Sequence[str], excused: Sequence[str]
    ) -> CheckRun:
        log, shown = self._logs / f"crossing-{len(self._used) + 1}.log", f"{command}  # {what}"
        timeout = self._task.options.check_timeout
        with self._spare.at(tree) as spare:
            self._progress(shown, None)
            line, folder, env = spare.command(command), spare.folder, spare.env
            check = run_check(
                line, folder, env, timeout, log, only=only, keep_going=True, excused=excused
            )
        return CheckRun.of(check)  # not shown: failing is the good outcome of some of these runs
