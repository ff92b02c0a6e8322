"""Examining a task's folder: its checks, its changes, and the verdict on a receipt."""

from collections.abc import Callable
from pathlib import Path

from onward.agents import fresh_environment
from onward.evidence.artifacts import judge_artifact
from onward.evidence.checks import run_check
from onward.evidence.trees import task_trees
from onward.evidence.verdicts import weigh
from onward.model.receipt import Receipt
from onward.model.task import Task
from onward.model.text import some
from onward.model.verdict import CheckResult, Claim, FileChange, Finding, Verdict
from onward.system.home import Home

# Told of each check twice: as it starts, with None, and with its result.
CheckProgress = Callable[[str, CheckResult | None], None]


class Examiner:
    """It notes `base_tree` and `byproducts` on the task, which the caller saves."""

    def __init__(self, home: Home, task: Task, progress: CheckProgress) -> None:
        self._task = task
        self._env = fresh_environment(home.env)
        self._progress = progress
        self.trees = task_trees(home, task)
        self.tree: str | None = None

    def look(self) -> None:
        self.tree = self.trees.snapshot()

    def begin(self, logs: Path | None) -> tuple[CheckResult, ...]:
        """Note where the work starts from. Given a place for logs, run the checks first."""
        self.look()
        results = self._run_checks(logs)[0] if logs else ()
        self._task.base_tree = self._task.base_tree or self.tree
        return results

    def changes(self) -> tuple[FileChange, ...] | None:
        """The work so far, as of the last look."""
        changes = self.trees.changes(self._task.base_tree, self.tree)
        if changes is None:
            return None
        return tuple(change for change in changes if change.path not in self._task.byproducts)

    def judge(self, receipt: Receipt | None, logs: Path) -> Verdict:
        self.look()
        checks, rewritten = self._run_checks(logs)
        held_still = True
        if rewritten and all(check.passed for check in checks):
            # What passed may not be what is there now. What changes twice is the checks' own.
            checks, rewritten_again = self._run_checks(logs)
            held_still = rewritten_again <= rewritten
            rewritten |= rewritten_again
        changes = self.changes()
        claims = tuple(self._judge_files(receipt, changes or ()))
        findings = []
        if rewritten:
            message = f"Files changed while the checks ran: {some(sorted(rewritten))}."
            findings.append(Finding("changed_during_checks", message))
        if changes == ():
            findings.append(Finding("empty_diff", "The agent changed no files."))
        if self.tree is None:
            message = "The folder is too large or cannot be read, so changes to it go unnoticed."
            findings.append(Finding("tree_unknown", message))
        judgement, reason = weigh(checks, claims, tree_held_still=held_still)
        return Verdict(judgement, reason, self.tree, checks, claims, tuple(findings))

    def _judge_files(self, receipt: Receipt | None, changes: tuple[FileChange, ...]) -> list[Claim]:
        folder, handoff_dir = Path(self._task.folder), Path(self._task.handoff_dir)
        deleted = {self.trees.root / each.path for each in changes if each.change == "deleted"}
        named = dict.fromkeys(receipt.artifacts if receipt else ())
        return [judge_artifact(text, folder, handoff_dir, deleted) for text in named]

    def _run_checks(self, logs: Path) -> tuple[tuple[CheckResult, ...], set[str]]:
        """The results, and the files that were there before and changed meanwhile."""
        options, results = self._task.options, []
        for number, command in enumerate(options.checks, 1):
            self._progress(command, None)
            log = logs / f"check-{number}.log"
            folder = Path(self._task.folder)
            results.append(run_check(command, folder, self._env, options.check_timeout, log))
            self._progress(command, results[-1])
        if not results:
            return (), set()
        before = self.tree
        self.look()
        changes = self.trees.changes(before, self.tree) or []
        made = {change.path for change in changes if change.change == "added"}
        self._task.byproducts = sorted(made.union(self._task.byproducts))
        return tuple(results), {change.path for change in changes} - set(self._task.byproducts)
