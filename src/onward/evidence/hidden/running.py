"""Running a task's hidden checks, and adding their results to a verdict."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from onward.evidence.hidden import records
from onward.evidence.hidden.folder_copy import copy_of
from onward.evidence.trees import task_trees
from onward.evidence.verdicts import weigh
from onward.model.task import Task
from onward.model.verdict import CheckProgress, CheckResult, Judgement, Verdict
from onward.system.commands import run_command
from onward.system.home import Home
from onward.worktrees.environment import task_environment


def run_hidden_checks(
    home: Home,
    task: Task,
    progress: CheckProgress,
    prepare: Callable[[Path], None] = lambda _: None,
) -> tuple[CheckResult, ...]:
    """Run the hidden checks in a copy of the task's folder, and return their stand-ins.

    `prepare` may change the copy first.
    """
    if not task.options.hidden_checks:
        return ()
    root = task_trees(home, task).root
    with copy_of(home, root) as copy:
        prepare(copy)
        moved = _moved(task, root, copy)
        return tuple(_run(home, moved, each, progress) for each in task.options.hidden_checks)


def with_hidden_results(verdict: Verdict, hidden: Sequence[CheckResult]) -> Verdict:
    """Return the verdict with the hidden checks weighed in.

    Where there are other checks, a hidden one that passes lifts no doubt about those.
    """
    if not hidden:
        return verdict
    judgement, reason = verdict.judgement, verdict.reason
    failed = [check for check in hidden if not check.passed]
    if failed and verdict.failed_checks and judgement is Judgement.CONTRADICTED:
        reason = f"{reason}; {weigh(failed, (), ())[1]}"
    elif failed or not verdict.checks:
        judgement, reason = weigh(hidden, verdict.claims, ())
    elif judgement is Judgement.VERIFIED and not verdict.failed_checks:
        reason = weigh((*verdict.checks, *hidden), (), ())[1]
    return replace(verdict, judgement=judgement, reason=reason, checks=(*verdict.checks, *hidden))


def _moved(task: Task, root: Path, copy: Path) -> Task:
    """Return a draft of the task whose folder is the copy, so that its variables lead there."""
    folder = copy / Path(task.folder).resolve().relative_to(root.resolve())
    worktree = task.own_worktree and replace(task.own_worktree, path=str(copy))
    return replace(task, folder=str(folder), worktree=worktree)


def _run(home: Home, task: Task, command: str, progress: CheckProgress) -> CheckResult:
    log, env = records.new_log(home, task), task_environment(home.env, task)
    label = records.label_of(home, task, command)
    progress(label, None)
    timeout = task.options.check_timeout
    result = run_command(command, Path(task.folder), env, timeout, log, shown_as=label)
    stand_in = records.put_away(home, task, label, result)
    progress(label, stand_in)
    return stand_in
