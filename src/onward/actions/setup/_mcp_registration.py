"""Onward's entry among the MCP servers in an agent's own settings file."""

import re
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any, NamedTuple

from onward.agents import AGENTS
from onward.model.install import Target
from onward.model.options import AgentName
from onward.system.editing import edited

Settings = MutableMapping[str, Any]

NAME = "onward"
_TERMINALS = "--terminals"
# Codex gives a server no variable that is not named. These choose state, sign-in and network.
_FOR_CODEX = {
    "startup_timeout_sec": 60,
    "tool_timeout_sec": 86400,
    "env_vars": """
        ONWARD_HOME ONWARD_OWNER ONWARD_TASK XDG_CONFIG_HOME XDG_STATE_HOME CODEX_HOME CODEX_API_KEY
        OPENAI_API_KEY CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_API_KEY
        ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL SSH_AUTH_SOCK HTTP_PROXY HTTPS_PROXY NO_PROXY
        http_proxy https_proxy no_proxy VIRTUAL_ENV WSL_DISTRO_NAME""".split(),
}
# Codex begins without the tools of a server that takes a second to start, as the SDK does. The
# odd number tells ours from the user's. `required` would do too, but break Codex if Onward went.
_GRACE, _OUR_GRACE = "mcp_optional_startup_grace_ms", 10_001


class Registration(NamedTuple):
    command: list[str]  # that starts Onward
    terminals: bool
    force: bool


class ForeignServerError(Exception):
    """The user has a server of their own by our name."""


def settings_file(target: Target, folder: Path, env: dict[str, str]) -> Path:
    if target is Target.CLAUDE and not env.get("CLAUDE_CONFIG_DIR"):
        return AGENTS[AgentName.CLAUDE].home(env).with_name(".claude.json")
    names = {Target.CLAUDE: ".claude.json", Target.CODEX: "config.toml"}
    return folder / names.get(target, "mcp.json")


def with_server(file: Path, target: Target, wanted: Registration | None) -> bytes | None:
    """The file with our server as wanted, or without it. None if it is so already."""
    if target is Target.CODEX:
        return edited(file, lambda settings: _set_for_codex(settings, wanted))
    return edited(file, lambda settings: _set(settings, "mcpServers", wanted, {}))


def _set_for_codex(settings: Settings, wanted: Registration | None) -> None:
    _set(settings, "mcp_servers", wanted, _FOR_CODEX)
    if wanted:
        settings.setdefault(_GRACE, _OUR_GRACE)
    elif settings.get(_GRACE) == _OUR_GRACE:
        del settings[_GRACE]


def _set(settings: Settings, key: str, wanted: Registration | None, extra: dict[str, Any]) -> None:
    present = settings.get(key, {}).get(NAME)
    if present is not None and not _is_ours(present):
        if not (wanted and wanted.force):
            raise ForeignServerError
        present = None
    if wanted and present is None:
        settings.setdefault(key, {})[NAME] = _entry(wanted, []) | extra
    elif wanted:
        present.update(_entry(wanted, list(present["args"])))
    elif present is not None:
        del settings[key][NAME]
        if key in settings and not settings[key]:
            del settings[key]


def _entry(wanted: Registration, old: list[str]) -> dict[str, Any]:
    """The limits that the user has added to it stay."""
    limits = [word for word in old[old.index("mcp") + 1 :] if word != _TERMINALS] if old else []
    program, *words = wanted.command
    return {"command": program, "args": [*words, "mcp", *limits, *[_TERMINALS] * wanted.terminals]}


def _is_ours(entry: Any) -> bool:
    words = [entry.get("command", ""), *entry.get("args", [])]
    return bool(re.search(r"(^|[/\0])onward\0mcp(\0|$)", "\0".join(words)))
