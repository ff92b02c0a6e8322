"""A task's folder over time: what the agent changed in it, and what the checks did."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onward.evidence.trees import task_trees
from onward.model.task import Task
from onward.model.verdict import CheckProgress, CheckResult, FileChange
from onward.system.commands import run_command
from onward.system.home import Home
from onward.worktrees.environment import task_environment

Results = tuple[CheckResult, ...]
# What checks write anew on every run, and nothing reads as code.
_REPORT = re.compile(
    r"(report|result|coverage|junit|htmlcov|output).*\.(xml|json|html|txt)$"
    r"|\.(log|lcov|out|tap)$"
)


class Workspace:
    """It notes `base_tree` and `byproducts` on the task, which the caller saves."""

    def __init__(self, home: Home, task: Task, progress: CheckProgress) -> None:
        self._task = task
        self._env = task_environment(home.env, task)
        self._progress = progress
        self.trees = task_trees(home, task)
        self.tree: str | None = None

    def look(self) -> None:
        """Take in the agent's work. A file of the checks' that it has changed is its work now."""
        kept = [path for path in self._task.byproducts if not _REPORT.search(path)]
        edited = {change.path for change in self._advance(wanted=bool(kept))}.intersection(kept)
        self._task.byproducts = [path for path in self._task.byproducts if path not in edited]

    def begin(self, logs: Path | None) -> Results:
        """Note where the work starts from. Given a place for logs, run the checks first."""
        self.look()
        results = self._check(logs)[0] if logs else ()
        self._task.base_tree = self._task.base_tree or self.tree
        self._task.first_tree = self._task.first_tree or self._task.base_tree
        return results

    @contextmanager
    def making_byproducts(self, since: str | None = None) -> Iterator[None]:
        """For a set-up: the files that it adds are no work of the agent's."""
        self.tree = since or self.trees.snapshot()
        try:
            yield
        finally:
            made = (each.path for each in self._advance(wanted=True) if each.change == "added")
            self._task.byproducts = sorted({*self._task.byproducts, *made})

    def changes(self) -> tuple[FileChange, ...] | None:
        """The work so far, as of the last look."""
        changes = self.trees.changes(self._task.base_tree, self.tree)
        if changes is None:
            return None
        return tuple(change for change in changes if change.path not in self._task.byproducts)

    def check_until_settled(self, logs: Path) -> tuple[Results, list[str], list[str]]:
        """The results, the work's files that changed meanwhile, and those that changed twice.

        Checks that changed anything new run again, as what passed is not what is there now.
        """
        results, first = self._check(logs)
        second: set[str] = set()
        if first and all(check.passed for check in results):
            results, second = self._check(logs)
        changed = (first | second).difference(self._task.byproducts)
        return results, sorted(changed), sorted(second & changed)

    def _check(self, logs: Path) -> tuple[Results, set[str]]:
        """The results, and the files that changed meanwhile, less the checks' known output."""
        options, folder, results = self._task.options, Path(self._task.folder), []
        for number, command in enumerate(options.checks, 1):
            self._progress(command, None)
            log = logs / f"check-{number}.log"
            results.append(run_command(command, folder, self._env, options.check_timeout, log))
            self._progress(command, results[-1])
        changes = self._advance(wanted=True) if results else []
        known, changed = set(self._task.byproducts), {change.path for change in changes}
        reports = set(filter(_REPORT.search, changed))
        made = {change.path for change in changes if change.change == "added"}
        self._task.byproducts = sorted(known | reports | made)
        return tuple(results), changed - known - reports

    def _advance(self, *, wanted: bool) -> list[FileChange]:
        before, self.tree = self.tree, self.trees.snapshot()
        return (wanted and self.trees.changes(before, self.tree)) or []
