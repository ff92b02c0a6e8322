"""Starting a task that is sure to be a new one, where `run` would resume one of the same name."""

from pathlib import Path

from onward.actions.task._chosen_options import Choices, vet_prompt
from onward.actions.task._folders import usable_folder
from onward.actions.task._leases import require_available
from onward.actions.task._new_task import new_task
from onward.actions.task.close import close_and_remove, close_task
from onward.actions.task.run import run_task
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import State, Tell
from onward.model.task import Task
from onward.model.worktree import Worktree
from onward.runs.agent_launch import usable_executable
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.observing import standing_of
from onward.worktrees.checkouts import branch_tip, uncommitted


def start_new_task(
    home: Home, prompt: str, name: str | None, choices: Choices, tell: Tell
) -> Report:
    """Start a new task. One of that name that failed before its agent began is closed first.

    Any other open task of that name is refused.
    """
    vet_prompt(prompt)
    folder = usable_folder(choices.folder or Path.cwd())
    with Registry(home) as registry:
        if namesake := registry.task_using(name or "", folder):
            if name == namesake.id or not _failed_to_start(registry, namesake):
                raise _name_taken(namesake)
            require_available(registry, namesake, choices.owner)
            # What the new task would be refused for is raised now, while the old one is open.
            draft = new_task(registry, namesake.name, folder, choices)
            if not choices.remote:
                usable_executable(home, draft, choices.agent or draft.options.agent)
    if namesake and namesake.own_worktree and _is_untouched(namesake.own_worktree):
        close_and_remove(home, namesake.id, tell)
    elif namesake:
        close_task(home, namesake.id)
    return run_task(home, prompt, name, choices)


def _failed_to_start(registry: Registry, task: Task) -> bool:
    has_work = task.sessions or task.issue or task.lineage or task.sent
    return not has_work and standing_of(registry, task).state is State.FAILED


def _is_untouched(worktree: Worktree) -> bool:
    path = Path(worktree.path)
    has_commits = branch_tip(Path(worktree.main), worktree.branch) != worktree.start
    return not has_commits and not (path.exists() and uncommitted(path))


def _name_taken(namesake: Task) -> OnwardError:
    return OnwardError(
        ErrorKind.TASK_CONFLICT,
        f"There is a task named {namesake.name} already.",
        "Choose another name.",
        Remedy.onward("Continue that task", "continue", namesake.handle),
    )
