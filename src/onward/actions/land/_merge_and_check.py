"""The part of a landing that stays in the worktree: committing, merging and checking."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._ticks import Ticks
from onward.actions.task._changed_settings import advice, refresh_remedies
from onward.actions.task._rewritten_tests import with_rewrites_settled
from onward.actions.task.check import examiner_of_work, receipt_of_work
from onward.evidence.checks import init_remedies, require_started
from onward.evidence.holds.inspection import inspect
from onward.evidence.ignored_inputs.landing import meant_to_land
from onward.evidence.trees import task_trees
from onward.evidence.workspace import Workspace
from onward.model.entries import Occasion, VerdictGiven
from onward.model.errors import ErrorKind, OnwardError
from onward.model.holds import HoldKind
from onward.model.receipt import Receipt
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import encodable, some
from onward.model.verdict import Finding, Judgement, Verdict, announcing
from onward.model.worktree import LandingWay
from onward.runs.commit_text import commit_message
from onward.runs.worktree_setup import hold_wrong_code
from onward.store.events import new_log_folder
from onward.store.registry import Registry
from onward.system.git import answer, is_ancestor, paths, tree_of
from onward.tasks.observing import standing_of
from onward.tasks.transitions.holds import record_inspection
from onward.tasks.transitions.landings import note_merge
from onward.tasks.transitions.lifecycle import update_worktree
from onward.tasks.transitions.runs import record_verdict
from onward.worktrees import merging
from onward.worktrees.committing import (
    commit_work,
    has_nothing_left,
    require_no_copy_committed,
    uncommittable,
)
from onward.worktrees.journal import Journal
from onward.worktrees.local_files import stands_in_for_its_namesake
from onward.worktrees.removing import save_files
from onward.worktrees.setup import run_setup

_TESTED_EARLIER = "there is no check, and the files have changed since the agent's test run"
_DEPENDENCIES = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.(txt|in)|package\.json|go\.(mod|sum)"
    r"|Cargo\.toml|Gemfile|composer\.json|[^/]*[.-]lock(\.json|\.yaml|b)?)$"
)


class HeldError(Exception):
    """The inspection has found a hold that nobody has accepted."""


class WorktreeMerge:
    """Commits, merges and checks in the worktree. `task` is always the task as last stored."""

    def __init__(
        self, registry: Registry, task: Task, way: LandingWay, findings: list[Finding], tell: Tell
    ) -> None:
        """Prepare to land a task. Whatever a person should know of it is added to `findings`."""
        assert task.worktree
        self.task, self._way = task, way
        self.message = commit_message(task, way.message, leaves=way.push)
        self._inspected_tree: str | None = None
        self._left_out: list[str] = []
        self._registry, self._worktree = registry, task.worktree
        self._findings, self._tell = findings, tell
        self._root, self._logs = Path(task.worktree.path), new_log_folder(registry.home, "land")
        self._show = announcing(tell)
        self._now = standing_of(registry, task)
        self._ticks = Ticks.of(registry, task)
        self._trees = task_trees(registry.home, task)
        self._unmerged_tree = self._trees.snapshot()
        self._merged: list[str] = []  # the names of the branches that have brought commits

    def has_false_claim(self) -> bool:
        """Return whether the work is still rejected for a claim, although none of its checks
        failed.

        This is asked before any merge. A merge makes no claim true, and a run that resolved a
        conflict would replace the receipt that has the claim.
        """
        verdict = self._now.verdict
        if not (verdict and verdict.has_false_claim) or verdict.failed_checks or self._now.conflict:
            return False
        self._tell("step", "Verifying the agent's claims again")
        return self._judge(receipt_of_work(self._now)).judgement.rejects

    def merge(self, base: str) -> list[str]:
        """Commit the work and merge the ref `base` into it. Return the files in conflict."""
        worktree = self._worktree
        if conflicts := self._without_ticks(self.open_conflicts()):
            return conflicts
        self.inspect_and_commit()
        is_empty = tree_of(self._root, "HEAD") == tree_of(self._root, worktree.start)
        whole = self.task.lands_plan
        brings_work = whole is not None and base == f"refs/heads/{whole.branch}"
        if (is_empty or has_nothing_left(worktree)) and not (brings_work or self._is_merged_plan()):
            self._require_all_committed()
            message = f"Nothing is left to land: {self.task.name} adds nothing to {worktree.base}."
            message = f"The task {self.task.name} has changed nothing." if is_empty else message
            remedy = Remedy.onward("Close the task", "task close", self.task.handle, remove=True)
            if self.task.plan:  # closing it would leave the tasks after it waiting
                remedy = Remedy.onward("See how to skip it", "plan status", self.task.plan.id)
            raise OnwardError(ErrorKind.NOTHING_TO_LAND, message, "", remedy)
        into = "the plan's work" if self.task.lands_plan else worktree.branch
        name = base.split("/", 2)[2]
        self._tell("step", f"Merging {name} into {into}")
        self._set_aside_byproducts(base)
        tip = answer(self._root, "rev-parse", "HEAD")
        conflicts = self._without_ticks(merging.merge_into_branch(worktree, base))
        if tip != answer(self._root, "rev-parse", "HEAD"):
            is_base = name.partition("/")[2] == worktree.base and base.startswith("refs/remotes/")
            self._merged.append(worktree.base if is_base else name)
        self.task = note_merge(self._registry, self.task, self._trees.of_commit(base))
        return conflicts

    def _is_merged_plan(self) -> bool:
        """Return whether the base has the whole plan already, so that landing only records it."""
        whole, base = self.task.lands_plan, f"refs/heads/{self._worktree.base}"
        if not (whole and whole.is_complete) or self._way.push or self.task.history.undone:
            return False
        return is_ancestor(self._root, whole.tip, base)

    def _without_ticks(self, conflicts: list[str]) -> list[str]:
        return self._ticks.without_conflict(conflicts) if self._ticks else conflicts

    def tick(self) -> None:
        """Tick the task's boxes in its plan, if it has one. This comes after the last merge."""
        if self._ticks:
            self._ticks.tick()

    def inspect_and_commit(self) -> None:
        """Commit the work to its branch, or raise HeldError."""
        require_no_copy_committed(self._worktree)
        if self._ticks:
            self._note(self._ticks.discard_edits(self._logs / "set-aside"))
        if self._inspected_tree is None:  # first, so that Onward itself never commits a secret
            self._inspect()
        self._commit()

    def open_conflicts(self) -> list[str]:
        """Return the files of an earlier merge, if it still needs resolving."""
        known = self._now.conflict.files if self._now.conflict else ()
        return merging.open_conflicts(self._worktree, known, resolved=self._now.is_resolved)

    def check(self) -> Verdict | None:
        """Judge the branch's tip. Return the verdict, or None if it speaks against the work."""
        self._require_all_committed()
        self._remove_links_that_cannot_land()
        self._renew_setup()
        for _ in range(2):  # once more if a hook mends files during the commit
            verdict = self._verdict_on_the_merge()
            if verdict.judgement.rejects:
                return None
            checked = self._trees.snapshot()
            self._commit()  # what a formatter among the checks has changed
            if (committed := self._trees.snapshot()) == checked:
                break
        if self._now.holds:
            raise HeldError
        options = self.task.options
        if verdict.tree != committed:
            raise self._unverified("its files changed after the checks")
        if verdict.judgement is not Judgement.VERIFIED and (
            options.has_checks or options.require_verified
        ):
            raise self._unverified(verdict.reason)
        return verdict

    def _commit(self) -> None:
        """Commit the work, and inspect it again if a hook or a check has changed it since."""
        before = tree_of(self._root, "HEAD")
        with Journal.at(self._root, self._worktree.branch).writing():
            found = commit_work(self.task, self._worktree, self.message)
        self._left_out = sorted({*self._left_out, *found})
        if left_out := self._left_out:
            message = (
                "Not committed, as the set-up or the checks made them, or they are links to "
                f"this machine: {some(left_out, 20)}"
            )
            self._findings[:] = [each for each in self._findings if each.kind != "left_out"]
            self._note(Finding("left_out", message))
        if tree_of(self._root, "HEAD") not in (before, self._inspected_tree):
            self._inspect()

    def _inspect(self) -> None:
        """Record the holds on the work, and raise HeldError if any of them stands."""
        found = inspect(self._registry.home, self.task, self._way)
        self.task = record_inspection(self._registry, self.task, found.holds, found.stashes)
        self._inspected_tree = found.tree
        # A verdict's holds may be about older files, so they wait for the landing's own verdict.
        if set(standing_of(self._registry, self.task).holds).intersection(found.holds):
            raise HeldError

    def _set_aside_byproducts(self, base: str) -> None:
        """Move away files of the set-up's that the base has gained since, such as a lock file."""
        added = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", base)
        for name in set(paths(self._root, *added)).intersection(self.task.tracked.byproducts):
            if (self._root / name).is_file():
                save_files(self._root, [name], self._logs / "set-aside")
                (self._root / name).unlink()

    def _remove_links_that_cannot_land(self) -> None:
        """Remove the agent's links to this machine, so that no check passes by following one."""
        for name in self._left_out if self.task.options.has_checks else ():
            link, is_the_agents = self._root / name, name not in self.task.tracked.byproducts
            if is_the_agents and link.is_symlink():
                if not stands_in_for_its_namesake(self._worktree, name):
                    message = f"Removed before the checks: the link {name} to {link.readlink()}"
                    self._findings.append(Finding("link_removed", encodable(message)))
                    link.unlink()

    def _require_all_committed(self) -> None:
        task, trees = self.task, self._trees
        changed = {
            each.path for each in trees.changes(task.tracked.first_tree, trees.snapshot()) or ()
        }
        named = [
            path
            for facts in (run.facts for run in task.history.attempt_runs)
            for path in (*facts.written, *(facts.receipt.artifacts if facts.receipt else ()))
        ]
        written = {os.path.relpath(Path(task.folder, path), self._root) for path in named}
        if left := uncommittable(
            task, self._worktree, changed, meant_to_land(task, trees, written)
        ):
            raise OnwardError(
                ErrorKind.UNCOMMITTABLE,
                f"The checks would see work that the base would not get: {some(left, 20)}",
                f"In {self._root}, commit it or remove it. Then land again.",
            )

    def _renew_setup(self) -> None:
        """Run the set-up again if the merge, or the agent, has changed what is to be installed."""
        worktree, since = self._worktree, self._worktree.set_up_at or self._worktree.start
        changed = paths(self._root, "diff-tree", "-r", "-z", "--name-only", since, "HEAD")
        if self.task.options.setup and any(map(_DEPENDENCIES.search, changed)):
            self._tell("step", "Setting up again, as the dependencies have changed")
            home = self._registry.home
            workspace = Workspace(home, self.task, self._show)
            try:
                with workspace.making_byproducts():
                    run_setup(self.task, worktree, home.env, self._logs, self._show)
                worktree = replace(worktree, set_up_at=answer(self._root, "rev-parse", "HEAD"))
            finally:
                self.task = update_worktree(self._registry, self.task, worktree, workspace.tracked)

    def _verdict_on_the_merge(self) -> Verdict:
        """Return a verdict on the merged tree.

        With no checks, the earlier verdict on the agent's claims is the only evidence, and is
        reused, unless a worker of the fleet gave it.
        """
        earlier, checks = self._now.verdict, self.task.options.has_checks
        work, judged = self._now.work, self._now.judged
        if (
            work
            and work.start.remote
            and judged
            and judged.occasion is Occasion.STEP
            and not checks
        ):
            return self._judge(receipt_of_work(self._now))
        if earlier and not checks and not earlier.checks:
            workspace = Workspace(self._registry.home, self.task, self._show)
            workspace.look()
            # Merging has made no false claim true.
            is_rejected = earlier.judgement.rejects and earlier.tree == self._unmerged_tree
            if earlier.tree == workspace.tree or is_rejected:
                return self._record(replace(earlier, tree=workspace.tree), workspace)
        if checks:
            self._tell("step", "Running the checks on the merged files")
            self._require_own_code()
        return self._judge(
            receipt_of_work(self._now) if earlier and earlier.has_false_claim else None
        )

    def _require_own_code(self) -> None:
        """Raise HeldError if the merge or the set-up has led the checks to another checkout."""
        self.task = hold_wrong_code(self._registry, self.task, lambda _: None)
        holds = standing_of(self._registry, self.task).holds
        if any(hold.kind is HoldKind.WRONG_CODE for hold in holds):
            raise HeldError

    def _judge(self, receipt: Receipt | None) -> Verdict:
        home = self._registry.home
        examiner = examiner_of_work(home, self.task, self._now, self._show)
        logs = new_log_folder(home, "land")
        claimed = receipt_of_work(self._now)
        was_tested = claimed and claimed.command and not receipt
        verdict = examiner.judge(receipt, logs, _TESTED_EARLIER if was_tested else None)
        unchanged = f"The base branch was not changed. {advice(self.task, self._findings)}"
        remedies = (*refresh_remedies(self.task, self._findings), *init_remedies(self.task))
        require_started(verdict.checks, unchanged, *remedies)
        verdict = with_rewrites_settled(self._registry, self.task, verdict, logs, self._show)
        return self._record(verdict, examiner.workspace)

    def _record(self, verdict: Verdict, workspace: Workspace) -> Verdict:
        earlier, work = self._now.verdict, self._now.work
        is_merged = verdict.tree != self._unmerged_tree and self._merged
        was_verified = earlier and earlier.judgement is Judgement.VERIFIED
        judged = VerdictGiven(
            verdict,
            Occasion.LANDING,
            work.id if work else None,
            changes=workspace.measure(),
            merged=" and ".join(dict.fromkeys(self._merged)) if is_merged else None,
            passed_alone=bool(was_verified and earlier and earlier.tree == self._unmerged_tree),
        )
        self.task = record_verdict(self._registry, self.task, judged, workspace.tracked)
        self._now = standing_of(self._registry, self.task)
        return verdict

    def _note(self, finding: Finding | None) -> None:
        known = self._now.work.facts.findings if self._now.work else ()
        if finding and finding not in (*self._findings, *known):
            self._findings.append(finding)

    def _unverified(self, reason: str) -> OnwardError:
        message = f"The task {self.task.name} is unverified, and was not landed: {reason}."
        return OnwardError(
            ErrorKind.UNVERIFIED,
            message,
            "",
            Remedy.retry("Land again")
            if self.task.options.has_checks
            else Remedy.retry("Give it a check", checks=Placeholder("COMMAND")),
        )
