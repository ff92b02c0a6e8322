"""What an agent's process is given, for a step or for its own interface."""

import sys
from pathlib import Path

from onward.agents.protocol import Launch, Observer
from onward.evidence import runners
from onward.model.task import Task
from onward.system.home import Home
from onward.worktrees.environment import task_environment


def launch_for(
    home: Home, task: Task, executable: str, scratch: Path, budget_usd: float | None = None
) -> Launch:
    observer = (sys.executable, "-P", "-m", "onward.runs.mark_hook", str(home.state), task.name)
    server = (sys.executable, "-P", "-m", "onward", "mcp", "--only-terminals")
    return Launch(
        executable=executable,
        folder=Path(task.folder),
        handoff_dir=Path(task.handoff_dir),
        scratch=scratch,
        env=task_environment(home.env, task),
        permissions=task.permissions,
        options=task.options.for_agent,
        checks=task.options.checks,
        resume=task.session.id if task.session else None,
        budget_usd=budget_usd,
        observer=Observer(observer, runners.MENTION),
        terminals=server if task.has_terminals else (),
    )
