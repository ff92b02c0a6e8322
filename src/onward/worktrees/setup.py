"""Setting a worktree up, so that it can test its own code."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.text import one_line, shorten
from onward.model.verdict import CheckProgress, Finding
from onward.model.worktree import Worktree
from onward.system.commands import run_command
from onward.worktrees.environment import task_environment, worktree_variables
from onward.worktrees.hooks import POST_CREATE, Hook, hook_file, run_hook


def set_up(
    task: Task,
    worktree: Worktree,
    env: Mapping[str, str],
    logs: Path,
    progress: CheckProgress,
) -> Iterator[Finding]:
    """Run the worktree's hook, and then its set-up commands. It can be repeated after a failure."""
    if worktree.post_create:
        hook = Hook(hook_file(Path(worktree.main), POST_CREATE), worktree.post_create)
        yield from filter(None, [run_hook(hook, task, env, logs)])
    run_setup(task, worktree, env, logs, progress)


def run_setup(
    task: Task, worktree: Worktree, env: Mapping[str, str], logs: Path, progress: CheckProgress
) -> None:
    folder = Path(worktree.path, task.settings_dir)
    env = task_environment(env, task) | worktree_variables(task)
    for number, command in enumerate(task.options.setup, 1):
        progress(command, None)
        log = logs / f"setup-{number}.log"
        result = run_command(command, folder, env, task.options.setup_timeout, log)
        progress(command, result)
        if not result.passed:
            raise OnwardError(
                ErrorKind.SETUP_FAILED,
                f"The set-up `{one_line(command)}` {result.outcome}:\n"
                + shorten(result.output.strip(), 1200),
                f"Fix the cause or the `setup` setting. The log is {log}.",
                Remedy.onward("Then continue", "continue", task.handle),
            )
