"""Checking a revert in a scratch worktree, and telling what it breaks from what failed anyway."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.checks import require_started
from onward.evidence.failures import failures_in
from onward.evidence.hidden.records import in_full
from onward.evidence.workspace import Results, Workspace
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.model.run import Tell
from onward.model.task import Task, TrackedFiles
from onward.model.text import one_line, some
from onward.model.verdict import CheckResult, Finding, announcing
from onward.model.worktree import Stage, Worktree
from onward.store.events import new_log_folder
from onward.system.git import ask, tree_of
from onward.system.home import Home
from onward.tasks.holds import accepted_holds
from onward.worktrees import creating, removing
from onward.worktrees.copying import copy_files, files_to_copy
from onward.worktrees.hooks import Hook, run_hook
from onward.worktrees.setup import set_up
from onward.worktrees.wrong_code import wrong_code_holds


@contextmanager
def scratch_worktree(home: Home, task: Task, commit: str) -> Iterator[Worktree]:
    """Check a commit out in Onward's own folder, on no branch. The caller has the task's lock."""
    assert task.worktree
    main = Path(task.worktree.main)
    root = home.task_dir(task.id).resolve() / "undo" / main.name
    scratch = replace(task.worktree, path=str(root), start=commit, stage=Stage.NEW, copied={})

    def remove() -> None:
        creating.clear_if_headless(main, root)
        ask(main, "worktree", "unlock", str(root))  # a killed `git worktree add` leaves it locked
        removing.delete_worktree(scratch, task.id)

    remove()
    try:
        creating.check_out_at(main, root, commit, "--detach")
        yield scratch
    finally:
        remove()


class RevertChecker:
    """Runs a task's set-up and checks on commits of its base. Notes are added to `findings`."""

    def __init__(
        self, home: Home, task: Task, removal: Hook | None, findings: list[Finding], tell: Tell
    ) -> None:
        assert task.worktree
        self._home, self._task, self._removal = home, task, removal
        self._main, self._base = Path(task.worktree.main), task.worktree.base
        self._findings, self._tell = findings, tell

    def check(self, revert: str, before_landing: str, tip: str) -> Results:
        """Return the checks' results on the revert. Refuse it if it makes anything fail anew.

        A failure is not new if the base had it before the landing, or has it without the revert.
        """
        if not self._task.options.has_checks:
            self._note(Finding("not_checked", "The task has no checks, so none ran on the revert."))
            return ()
        results = self._run(revert, "Running the checks on the reverted files")
        new = {check.command: self._failures(check) for check in results}
        if any(new.values()):
            is_as_before = tree_of(self._main, revert) == tree_of(self._main, before_landing)
            step = f"Comparing with {self._base} before the landing"
            for check in results if is_as_before else self._run(before_landing, step):
                new[check.command] -= self._failures(check)
        if any(new.values()) or any(check.could_not_start for check in results):
            as_it_is = self._run(tip, f"Comparing with {self._base} as it is")
            require_started(as_it_is, "Nothing was changed.")
            for check in as_it_is:
                new[check.command] -= self._failures(check)
        for check in results:
            if broken := sorted(new[check.command]):
                raise self._breaks(check, broken)
        if failed := [f"`{one_line(each.command)}`" for each in results if not each.passed]:
            message = (
                f"This fails after the revert, but the revert is not the cause: "
                f"{some(failed)}. A check that stops at its first failure can hide others."
            )
            self._note(Finding("failed_before", message))
        return results

    def _failures(self, check: CheckResult) -> set[str]:
        return failures_in(in_full(self._home, check))

    def _breaks(self, check: CheckResult, broken: list[str]) -> OnwardError:
        """Return the refusal of a revert that breaks a check. It says little of a hidden one."""
        if check.is_hidden:
            what, details = f"{check.command}.", check.output
            remedy = Remedy.retry("Use other hidden checks", hidden_checks=Placeholder("COMMAND"))
        else:
            what = f"`{one_line(check.command)}`: {one_line(some(broken), 600)}"
            details = f"The log is {check.log}."
            remedy = Remedy.retry("Use other checks", checks=Placeholder("COMMAND"))
        return OnwardError(
            ErrorKind.UNDO_BREAKS,
            f"The revert breaks {what}",
            f"{self._base} was not changed. Later work seems to depend on this task: undo that "
            f"first. {details}",
            remedy,
        )

    def _run(self, commit: str, step: str) -> Results:
        home, logs = self._home, new_log_folder(self._home, "undo")
        self._tell("step", step)
        with scratch_worktree(home, self._task, commit) as scratch:
            Path(scratch.folder).mkdir(parents=True, exist_ok=True)
            task = replace(
                self._task, folder=scratch.folder, worktree=scratch, tracked=TrackedFiles()
            )
            try:
                self._set_up(task, scratch, logs)
                return Workspace(home, task, announcing(self._tell)).begin(logs)
            finally:
                if self._removal:
                    self._note(run_hook(self._removal, task, home.env, logs))

    def _set_up(self, task: Task, scratch: Worktree, logs: Path) -> None:
        env, (wanted, findings) = self._home.env, files_to_copy(task, scratch)
        findings += copy_files(scratch, wanted)
        try:
            findings += set_up(task, scratch, env, logs, announcing(self._tell))
        except OnwardError as error:  # its remedy would start the agent
            advice = f"{self._base} was not changed. {error.problem.advice}"
            raise OnwardError(ErrorKind.SETUP_FAILED, str(error), advice, Remedy.retry()) from error
        for finding in findings:
            self._note(finding)
        accepted = accepted_holds(task.history)
        for hold in wrong_code_holds(task, scratch, env):
            if hold.key not in accepted:
                raise OnwardError(
                    ErrorKind.HELD,
                    f"Held ({hold.kind}): {hold.message}",
                    f"{self._base} was not changed.",
                    Remedy.retry("Use other checks", checks=Placeholder("COMMAND")),
                )

    def _note(self, finding: Finding | None) -> None:
        if finding and finding not in self._findings:
            self._findings.append(finding)
