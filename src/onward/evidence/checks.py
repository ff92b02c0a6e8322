"""Refusing a check that cannot start. A check is a command that the user gave, never the agent."""

from collections.abc import Iterable
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.text import one_line
from onward.model.verdict import CheckResult
from onward.settings.files import find_project_file


def init_remedies(task: Task) -> list[Remedy]:
    """Return `onward init` as a remedy, if the task's worktree was made without any settings."""
    worktree = task.own_worktree
    if not worktree or find_project_file(Path(worktree.folder_in_main)):
        return []
    does = "Let Onward find and try the set-up and the checks"
    return [Remedy.onward(does, "init", folder=worktree.folder_in_main)]


def require_started(results: Iterable[CheckResult], advice: str, *remedies: Remedy) -> None:
    for check in results:
        if not check.could_not_start:
            continue
        fix = f"Fix the command or PATH. {advice}".rstrip()
        if check.is_hidden:
            message, fix = f"The {check.command} cannot start.", f"{check.output} {fix}"
        else:
            message = f"The check `{check.command}` cannot start: {one_line(check.output, 300)}"
        raise OnwardError(ErrorKind.CHECK_CANNOT_START, message, fix, *remedies)
