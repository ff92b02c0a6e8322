"""What an agent's process is given, for a step or for its own interface."""

import sys
from pathlib import Path

from msgspec.structs import replace

from onward.agents import AGENTS, find_executable
from onward.agents.protocol import Launch, Observer
from onward.model.options import AgentName, Permissions
from onward.model.run import RunSpec
from onward.model.task import Task
from onward.system.home import Home
from onward.worktrees.environment import task_environment


def launch_for(
    home: Home,
    task: Task,
    spec: RunSpec,
    executable: str,
    scratch: Path,
    budget_usd: float | None = None,
) -> Launch:
    # Late, as `run` imports this module only for `usable_executable`.
    from onward.evidence import runners
    from onward.runs.check_runners import runners_behind_checks

    hook = (sys.executable, "-P", "-m", "onward.runs.mark_hook", str(home.state), task.id)
    server = (sys.executable, "-P", "-m", "onward", "mcp", "--only-terminals")
    session = task.session_to_resume(spec.role, spec.agent)
    connectors = task.options.connectors and spec.permissions is not Permissions.READ
    turned_off = {} if connectors else AGENTS[spec.agent].connectors_off
    return Launch(
        executable=executable,
        folder=Path(task.folder),
        handoff_dir=Path(task.handoff_dir),
        scratch=scratch,
        env={**task_environment(home.env, task), **turned_off},
        permissions=spec.permissions,
        options=replace(task.options.of(spec.agent), model=spec.model),
        checks=task.options.checks,
        resume=session.id if session else None,
        budget_usd=budget_usd,
        observer=Observer(hook, runners.mention_of_any_check()),
        terminals=server if task.has_terminals(spec) else (),
        test_runners=runners_behind_checks(home, task)
        if spec.permissions is Permissions.EDIT
        else (),
        connectors=connectors,
    )


def usable_executable(home: Home, task: Task, agent: AgentName) -> str:
    """Return the agent's program. Raises OnwardError if it is missing, or its options are bad."""
    executable = find_executable(AGENTS[agent], task.options.of(agent), home.env)
    AGENTS[agent].vet(task.options.of(agent), home.env)
    return executable
