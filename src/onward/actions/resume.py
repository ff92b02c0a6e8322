"""`continue`: answer, steer or resume a task."""

import copy

from onward.actions.choices import Choices, apply_choices, vet_prompt
from onward.actions.starting import admission, require_same_folder, start_run, usable_folder
from onward.model.errors import OnwardError
from onward.model.report import Report
from onward.model.run import Run, State
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.runs.reports import build_report
from onward.store.registry import Registry
from onward.system.home import Home

_QUEUED = Finding("queued", "The run is live. Your message is queued for its next step.")


def continue_task(home: Home, name: str, prompt: str | None, choices: Choices) -> Report:
    """Start a run and return at once. A live run is joined instead: never a second agent."""
    if prompt is not None:
        vet_prompt(prompt)
    with Registry(home) as registry, admission(registry):
        with registry.transaction():  # against the supervisor's, in which it ends the run
            task = registry.task(name)
            run = registry.run(task.run)
            if choices.folder:
                require_same_folder(task, usable_folder(choices.folder))
            if run.state.is_live:
                return _join(registry, task, run, prompt, choices)
        if run.denials and (choices.allow or choices.permissions):
            prompt = prompt or "Your permissions have changed. Try again what was denied."
        if prompt is None:
            _refuse_to_leave_a_question(task, run)
        apply_choices(task, choices)
        return build_report(task, start_run(registry, task, prompt, baseline=choices.baseline))


def _join(registry: Registry, task: Task, run: Run, prompt: str | None, choices: Choices) -> Report:
    wanted = copy.deepcopy(task)
    apply_choices(wanted, choices)
    if wanted != task:
        raise OnwardError(
            "task_busy",
            f"The task {task.name} is running, and a live run cannot take other flags.",
            f"Leave them out to queue a message, or `onward stop {task.name}` first.",
        )
    if prompt is None:
        return build_report(task, run)
    registry.add_message(task, prompt)
    return build_report(task, run, [_QUEUED])


def _refuse_to_leave_a_question(task: Task, run: Run) -> None:
    """Sent on without an answer, the agent would guess."""
    if question := run.state is State.NEEDS_INPUT and build_report(task, run).question:
        raise OnwardError(
            "answer_needed",
            f"The agent is waiting for an answer: {question}",
            f'Give it with `onward continue {task.name} "YOUR ANSWER"`.',
        )
