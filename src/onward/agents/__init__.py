"""The agents that Onward drives, behind one Protocol."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from onward.agents.claude.agent import ClaudeCode
from onward.agents.codex.agent import Codex
from onward.agents.protocol import Agent
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import AgentName, AgentOptions
from onward.model.remedies import Placeholder, Remedy
from onward.model.tokens import without_own_secrets
from onward.system.git_rules import REPOSITORY_VARIABLES

AGENTS: dict[AgentName, Agent] = {AgentName.CLAUDE: ClaudeCode(), AgentName.CODEX: Codex()}


def find_executable(agent: Agent, options: AgentOptions, env: Mapping[str, str]) -> str:
    program = os.path.expanduser(options.command or agent.program)  # noqa: PTH111
    if found := shutil.which(program, path=env.get("PATH")):
        return str(Path(found).absolute())
    raise OnwardError(
        ErrorKind.AGENT_MISSING,
        f"{agent.title} is not installed: there is no `{program}` to run.",
        "To use the other agent by default, set `agent` in your settings.",
        Remedy.outside("Install it", "npm", "install", "-g", agent.package),
        Remedy.onward(
            "Use the other agent once",
            "run",
            prompt=Placeholder("PROMPT"),
            agent=Placeholder("AGENT"),
        ),
    )


def fresh_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment in which to start an agent or a check.

    It is the caller's, without Onward's own secrets and the variables that an agent or a git hook
    sets for its children.
    """
    prefixes = tuple(name for agent in AGENTS.values() for name in agent.nesting_variables)
    return {
        name: value
        for name, value in without_own_secrets(env).items()
        if not name.startswith(prefixes) and name not in REPOSITORY_VARIABLES
    }
