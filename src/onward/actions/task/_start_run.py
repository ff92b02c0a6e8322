"""What `run` and `continue` share: vetting a task, and starting its supervisor."""

import time
from pathlib import Path

from onward.actions.task._caller import calling_run
from onward.actions.task._chosen_options import Choices
from onward.actions.task._folders import (
    usable_folder,
)
from onward.actions.task._leases import owner_or_default
from onward.agents import AGENTS, find_executable
from onward.model.errors import OnwardError
from onward.model.report import Report
from onward.model.run import Run, State
from onward.model.task import Session, Task, TaskState
from onward.model.text import some
from onward.model.verdict import Finding
from onward.runs import handoff_dir
from onward.runs.launch import launch_supervisor
from onward.runs.reports import build_report, question_of
from onward.sessions.locating import require_not_live
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import unique_stamp
from onward.system.git import current_branch
from onward.worktrees.environment import free_port


def require_answer(task: Task, run: Run, prompt: str | None, choices: Choices) -> None:
    """Sent on without an answer, the agent would guess. Another role's run would bury it."""
    if prompt is not None and choices.role in (None, task.role):
        return
    if question := run.state is State.NEEDS_INPUT and question_of(run):
        raise OnwardError(
            "answer_needed",
            f"The agent is waiting for an answer: {question}",
            f'Give it with `onward continue {task.name} "YOUR ANSWER"`.',
        )


def require_no_other_task(registry: Registry, session: Session, name: str) -> None:
    """Two tasks would drive it at once."""
    for task in registry.tasks():
        ours = task.name.lower() == name.lower()
        for held in task.current_sessions if task.state is TaskState.ACTIVE else ():
            if held.id == session.id and not (ours and held.role is session.role):
                message = f"That session is the {held.role} session of the task {task.name}."
                hint = f"Go on with `onward continue {task.name}`, or close that task first."
                raise OnwardError("session_taken", message, hint)


def start_run(
    registry: Registry, task: Task, lock: int, prompt: str | None, choices: Choices
) -> Report:
    """The caller holds the admission lock and the task's. Nothing is stored until all is vetted."""
    run = _new_run(registry, task, choices)
    if not task.is_reviewing:
        settle_checks(registry, task, choices)
    require_not_live(task.session, registry.home.env)
    run.findings += _worktree_notes(registry, task, choices)
    folder = usable_folder(Path(task.folder))
    run.findings += _neighbours(registry, task)
    handoff_dir.prepare(task)
    give_port(registry, task)
    if task.run:
        _carry_over(task, registry.run(task.run), run)
    with locks.locked(registry.run_lock(run.id)) as alive:
        task.run, task.branch = run.id, current_branch(folder)
        with registry.transaction():
            if prompt is not None:
                registry.add_message(task, prompt)
            registry.save_run(run, task)
            registry.save_task(task)
        launch_supervisor(registry.home, run.id, [lock, alive])
    return build_report(registry, task, run)


def _new_run(registry: Registry, task: Task, choices: Choices) -> Run:
    agent, options, now = AGENTS[task.options.agent], task.options, time.time()
    executable = find_executable(agent, options.for_agent, registry.home.env)
    agent.vet(options.for_agent, registry.home.env)
    caller = calling_run(registry)
    return Run(
        id=unique_stamp(),
        task=task.name,
        executable=executable,
        started=now,
        updated=now,
        owner=owner_or_default(registry.home, choices.owner),
        call=choices.call,
        depth=caller.depth + 1 if caller else 1,
        limits=choices.limits or (caller.limits if caller else None),
        wants_baseline=choices.baseline and not task.is_reviewing,
        require_verified=options.require_verified,
        assigned=bool(task.assignment),
    )


def settle_checks(registry: Registry, task: Task, choices: Choices) -> None:
    if task.received:
        from onward.actions.task._project_settings import accept_received_checks

        accept_received_checks(registry, task, choices.checks)


def give_port(registry: Registry, task: Task) -> None:
    """It keeps its port, on which a server of its own may be listening."""
    others = (each for each in registry.tasks() if each.state is not TaskState.CLOSED)
    taken = {other.port for other in others if other.id != task.id}
    if task.port is None or task.port in taken:
        task.port = free_port(taken)


def _worktree_notes(registry: Registry, task: Task, choices: Choices) -> list[Finding]:
    if choices.worktree or task.own_worktree or task.kept_work:
        from onward.actions.task._provide_worktree import provide_worktree

        return provide_worktree(registry, task, choices)
    if choices.base:
        raise OnwardError("bad_base", "Only a worktree has a base.", "Add --worktree.")
    if task.worktree:  # it was removed, and the work goes on in the main checkout
        task.worktree, task.first_tree, task.byproducts = None, None, []
    return []


def _carry_over(task: Task, previous: Run, run: Run) -> None:
    """Unfinished work is still compared with its start."""
    task.landing = None
    if task.is_reviewing:
        run.verdict = previous.verdict
    if previous.state is State.DONE and not task.is_reviewing:
        task.base_tree = None
    else:
        first = {check.command: check for check in reversed(previous.baseline)}
        run.baseline = tuple(first.values())


def _neighbours(registry: Registry, task: Task) -> list[Finding]:
    """Refuse a handoff directory that a live run uses, and warn of a shared folder."""
    near = [
        other
        for other in registry.tasks()
        if other.id != task.id
        and (other.folder == task.folder or other.handoff_dir == task.handoff_dir)
        and registry.run(other.run).state.is_live
    ]
    for other in near:
        if other.handoff_dir == task.handoff_dir:
            message = f"The task {other.name} is using {task.handoff_dir} now."
            raise OnwardError("handoff_dir", message, "Choose another with --handoff-dir.")
    message = (
        f"Also running in this folder: {some([other.name for other in near])}. Their edits mix "
        "with this task's, in its diff and its checks. With --worktree, each has its own checkout."
    )
    return [Finding("shared_folder", message)] if near else []
