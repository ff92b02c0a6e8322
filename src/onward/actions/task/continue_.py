"""`continue`: answer, steer or resume a task."""

from msgspec.structs import replace

from onward.actions.task._caller import calling_run
from onward.actions.task._chosen_options import Choices, apply_choices, vet_prompt
from onward.actions.task._folders import follow_move
from onward.actions.task._leases import require_available
from onward.actions.task._session_choices import require_person_to_switch_account
from onward.actions.task._start_run import resume_task
from onward.actions.task._task_lock import taking_over
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import Run, TaskState
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import State
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.runs.relays import pick_up, picked_up
from onward.runs.reports import build_report
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.next_run import default_role
from onward.tasks.observing import standing_of
from onward.tasks.transitions.messages import add_message

_QUEUED = Finding("queued", "The run is live. Your message is queued for its next step.")
_AFTER_REVIEW = Finding("queued", "A review is under way. Your message is delivered after it.")
_AFTER_REMOTE_RUN = Finding(
    "queued", "The run is live on the fleet. Your message is delivered when its agent has finished."
)


def continue_task(home: Home, name: str, prompt: str | None, choices: Choices) -> Report:
    """Start a run and return at once. A live run is joined instead: never a second agent."""
    if prompt is not None:
        vet_prompt(prompt)
    with Registry(home) as registry, registry.admission():
        require_person_to_switch_account(registry, choices)
        picked_up(registry, name, choices.folder)
        with registry.transaction():  # excludes the supervisor's transaction that ends the run
            task = registry.task(name, choices.folder)
            require_available(registry, task, choices.owner)
            if run := registry.live_run(task):
                return _join(registry, task, run, prompt, choices)
        with taking_over(registry, name) as locked:
            work = standing_of(registry, locked.task).work
            if work and work.facts.denials and (choices.allow or choices.permissions):
                prompt = prompt or "Your permissions have changed. Try again what was denied."
            return resume_task(registry, locked, prompt, choices)


def continue_limited(home: Home, choices: Choices) -> list[Report]:
    """Continue every task that a usage limit stopped. One that cannot go on stops no other."""
    with Registry(home) as registry:
        reports = []
        for task in pick_up(registry, registry.tasks(TaskState.ACTIVE)):
            now = standing_of(registry, task)
            # A run that is waiting for the limit to reset may have been lost meanwhile.
            if (
                now.run
                and now.run.facts.limited
                and now.run.state in (State.UNFINISHED, State.LOST)
            ):
                own = replace(choices, folder=None, role=choices.role or now.run.spec.role)
                try:
                    reports.append(continue_task(home, task.id, None, own))
                except OnwardError as error:
                    refusal = Finding("not_continued", error.problem.message)
                    reports.append(build_report(registry, task, now, [refusal]))
        return reports


def _join(registry: Registry, task: Task, run: Run, prompt: str | None, choices: Choices) -> Report:
    """Queue the prompt for the live run. During a review, it is for whoever does the work."""
    role = run.spec.role
    if run.spec.is_review:
        role = choices.role or default_role(task, standing_of(registry, task), has_message=True)
    wanted = apply_choices(follow_move(task, choices), choices, role)
    is_changed = wanted != apply_choices(task, Choices(), role) or choices.role not in (None, role)
    needs_new_run = choices.refresh_settings or choices.fresh or choices.allow_account_switch
    if is_changed or needs_new_run or (choices.worktree and not task.own_worktree):
        raise OnwardError(
            ErrorKind.TASK_BUSY,
            f"The task {task.name} is running, and its options cannot change during a run.",
            "You can queue a message for it, if you give no other options.",
            Remedy.onward("Stop the run first", "stop", task.handle),
        )
    noticed = []
    if prompt is not None:
        is_own = (caller := calling_run(registry)) is not None and caller.id == run.id
        task = add_message(registry, task, role, prompt, by_own_agent=is_own)
        noticed = [_QUEUED if role is run.spec.role else _AFTER_REVIEW]
        noticed = [_AFTER_REMOTE_RUN] if run.start.remote else noticed
    return build_report(registry, task, standing_of(registry, task), noticed)
