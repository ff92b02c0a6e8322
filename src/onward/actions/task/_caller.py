"""Who is calling: a run's agent, an agent of the user's own, or a person."""

from contextlib import suppress
from typing import NamedTuple

from onward.agents import AGENTS
from onward.model.errors import OnwardError
from onward.model.history import Run, TaskState
from onward.model.run import Limits
from onward.model.task import Task
from onward.store.names import choose, current_folder
from onward.store.registry import Registry
from onward.system import processes
from onward.terminals.presence import host_processes
from onward.worktrees.environment import TASK_ID_VARIABLE, TASK_VARIABLE

# Set in each terminal that belongs to a task or to an agent's session.
OWNER_VARIABLE = "ONWARD_TERMINAL_OWNER"
# Stands for the task's id in a person's own shell, which has a task's variables but is no agent.
PERSON_S_SHELL = "none"


class Caller(NamedTuple):
    run: Run | None
    task: Task | None
    sessions: list[str]
    limits: Limits | None  # those that its run was started with


def caller_of(registry: Registry) -> Caller:
    env, run = registry.home.env, calling_run(registry)
    sessions = [
        env[agent.session_variable] for agent in AGENTS.values() if env.get(agent.session_variable)
    ]
    task = registry.task_of(run.id) if run else _task_of_variables(registry)
    if task is None and sessions:
        active = registry.tasks(TaskState.ACTIVE)
        task = next((each for each in active if any(s.id in sessions for s in each.sessions)), None)
    return Caller(run, task, sessions, registry.run_setup(run.id).limits if run else None)


def calling_run(registry: Registry) -> Run | None:
    """Return the live run that this process belongs to, if any.

    That is told by descent, as Codex gives its MCP servers little of its environment.
    The terminal host descends from whoever first needed it, so in a terminal the variable decides.
    """
    host, keepers = host_processes(registry.home.state), set(registry.keepers())
    for ancestor in processes.ancestors():
        if ancestor in host:
            break
        if ancestor in keepers and (run := registry.run_kept_by(ancestor)).state.is_live:
            return run
    task = _task_of_variables(registry)
    return registry.live_run(task) if task else None


def an_agent_may_be_reading(registry: Registry) -> bool:
    """Return whether this process is in an agent's run or session, or in a terminal of one."""
    caller, env = caller_of(registry), registry.home.env
    return bool(caller.run or caller.task or caller.sessions or env.get(OWNER_VARIABLE))


def _task_of_variables(registry: Registry) -> Task | None:
    """Return the task that the environment names. Its id tells it from others of that name.

    A caller that has lost the id, and is in none of their projects, is taken for the oldest: only
    that one can have been started by a release that set no id.
    """
    env = registry.home.env
    if env.get(TASK_ID_VARIABLE) == PERSON_S_SHELL:
        return None
    if not (namesakes := registry.tasks_named(env.get(TASK_VARIABLE, ""))):
        return None
    same_id = [task for task in namesakes if task.id == env.get(TASK_ID_VARIABLE)]
    with suppress(OnwardError):
        return choose(same_id or namesakes, current_folder())
    return namesakes[0]
