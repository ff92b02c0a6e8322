"""The part of a landing that stays in the worktree: committing, merging and checking."""

import os
import re
import time
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.checks import require_started
from onward.evidence.examiner import Examiner
from onward.model.errors import NeedsPersonError, OnwardError
from onward.model.run import Run, State, Tell
from onward.model.task import Task
from onward.model.text import some
from onward.model.verdict import Finding, Judgement, Verdict, announcing
from onward.runs.onward_requests import mend_merge
from onward.store.registry import Registry
from onward.system.git import answer, paths, tree_of
from onward.worktrees import merging
from onward.worktrees.committing import commit_work, require_no_copy_committed, uncommittable
from onward.worktrees.editable import wrong_code_warning
from onward.worktrees.removing import save_files
from onward.worktrees.setup import run_setup

_DEPENDENCIES = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.(txt|in)|package\.json|go\.(mod|sum)"
    r"|Cargo\.toml|Gemfile|composer\.json|[^/]*[.-]lock(\.json|\.yaml|b)?)$"
)


class Integration:
    """It saves what it learns on the task and on its latest run, and adds to `findings`."""

    def __init__(
        self,
        registry: Registry,
        task: Task,
        run: Run,
        message: str,
        findings: list[Finding],
        tell: Tell,
    ) -> None:
        assert task.worktree
        self.message = message
        self._registry, self._task, self._run, self._worktree = registry, task, run, task.worktree
        self._findings, self._tell = findings, tell
        self._root, self._logs = Path(task.worktree.path), registry.home.run_dir(run.id) / "land"
        self._show = announcing(tell)
        self._examiner = Examiner(registry.home, task, self._show)
        self._trees = self._examiner.workspace.trees
        self._unmerged_tree = self._trees.snapshot()

    def merge(self, base: str) -> bool:
        """False if there are conflicts, which the task's worktree then lists."""
        worktree = self._worktree
        if merging.has_open_conflicts(worktree):
            return False
        self._commit()
        worktree.conflicts, worktree.resolved = [], False
        require_no_copy_committed(worktree)
        if tree_of(self._root, "HEAD") == tree_of(self._root, worktree.start):
            message = f"The task {self._task.name} has changed nothing."
            hint = f"`onward task close {self._task.name} --remove` puts it away."
            raise OnwardError("nothing_to_land", message, hint)
        self._tell("step", f"Merging {base.split('/', 2)[2]} into {worktree.branch}")
        self._set_aside_byproducts(base)
        worktree.conflicts = merging.merge_into_branch(worktree, base)
        self._task.base_tree = self._trees.of_commit(base)
        self._registry.save_task(self._task)
        return not worktree.conflicts

    def holds(self) -> Verdict | None:
        """The verdict on the branch's tip, or None if that speaks against it."""
        self._require_all_committed()
        self._renew_setup()
        verdict = self._judge()
        self._store(verdict)
        if verdict.judgement.rejects:
            return None
        self._commit()  # what a formatter among the checks has changed
        options = self._task.options
        if verdict.tree != self._trees.snapshot():
            raise self._unverified("its files changed after the checks")
        if verdict.judgement is not Judgement.VERIFIED and (
            options.checks or options.require_verified
        ):
            raise self._unverified(verdict.reason)
        return verdict

    def _commit(self) -> None:
        if left_out := commit_work(self._task, self._worktree, self.message):
            message = f"Not committed (`git add` them if they belong): {some(left_out, 20)}"
            self._note(Finding("left_out", message))

    def _set_aside_byproducts(self, base: str) -> None:
        """Such as a lock file that the set-up made here, and that the base has gained since."""
        added = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", base)
        for name in set(paths(self._root, *added)).intersection(self._task.byproducts):
            if (self._root / name).is_file():
                save_files(self._root, [name], self._logs / "set-aside")
                (self._root / name).unlink()

    def _require_all_committed(self) -> None:
        task, trees = self._task, self._trees
        changed = {each.path for each in trees.changes(task.first_tree, trees.snapshot()) or ()}
        named = [
            path
            for run in self._registry.runs(task)
            for path in (*run.written, *(run.receipt.artifacts if run.receipt else ()))
        ]
        written = {os.path.relpath(Path(task.folder, path), self._root) for path in named}
        if left := uncommittable(task, self._worktree, changed, written):
            raise NeedsPersonError(
                "uncommittable",
                f"The checks would see work that the base would not get: {some(left, 20)}",
                f"In {self._root}, commit it or remove it. Then land again.",
            )

    def _renew_setup(self) -> None:
        """If the merge, or the agent, has changed what is to be installed."""
        worktree, since = self._worktree, self._worktree.set_up_at or self._worktree.start
        changed = paths(self._root, "diff-tree", "-r", "-z", "--name-only", since, "HEAD")
        if self._task.options.setup and any(map(_DEPENDENCIES.search, changed)):
            self._tell("step", "Setting up again, as the dependencies have changed")
            with self._examiner.workspace.making_byproducts():
                run_setup(self._task, worktree, self._registry.home.env, self._logs, self._show)
            worktree.set_up_at = answer(self._root, "rev-parse", "HEAD")

    def _judge(self) -> Verdict:
        """With no checks, what was found of the agent's claims is all that there is to go by."""
        earlier = self._run.verdict
        if earlier and not self._task.options.checks and not earlier.checks:
            tree = self._trees.snapshot()
            if earlier.tree == tree:
                return earlier
            if earlier.judgement.rejects and earlier.tree == self._unmerged_tree:
                return replace(earlier, tree=tree)  # merging has made no false claim true
        if self._task.options.checks:
            self._tell("step", "Checking the merged tree")
            self._note(wrong_code_warning(self._task, self._worktree, self._registry.home.env))
        verdict = self._examiner.judge(None, self._logs)
        require_started(verdict.checks, "The base is as it was.")
        return verdict

    def _store(self, verdict: Verdict) -> None:
        task, run = self._task, self._run
        if verdict is not run.verdict:
            run.changes = self._examiner.workspace.changes()
        run.renew_verdict(verdict, time.time())
        failing = not all(check.passed for check in verdict.checks)
        task.assignment = mend_merge(self._worktree, verdict.checks) if failing else ""
        if run.state not in (State.DONE, State.REJECTED):
            self._note(Finding("not_done", f"The task's last run ended as {run.state}."))
        with self._registry.transaction():
            self._registry.save_run(run, task)
            self._registry.save_task(task)

    def _note(self, finding: Finding | None) -> None:
        if finding and finding not in (*self._findings, *self._run.findings):
            self._findings.append(finding)

    def _unverified(self, reason: str) -> OnwardError:
        message = f"The task {self._task.name} is unverified, and was not landed: {reason}."
        return NeedsPersonError("unverified", message, "Land again, with --check if it has none.")
