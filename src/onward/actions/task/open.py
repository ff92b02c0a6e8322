"""`open`: the agent's own interface on a task's session, under the task's lock."""

import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._branch import on_current_branch, require_same_branch
from onward.actions.task._chosen_options import Choices
from onward.actions.task._folders import follow_move, usable_folder
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._provide_worktree import set_up_now, store_new_worktree
from onward.actions.task._start_run import has_lost_its_worktree, require_no_other_task
from onward.actions.task._task_lock import taking_over
from onward.agents import AGENTS, find_executable
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.role import Role
from onward.model.run import RunSpec, Tell
from onward.model.task import Session, Task
from onward.model.verdict import Finding
from onward.runs.agent_launch import launch_for
from onward.runs.briefing import keep_copies, restore
from onward.sessions.locating import require_not_live, transcript_of
from onward.sessions.visits import last_spoken_in, noting_visits
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.next_run import default_role, plan_run
from onward.tasks.observing import standing_of
from onward.tasks.standing import Standing
from onward.tasks.transitions.lifecycle import configure

# Runs a command line in a folder, with an environment, on the caller's terminal.
Terminal = Callable[[list[str], Path, Mapping[str, str]], None]


def open_task(home: Home, name: str, choices: Choices, terminal: Terminal, tell: Tell) -> Report:
    owner = owner_or_default(home, choices.owner)
    with Registry(home) as registry, ExitStack() as stack:
        with registry.admission():
            require_available(registry, registry.task(name, choices.folder), owner)
            _, task = stack.enter_context(
                taking_over(registry, name, f"open in {owner}'s terminal")
            )
            now = standing_of(registry, task)
            role = choices.role or default_role(task, now, has_message=True)
            task = follow_move(task, choices)
            task = on_current_branch(task) if choices.this_branch else task
            require_same_branch(task)
            spec = _spec_for(task, now, role)
            session = _require_session(home, task, spec)
            executable = find_executable(AGENTS[spec.agent], task.options.of(spec.agent), home.env)
            needs_worktree = has_lost_its_worktree(task) and not spec.is_review
            if needs_worktree:
                task = store_new_worktree(registry, task, None, tell)
            task = configure(registry, task)
        if needs_worktree or task.history.has_run_remotely:
            task = set_up_now(registry, task, tell)
        folder = usable_folder(Path(task.folder))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=home.task_dir(task.id)))
        launch = launch_for(home, task, spec, executable, Path(scratch))
        visited, since = set[str](), time.time()
        try:
            with noting_visits(spec.agent, home.env, visited):
                terminal(AGENTS[spec.agent].interactive_command(launch), folder, launch.env)
        finally:
            later = last_spoken_in(session, visited, since, home.env)
            task, findings = _follow(registry, task, session, later)
            task = configure(registry, on_current_branch(task))
        keep_copies(home, task)
        for finding in findings:
            tell("note", finding.message)
        session = task.last_session(role) or session
        opened = {"role": role, "agent": spec.agent, "transcript": session.transcript}
        return replace(report_on(registry, task, findings), session=session.id, **opened)


def _follow(
    registry: Registry, task: Task, opened: Session, later: Session
) -> tuple[Task, list[Finding]]:
    """Return a draft whose session is the one that the person ended in, and a finding if new."""
    if later.id == opened.id:
        return task, []
    try:
        require_no_other_task(registry, later, task.id)
    except OnwardError as error:
        message = f"You moved to {later.id}. {error.problem.message} This task keeps {opened.id}."
        return task, [Finding("session_kept", message)]
    message = f"You moved to the conversation {later.id}. `continue` resumes it, not {opened.id}."
    followed = task.with_session(replace(later, follows=opened.id))
    return followed, [Finding("session_changed", message)]


def _spec_for(task: Task, now: Standing, role: Role) -> RunSpec:
    """Return the spec that opens the role's session in its own agent, even a stand-in."""
    session = task.last_session(role)
    return plan_run(task, now, role, session.agent if session else None).spec


def _require_session(home: Home, task: Task, spec: RunSpec) -> Session:
    session = task.session_to_resume(spec.role, spec.agent)
    require_not_live(session, home.env)
    restore(home, task, session)
    if not (session and transcript_of(session, home.env)):
        raise OnwardError(
            ErrorKind.NO_TRANSCRIPT,
            f"The task {task.name} has no {spec.role} session to open.",
            "",
            Remedy.onward(
                "Start one from the handoff", "continue", task.handle, role=spec.role.value
            ),
        )
    return session
