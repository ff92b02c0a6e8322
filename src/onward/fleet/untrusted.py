"""What keeps a worker without `--trust` from running a task's files as commands.

A hook that the worker's clone has always had is no safer than a new one. It may start a script, or
read a list of commands, from the task's files.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from onward.model.options import Options

_AGENT_SETTINGS = (".claude/settings*.json", ".mcp.json", ".codex/*.toml", ".codex/hooks.json")
# The key of a hook's or an MCP server's command, or of a program that gives credentials.
_COMMAND = re.compile(rb"""\b(command|\w+Helper|awsAuthRefresh|awsCredentialExport)["']?\s*[:=]""")
_GIT_SETTINGS, _NO_HOOKS = "GIT_CONFIG_PARAMETERS", "'core.hooksPath=/dev/null'"


def agent_runs_commands(root: Path, folder: Path) -> bool:
    """Return whether an agent that starts in `folder` finds project settings with a command."""
    places = (each for each in (folder, *folder.parents) if each.is_relative_to(root))
    files = (file for place in places for name in _AGENT_SETTINGS for file in place.glob(name))
    return any(file.is_file() and _COMMAND.search(file.read_bytes()) for file in files)


def without_git_hooks(options: Options, env: Mapping[str, str]) -> Options:
    """Return the options with a variable that makes the agent's `git commit` run no hook."""
    earlier = options.env.get(_GIT_SETTINGS) or env.get(_GIT_SETTINGS, "")
    return replace(options, env=options.env | {_GIT_SETTINGS: f"{earlier} {_NO_HOOKS}".lstrip()})
