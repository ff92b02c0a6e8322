"""Trying a repository's settings in a throwaway worktree, as a task would use them."""

import re
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.actions.setup._init_plan import InitPlan
from onward.actions.setup._throwaway import NAME, throwaway_worktree
from onward.actions.task._new_task import blank_task
from onward.actions.task._start_run import give_port
from onward.evidence.old_failures import unlisted_failures
from onward.evidence.results import run_check
from onward.model.errors import ErrorKind, OnwardError, Problem
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.text import one_line, shorten, some
from onward.model.verdict import CheckResult, Finding
from onward.model.worktree import Worktree
from onward.settings.toolchains.knowledge import knowledge
from onward.store.events import new_log_folder
from onward.store.registry import Registry
from onward.system.git import git, paths
from onward.system.home import Home
from onward.worktrees.copying import copy_files, files_to_copy, vet_patterns
from onward.worktrees.environment import task_environment
from onward.worktrees.hooks import run_hook
from onward.worktrees.ignored import is_rebuilt
from onward.worktrees.setup import set_up
from onward.worktrees.wrong_code import wrong_code_warning


class Proof(NamedTuple):
    proved: bool
    left_out: list[str]  # optional checks that did not pass
    findings: list[Finding]
    problem: Problem | None  # why the settings would not work
    failing: tuple[str, ...] = ()  # the tests that fail, and are not in `known_failures` yet


def prove(home: Home, plan: InitPlan, tell: Tell) -> Proof:
    """Run the set-up and the checks in a worktree that is removed afterwards, whatever happens.

    The user must have agreed to the plan.
    """
    tell("step", f"Trying the settings in a temporary worktree of commit {plan.commit[:7]}")
    with throwaway_worktree(home, plan) as worktree:
        return _Trial(home, plan, _task_in(home, plan, worktree), tell).run()


def _task_in(home: Home, plan: InitPlan, worktree: Worktree) -> Task:
    """Return a task that is never stored, with the settings that a real one would get."""
    with Registry(home) as registry:
        task = give_port(registry, blank_task(registry, NAME, Path(worktree.folder)))
    settings, own = plan.settings, task.options
    # A proposal leaves out a list that is empty, and the user's own setting then applies.
    lists = {"copy": settings.copy, "setup": settings.setup}
    stated = {k: v for k, v in lists.items() if v or (v is not None and not plan.is_proposal)}
    options = replace(own, checks=settings.checks, env=own.env | settings.env, **stated)
    task = replace(task, options=options, worktree=worktree, settings_dir=worktree.subfolder)
    vet_patterns(task)
    return task


