"""`run`: give a task to an agent."""

from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices, vet_prompt
from onward.actions.task._folders import require_same_folder, usable_folder
from onward.actions.task._leases import require_available
from onward.actions.task._new_task import free_name, new_task
from onward.actions.task._reuse_name import make_room_for, name_findings
from onward.actions.task._start_run import resume_task
from onward.actions.task._task_lock import LockedTask, taking_over
from onward.model.report import Report
from onward.model.task import require_valid_name
from onward.redaction.known_values import known_values
from onward.redaction.labels import safe_name, safe_title
from onward.store.registry import Registry
from onward.system import locks
from onward.system.home import Home
from onward.tasks.transitions.messages import withdraw
from onward.worktrees.moved import with_moved_repository


def run_task(home: Home, prompt: str, name: str | None, choices: Choices) -> Report:
    """Start a run and return at once. The name of this folder's open task resumes that task."""
    vet_prompt(prompt)
    folder = usable_folder(choices.folder or Path.cwd())
    known = known_values(folder, home.env)
    with Registry(home) as registry, registry.admission(), ExitStack() as stack:
        if name is None:
            name = free_name(registry, safe_name(prompt, known))
        require_valid_name(name)
        noticed = []
        if task := registry.task_using(name, folder):
            require_same_folder(with_moved_repository(task, folder), folder)
            require_available(registry, task, choices.owner)
            lock, task = stack.enter_context(taking_over(registry, task.id))
            if not task.sessions:  # it never began: this is another try, not a second request
                earlier = task.history.waiting_messages()
                task = withdraw(registry, task, earlier)
                if any(task.description == safe_title(each.text, known) for each in earlier):
                    task = replace(task, description="")
        else:
            task = make_room_for(registry, new_task(registry, name, folder, choices))
            noticed = name_findings(registry, task)
            lock = stack.enter_context(locks.locked(registry.task_lock(task)))
        task = replace(task, description=task.description or safe_title(prompt, known))
        locked = LockedTask(lock, task)
        report = resume_task(registry, locked, prompt, replace(choices, folder=None))
        return replace(report, findings=[*noticed, *report.findings])
