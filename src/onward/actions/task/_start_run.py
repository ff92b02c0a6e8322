"""What `run` and `continue` share: vetting a task, and starting its supervisor."""

import time
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._branch import require_same_branch
from onward.actions.task._caller import calling_run
from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._folders import (
    follow_move,
    usable_folder,
)
from onward.actions.task._leases import owner_or_default
from onward.actions.task._rewritten_tests import require_person_to_loosen
from onward.actions.task._session_choices import set_session_aside, tell_of_later_session
from onward.actions.task._task_lock import LockedTask
from onward.actions.task._work_under_way import take_up
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import Run, TaskState
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report
from onward.model.role import Role
from onward.model.run import Purpose, RunFacts, RunProgress, RunSetup, RunSpec
from onward.model.task import Session, Task, TrackedFiles
from onward.model.text import some
from onward.model.verdict import Finding
from onward.model.worktree import Stage
from onward.runs import handoff_dir
from onward.runs.agent_launch import usable_executable
from onward.runs.launch import launch_supervisor
from onward.runs.new_run import NewRun, run_entry, store_run
from onward.runs.onward_requests import request_for
from onward.runs.reports import build_report
from onward.runs.settings_edits import before_run
from onward.sessions.locating import require_not_live
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import current_branch
from onward.tasks.next_run import RunPlan, default_role, goes_to_fleet, plan_run
from onward.tasks.observing import is_followed, standing_of
from onward.tasks.standing import Observed, Standing, standing
from onward.worktrees.environment import free_port


def require_answer(task: Task, now: Standing, role: Role, prompt: str | None) -> None:
    """Refuse a run while a question is open, unless the run brings its answer.

    Without one, the agent would guess. A run in another role would bury the question.
    """
    question = now.question
    if question and question.needs_answer and (prompt is None or role is not question.role):
        raise OnwardError(
            ErrorKind.ANSWER_NEEDED,
            f"The agent is waiting for an answer: {question.text}",
            "",
            Remedy.onward("Answer it", "continue", task.handle, prompt=Placeholder("YOUR ANSWER")),
        )


def require_no_other_task(registry: Registry, session: Session, task_id: str | None) -> None:
    """Refuse a session that another open task has, as the two would drive it at once."""
    for task in registry.tasks():
        ours = task.id == task_id
        for used in task.current_sessions if task.state is TaskState.ACTIVE else ():
            if used.id == session.id and not (ours and used.role is session.role):
                message = f"That session is the {used.role} session of the task {task.name}."
                raise OnwardError(
                    ErrorKind.SESSION_TAKEN,
                    message,
                    "",
                    Remedy.onward("Continue that task", "continue", task.handle),
                    Remedy.onward("Close that task first", "task close", task.handle),
                )


def resume_task(
    registry: Registry, locked: LockedTask, prompt: str | None, choices: Choices
) -> Report:
    """Start a run in the role that the caller names, or else in the one whose turn it is."""
    task, now = locked.task, standing_of(registry, locked.task)
    role = choices.role or default_role(task, now, has_message=prompt is not None)
    require_answer(task, now, role, prompt)
    task = apply_choices(follow_move(task, choices), choices, role)
    plan = plan_run(task, now, role, choices.agent, choices.model)
    task, noticed = set_session_aside(task, role) if choices.fresh else (task, [])
    return start_run(registry, LockedTask(locked.lock, task), plan, prompt, choices, noticed)


def start_run(
    registry: Registry,
    locked: LockedTask,
    plan: RunPlan,
    prompt: str | None,
    choices: Choices,
    noticed: Iterable[Finding] = (),
) -> Report:
    """Vet a run, store it with the task's draft, and start its supervisor.

    The caller has the admission lock and the task's. Nothing is stored until all is vetted.
    """
    home, task, spec = registry.home, locked.task, plan.spec
    require_person_to_loosen(registry, task, choices)
    if is_remote := goes_to_fleet(task, spec):
        from onward.fleet.sending import require_fleet

        require_fleet(home, task)
        choices = replace(choices, worktree=choices.worktree or not task.own_worktree)
    names_its_base = choices.worktree and (choices.base or task.options.base or task.issue)
    if not (choices.this_branch or names_its_base):
        require_same_branch(task)
    now = standing_of(registry, task)
    executable = "" if is_remote else usable_executable(home, task, spec.agent)
    task, differences = (task, []) if spec.is_review else _with_settings(registry, task, choices)
    require_not_live(task.session_to_resume(spec.role, spec.agent), home.env)
    task, notes = _with_worktree(registry, task, spec, choices)
    folder = usable_folder(Path(task.folder))
    differences = _still_differing(task, choices, differences)
    notes += [*differences, *_vet_shared_folders(registry, task)]
    handoff_dir.prepare(task)
    task = replace(give_port(registry, task), branch=current_branch(folder))
    task = replace(task, tracked=before_run(task, task.tracked))
    task, handoff, found = take_up(registry, task, prompt, choices)
    task, followed = tell_of_later_session(task, spec)
    notes += [*found, *followed]
    run = _new_run(registry, task, now, plan, executable, choices)
    request = "\n\n".join(filter(None, (handoff, run.setup.request)))
    run = run._replace(setup=replace(run.setup, request=request))
    run = run._replace(progress=RunProgress(facts=RunFacts(findings=(*noticed, *notes))))
    if is_remote:
        from onward.fleet.sending import as_remote, send_to_fleet

        run = as_remote(run)
        task = send_to_fleet(registry, task, run, prompt)
        return build_report(registry, task, _as_it_starts(task, run))
    with locks.locked(registry.run_lock(run.id)) as alive:
        task = store_run(registry, task, run, prompt)
        launch_supervisor(home, run.id, [locked.lock, alive])
        report = build_report(registry, task, _as_it_starts(task, run))
    resumes_landing = spec.purpose is Purpose.RESOLVE and prompt and now.question and now.conflict
    if resumes_landing and not is_followed(registry, task):  # or `pr follow` pushes the work
        from onward.actions.job._jobs import start_landing_job

        start_landing_job(registry, task, run.start.owner)
    return report


