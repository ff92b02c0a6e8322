"""`open`: the agent's own interface on a task's session, under the task's lock."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._folders import follow_move, usable_folder
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._task_lock import taking_over
from onward.actions.task.status import Inspector
from onward.agents import AGENTS, find_executable
from onward.model.errors import OnwardError
from onward.model.report import Report
from onward.model.task import Task
from onward.runs.agent_launch import launch_for
from onward.runs.briefing import keep_copies, restore
from onward.sessions.locating import require_not_live, transcript_of
from onward.store.registry import Registry
from onward.system.home import Home

# Runs a command line in a folder, with an environment, on the caller's terminal.
Terminal = Callable[[list[str], Path, Mapping[str, str]], None]


def open_task(home: Home, name: str, choices: Choices, terminal: Terminal) -> Report:
    owner = owner_or_default(home, choices.owner)
    with Registry(home) as registry, ExitStack() as stack:
        with registry.admission():
            require_available(registry, *registry.task_and_run(name), owner)
            held = stack.enter_context(taking_over(registry, name, f"open in {owner}'s terminal"))
            task, run = held.task, held.run
            follow_move(task, choices)
            apply_choices(task, choices.with_role_for(task, run))
            _require_session(home, task)
            agent, folder = AGENTS[task.options.agent], usable_folder(Path(task.folder))
            executable = find_executable(agent, task.options.for_agent, home.env)
            registry.save_task(task)
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=home.task_dir(task.id)))
        launch = launch_for(home, task, executable, Path(scratch))
        terminal(agent.interactive_command(launch), folder, launch.env)
        keep_copies(home, task)
        return Inspector(registry).report(task, run)


def _require_session(home: Home, task: Task) -> None:
    require_not_live(task.session, home.env)
    restore(home, task, task.session)
    if not (task.session and transcript_of(task.session, home.env)):
        raise OnwardError(
            "no_transcript",
            f"The task {task.name} has no {task.role} session to open.",
            f"`onward continue {task.name} --role {task.role}` starts one from the handoff.",
        )
