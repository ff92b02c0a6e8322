"""A task's folder over time: what the agent changed in it, and what the checks did."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.baseline import baseline_checks
from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.hidden.running import run_hidden_checks
from onward.evidence.holds.stashes import users_stashes
from onward.evidence.ignored_inputs.writes import IgnoredWrites
from onward.evidence.reruns import FailureSorter
from onward.evidence.results import run_check
from onward.evidence.trees import task_trees
from onward.model.entries import BaselineTaken
from onward.model.errors import OnwardError
from onward.model.history import only
from onward.model.task import Task
from onward.model.verdict import Changes, ChangeSize, CheckProgress, CheckResult, FileChange
from onward.system.git_rules import UNWANTED
from onward.system.home import Home
from onward.system.untracked import is_folder_of_work, list_ignored
from onward.worktrees.environment import task_environment
from onward.worktrees.local_files import tool_folders

Results = tuple[CheckResult, ...]
# What checks write anew on every run, and nothing reads as code.
_REPORT = re.compile(
    r"(report|result|coverage|junit|htmlcov|output).*\.(xml|json|html|txt)$"
    r"|\.(log|lcov|out|tap)$"
)


class Workspace:
    """Runs a task's checks, and tells the agent's changes to the folder from theirs.

    It keeps `tracked` up to date, and the caller stores that with the task.
    """

    def __init__(self, home: Home, task: Task, progress: CheckProgress) -> None:
        self._home, self._task = home, task
        self._env = task_environment(home.env, task)
        self._progress = progress
        self.trees = task_trees(home, task)
        self.ignored = IgnoredWrites(home, task, self.trees)
        self.tracked = task.tracked
        self.tree: str | None = None
        self._baseline: dict[str, CheckResult] = {}  # once `begin` has taken one
        self._taken: list[BaselineTaken] = []  # by `begin`, and so not in the task's history

    def look(self) -> None:
        """Read the folder. A byproduct of the checks that the agent has edited becomes its work."""
        kept = [path for path in self.tracked.byproducts if not _REPORT.search(path)]
        edited = {change.path for change in self._advance(wanted=bool(kept))}.intersection(kept)
        self._set_byproducts(set(self.tracked.byproducts) - edited)

    def begin(self, logs: Path | None) -> Results:
        """Note where the work starts from. Given a place for logs, run the checks first."""
        self.look()
        results: Results = ()
        if logs:
            results = self._check(logs, is_baseline=True)[0]
            results += run_hidden_checks(self._home, self._task, self._progress)
        self._taken.append(BaselineTaken("", self.tree, results))
        if not self.tracked.base_tree or self.tracked.base_tree == self.tree:
            taken = {check.command: check for check in results}
            self._baseline = baseline_checks(self._task.history) | taken
        self.ignored.begin(afresh=not self.tracked.first_tree)
        base_tree = self.tracked.base_tree or self.tree
        first_tree = self.tracked.first_tree or base_tree
        self.tracked = replace(
            self.tracked,
            base_tree=base_tree,
            first_tree=first_tree,
            stashes=users_stashes(self._task),
        )
        return results

    @property
    def baseline(self) -> dict[str, CheckResult]:
        """Each check's result before the work, by its command."""
        return self._baseline or baseline_checks(self._task.history)

    def has_merged_base(self) -> bool:
        """Return whether the worktree has gained commits of its base since the task began."""
        if not (worktree := self._task.own_worktree):
            return False
        from onward.worktrees.committing import fork_point

        with suppress(OnwardError, OSError):  # the agent may have wrecked the worktree
            return fork_point(worktree) != worktree.start
        return False

    def hidden_results(self) -> Results:
        """Run the hidden checks on a copy of the folder, and return the placeholders for them."""
        return run_hidden_checks(self._home, self._task, self._progress, baseline=self.baseline)

    @contextmanager
    def making_byproducts(self, since: str | None = None) -> Iterator[None]:
        """Count the files that are added meanwhile as a set-up's, and not as the agent's work."""
        self.tree = since or self.trees.snapshot()
        try:
            with self._noting_generated():
                yield
        finally:
            made = (each.path for each in self._advance(wanted=True) if each.change == "added")
            self._set_byproducts({*self.tracked.byproducts, *made})

    def changes(self) -> tuple[FileChange, ...] | None:
        """Return what the current piece of work had changed at the last look."""
        return self._changes_since(self.tracked.base_tree)

    def measure(self) -> Changes:
        """Return the current piece of work's changes, with the size of all of the task's work."""
        files, start, worktree = self.changes(), self.tracked.first_tree, self._task.own_worktree
        if worktree and (start != self.tracked.base_tree or self._task.history.arrival):
            from onward.worktrees.committing import fork_point

            with suppress(OnwardError, OSError):  # the agent may have wrecked the worktree
                start = self.trees.of_commit(fork_point(worktree))
        whole = files if start == self.tracked.base_tree else self._changes_since(start)
        return Changes(files, None if whole is None else ChangeSize.of(whole))

    def _changes_since(self, tree: str | None) -> tuple[FileChange, ...] | None:
        changes = self.trees.diffstat(tree, self.tree, set(self.tracked.byproducts))
        return None if changes is None else tuple(changes)

    def check_until_settled(self, logs: Path) -> tuple[Results, list[str], list[str]]:
        """Run the checks. Return their results, the files they changed, and those changed twice.

        Checks that changed anything new run again, as what passed is not what is there now.
        """
        results, first = self._check(logs)
        second: set[str] = set()
        if first and not any(check.counts_against for check in results):
            results, second = self._check(logs)
        changed = (first | second).difference(self.tracked.byproducts)
        return results, sorted(changed), sorted(second & changed)

    def _check(self, logs: Path, *, is_baseline: bool = False) -> tuple[Results, set[str]]:
        """Run the checks once. Return their results, and the work's files that they changed."""
        options, results = self._task.options, []
        with self._noting_generated() if options.checks else nullcontext():
            for number, command in enumerate(options.checks, 1):
                log = logs / f"check-{number}.log"
                # A baseline that stopped at its first failure would make the others look new.
                result = self._run(command, log, keep_going=is_baseline)
                results.append(result if is_baseline else self._sorted(result))
        changes = self._advance(wanted=True) if results else []
        known, changed = set(self.tracked.byproducts), {change.path for change in changes}
        reports = set(filter(_REPORT.search, changed))
        made = {change.path for change in changes if change.change == "added"}
        self._set_byproducts(known | reports | made)
        return tuple(results), changed - known - reports

    def _run(
        self, command: str, log: Path, *, keep_going: bool, excused: Collection[str] = ()
    ) -> CheckResult:
        folder, timeout = Path(self._task.folder), self._task.options.check_timeout
        self._progress(command, None)
        result = run_check(
            command, folder, self._env, timeout, log, keep_going=keep_going, excused=excused
        )
        self._progress(command, result)
        return result

    def _sorted(self, check: CheckResult) -> CheckResult:
        """Return the check with its flaky, known and old failures told from the others."""
        task, log = self._task, Path(check.log)

        def run_again(label: str, excused: list[str]) -> CheckResult:
            other = log.with_stem(f"{log.stem}-{label}")
            return self._run(check.command, other, keep_going=True, excused=excused)

        at_start = partial(self._at_start, check.command, log.parent)
        latest = self.baseline.get(check.command)
        return FailureSorter(task, latest, at_start, run_again).sorted(check)

    def _at_start(self, command: str, logs: Path) -> CheckRun | None:
        from onward.evidence.start_baseline import StartBaseline

        task = replace(self._task, tracked=self.tracked)
        start = StartBaseline(self._home, task, self.trees, self._progress, logs)
        taken = [*only(task.history.own_attempt, BaselineTaken), *self._taken]
        return start.of(command, taken, self.baseline.get(command))

    @contextmanager
    def _noting_generated(self) -> Iterator[None]:
        """Note folders such as `node_modules` that appear meanwhile. No tree id includes them."""
        with self.ignored.onward_writing() as listing:
            before = self._tool_folders(listing.entries if listing else None)
            try:
                yield
            finally:
                generated = {*self.tracked.generated, *(self._tool_folders() - before)}
                self.tracked = replace(self.tracked, generated=tuple(sorted(generated)))

    def _tool_folders(self, ignored: list[str] | None = None) -> set[str]:
        with suppress(OnwardError):  # the agent may have wrecked the worktree
            if self._task.own_worktree:
                if ignored is None:
                    ignored = list_ignored(self.trees.root, UNWANTED, may_matter=is_folder_of_work)
                return tool_folders(ignored)
        return set()

    def _set_byproducts(self, paths: set[str]) -> None:
        self.tracked = replace(self.tracked, byproducts=tuple(sorted(paths)))

    def _advance(self, *, wanted: bool) -> list[FileChange]:
        before, self.tree = self.tree, self.trees.snapshot()
        return (wanted and self.trees.changes(before, self.tree)) or []