def _as_it_starts(task: Task, run: NewRun) -> Standing:
    """Return the standing at the run's start, however quick its supervisor has been since."""
    started = Run(run.start, None, run.progress, is_alive=True)
    return standing(task.history, Observed(time.time(), started))


def _new_run(
    registry: Registry, task: Task, now: Standing, plan: RunPlan, executable: str, choices: Choices
) -> NewRun:
    start = run_entry(task, now, plan, owner_or_default(registry.home, choices.owner))
    request = request_for(task, now, plan)
    if plan.spec.is_review:
        from onward.actions.task._review_request import review_request

        request, tree = review_request(registry.home, task)
        start = replace(start, reviewed_tree=tree)
    caller = calling_run(registry)
    above = registry.run_setup(caller.id) if caller else None
    setup = RunSetup(
        executable,
        request,
        wants_baseline=choices.baseline and plan.spec.purpose is not Purpose.RESOLVE,
        call=choices.call,
        depth=choices.depth or (above.depth + 1 if above else 1),
        limits=choices.limits or (above.limits if above else None),
        allow_account_switch=choices.allow_account_switch,
    )
    return NewRun(start, setup, RunProgress())


def _with_settings(registry: Registry, task: Task, choices: Choices) -> tuple[Task, list[Finding]]:
    """Return the task with the settings that it is to run with, and how the project's differ."""
    differences: list[Finding] = []
    if registry.is_stored(task):  # a new one has just read them
        from onward.actions.task._changed_settings import settle_settings

        task, differences = settle_settings(registry, task, choices)
    return settle_checks(registry, task, choices), differences


def _still_differing(task: Task, choices: Choices, differences: list[Finding]) -> list[Finding]:
    """Return the differences that remain. A worktree that awaits its set-up rereads the file."""
    if not (differences and task.own_worktree and task.own_worktree.stage is Stage.NEW):
        return differences
    from onward.actions.task._changed_settings import remaining_differences

    return remaining_differences(task, choices)


def settle_checks(registry: Registry, task: Task, choices: Choices) -> Task:
    """Return the task with a parcel's checks either trusted or replaced by the caller's."""
    require_person_to_loosen(registry, task, choices)
    if not task.offered_checks:
        return task
    from onward.actions.task._project_settings import settle_offered_checks

    return settle_offered_checks(registry, task, choices.checks)


def give_port(registry: Registry, task: Task) -> Task:
    """Return the task with a port of its own. It keeps one that it has, as a server may use it."""
    others = (each for each in registry.tasks() if each.state is not TaskState.CLOSED)
    taken = {other.port for other in others if other.id != task.id}
    return replace(task, port=free_port(taken)) if task.port is None or task.port in taken else task


def has_lost_its_worktree(task: Task) -> bool:
    """Return whether the task had a worktree, and would now work in the user's own checkout."""
    return not task.own_worktree and bool(task.worktree or task.history.has_ever_landed)


def _with_worktree(
    registry: Registry, task: Task, spec: RunSpec, choices: Choices
) -> tuple[Task, list[Finding]]:
    """Return the task with a worktree if it needs one, and any findings from making it.

    A task that has had a worktree gets another, unless the run only looks at landed work.
    """
    only_looks = spec.is_review or choices.in_main_checkout
    needs_another = task.kept_work or (has_lost_its_worktree(task) and not only_looks)
    if choices.worktree or task.own_worktree or needs_another:
        from onward.actions.task._provide_worktree import provide_worktree

        return provide_worktree(registry, task, choices.base)
    if choices.base:
        raise OnwardError(
            ErrorKind.BAD_BASE,
            "Only a task with a worktree has a base branch.",
            "",
            Remedy.retry("Work in a worktree", worktree=True),
        )
    if task.worktree and choices.in_main_checkout:
        return replace(task, worktree=None, tracked=TrackedFiles()), []
    return task, []


def _vet_shared_folders(registry: Registry, task: Task) -> list[Finding]:
    """Refuse a handoff directory that a live run uses, and warn of a shared folder."""
    near = [
        other
        for other in registry.tasks()
        if other.id != task.id
        and (other.folder == task.folder or other.handoff_dir == task.handoff_dir)
        and registry.live_run(other)
    ]
    for other in near:
        if other.handoff_dir == task.handoff_dir:
            message = f"The task {other.name} is using {task.handoff_dir} now."
            raise OnwardError(
                ErrorKind.HANDOFF_DIR,
                message,
                "",
                Remedy.retry("Choose another", handoff_dir=Placeholder("DIR")),
            )
    warning = (
        f"Also running in this folder: {some([other.name for other in near])}. Their edits mix "
        "with this task's, in its diff and its checks. With --worktree, each has its own checkout."
    )
    return [Finding("shared_folder", warning)] if near else []
