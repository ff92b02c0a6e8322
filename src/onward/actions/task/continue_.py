"""`continue`: answer, steer or resume a task."""

import copy

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices, apply_choices, vet_prompt
from onward.actions.task._folders import follow_move
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._start_run import require_answer, start_run
from onward.actions.task._task_lock import taking_over
from onward.model.errors import OnwardError
from onward.model.report import Report
from onward.model.run import Run, State
from onward.model.task import Task, TaskState
from onward.model.verdict import Finding
from onward.runs.reports import build_report
from onward.store.registry import Registry
from onward.system.home import Home

_QUEUED = Finding("queued", "The run is live. Your message is queued for its next step.")


def continue_task(home: Home, name: str, prompt: str | None, choices: Choices) -> Report:
    """Start a run and return at once. A live run is joined instead: never a second agent."""
    if prompt is not None:
        vet_prompt(prompt)
    with Registry(home) as registry, registry.admission():
        with registry.transaction():  # against the supervisor's, in which it ends the run
            task, run = registry.task_and_run(name)
            require_available(registry, task, run, owner_or_default(home, choices.owner))
            if run.state.is_live:
                return _join(registry, task, run, prompt, choices)
        with taking_over(registry, name) as held:
            task, run = held.task, held.run
            if run.denials and (choices.allow or choices.permissions):
                prompt = prompt or "Your permissions have changed. Try again what was denied."
            require_answer(task, run, prompt, choices)
            follow_move(task, choices)
            apply_choices(task, choices.with_role_for(task, run))
            return start_run(registry, task, held.lock, prompt, choices)


def continue_limited(home: Home, choices: Choices) -> list[Report]:
    """Every task that a usage limit stopped. One that cannot go on does not hold up the rest."""
    with Registry(home) as registry:
        reports = []
        for task, run in registry.tasks_and_runs(TaskState.ACTIVE):
            if run.limited and run.state in (State.UNFINISHED, State.LOST):  # lost while waiting
                try:
                    reports.append(
                        continue_task(home, task.name, None, replace(choices, folder=None))
                    )
                except OnwardError as error:
                    refusal = Finding("not_continued", error.problem.message)
                    reports.append(build_report(registry, task, run, [refusal]))
        return reports


def _join(registry: Registry, task: Task, run: Run, prompt: str | None, choices: Choices) -> Report:
    wanted = copy.deepcopy(task)
    follow_move(wanted, choices)
    apply_choices(wanted, choices)
    if wanted != task or (choices.worktree and not task.own_worktree):
        raise OnwardError(
            "task_busy",
            f"The task {task.name} is running, and a live run cannot take other flags.",
            f"Leave them out to queue a message, or `onward stop {task.name}` first.",
        )
    if prompt is not None:
        registry.add_message(task, prompt)
    return build_report(registry, task, run, [_QUEUED] if prompt else [])