class _Trial:
    def __init__(self, home: Home, plan: InitPlan, task: Task, tell: Tell) -> None:
        assert task.worktree
        self._plan, self._task, self._worktree, self._tell = plan, task, task.worktree, tell
        self._env, self._logs = home.env, new_log_folder(home, NAME)
        self._root = Path(task.worktree.path)
        self._findings: list[Finding] = []
        self._left_out: list[str] = []
        self._copied: dict[str, str] = {}

    def run(self) -> Proof:
        try:
            self._set_up()
            results = self._check()
            self._require_own_code()
            self._note_leftovers()
        except OnwardError as error:
            return Proof(False, self._left_out, self._findings, error.problem)
        finally:
            if self._plan.pre_remove:
                run_hook(self._plan.pre_remove, self._task, self._env, self._logs)
        proved = bool(results) and all(map(self._passes, results))
        failing = tuple(self._unlisted([result for result in results if not result.passed]))
        return Proof(proved, self._left_out, self._findings, None, failing)

    def _unlisted(self, results: list[CheckResult]) -> list[str]:
        return unlisted_failures(results, self._plan.settings.known_failures or ())

    def _passes(self, result: CheckResult) -> bool:
        """Return whether the check passes, apart from tests that are listed as known failures."""
        has_failed_tests = bool(result.tests and result.tests.failed and result.tests.is_complete)
        return result.passed or (has_failed_tests and not self._unlisted([result]))

    def _set_up(self) -> None:
        self._copied, findings = files_to_copy(self._task, self._worktree)
        worktree = replace(self._worktree, copied=self._copied)
        self._findings += (*findings, *copy_files(worktree, self._copied))
        before = self._edited()
        try:
            self._findings += set_up(self._task, worktree, self._env, self._logs, self._show)
        except OnwardError as error:  # its remedy names a task
            advice = f"Install or fix what the command needs. The logs are in {self._logs}."
            raise OnwardError(ErrorKind.SETUP_FAILED, str(error), advice) from error
        if edited := sorted(self._edited() - before):
            raise OnwardError(
                ErrorKind.SETUP_FAILED,
                f"The set-up changes {some(edited)}, which would land with every task's work.",
                "Run the set-up in your own checkout, and commit what it changes.",
            )

    def _check(self) -> list[CheckResult]:
        """Run the checks, and return the results of those that stay."""
        task, kept = self._task, []
        env, timeout = task_environment(self._env, task), task.options.check_timeout
        for number, command in enumerate(task.options.checks, 1):
            before, log = self._edited(), self._logs / f"check-{number}.log"
            self._show(command, None)
            result = run_check(command, Path(task.folder), env, timeout, log, keep_going=True)
            self._show(command, result)
            if self._stays(result, sorted(self._edited() - before)):
                kept.append(result)
        checks = tuple(result.command for result in kept)
        self._task = replace(task, options=replace(task.options, checks=checks))
        return kept

    def _stays(self, result: CheckResult, edited: list[str]) -> bool:
        """Return whether the check stays in the settings. Raise if it shows that they are wrong."""
        name = f"`{one_line(result.command)}`"
        if result.command in self._plan.optional and (edited or not result.passed):
            why = f"changes {some(edited)}" if edited else result.outcome
            self._note("check_left_out", f"Left out {name}, which {why}. The log is {result.log}.")
            self._left_out.append(result.command)
            git(self._root, "reset", "--quiet", "--hard")
            return False
        if edited:
            self._note("changed_during_checks", f"{name} changes {some(edited)}.")
        if not self._passes(result):
            _require_tests_ran(result)
            failing = some([one_line(each, 200) for each in self._unlisted([result])], 10)
            self._note(
                "tests_failing",
                f"{name} runs, but tests fail on the untouched code{failing and ': '}{failing}. "
                f"The log is {result.log}.",
            )
        return True

    def _require_own_code(self) -> None:
        if warning := wrong_code_warning(self._task, self._worktree, self._env):
            raise OnwardError(ErrorKind.NOT_PROVED, warning.message, "Fix that, and try again.")

    def _note_leftovers(self) -> None:
        flags = ("-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
        untracked = paths(self._root, "ls-files", *flags)
        if made := [name for name in untracked if not (is_rebuilt(name) or name in self._copied)]:
            message = f"The set-up or the checks make {some(made)}, which git does not ignore."
            self._note("not_ignored", f"{message} Onward never lands those files.")

    def _edited(self) -> set[str]:
        return set(paths(self._root, "diff", "-z", "--name-only", "--no-ext-diff", "HEAD", "--"))

    def _show(self, command: str, result: CheckResult | None) -> None:
        if result is None:
            self._tell("call", one_line(command))
        else:
            self._tell("pass" if result.passed else "fail", f"{one_line(command)} {result.outcome}")

    def _note(self, kind: str, message: str) -> None:
        self._findings.append(Finding(kind, message))


def _require_tests_ran(result: CheckResult) -> None:
    """Refuse a failed check unless it ran tests, as the fault may otherwise be the set-up's."""
    known = knowledge()
    lacks_something = re.search(known.something_is_missing, result.output)
    has_run = re.search(known.tests_ran, result.output, re.MULTILINE)
    if result.exit_code is None or result.could_not_start or lacks_something or not has_run:
        raise OnwardError(
            ErrorKind.CHECK_CANNOT_START if result.could_not_start else ErrorKind.NOT_PROVED,
            f"The check `{one_line(result.command)}` {result.outcome} on the untouched code:\n"
            + shorten(result.output.strip(), 1200),
            "The check may need something that the set-up does not install. The log is "
            f"{result.log}.",
        )
