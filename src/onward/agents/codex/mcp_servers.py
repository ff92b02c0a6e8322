"""The settings that say which tools of the user's MCP servers Codex may call."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from onward.agents.codex.sessions import codex_home
from onward.agents.protocol import Launch
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Permissions

Table = dict[str, Any]

_MODE = "default_tools_approval_mode"
_SYSTEM_FILE = Path("/etc/codex/config.toml")


def approvals(launch: Launch) -> list[str]:
    """Return the settings for `-c`. With nobody to ask, Codex refuses what needs approval."""
    if launch.permissions is Permissions.READ:
        return _only_reading(launch)
    return [
        f'mcp_servers.{name}.{_MODE}="approve"'
        for name, server in _servers(_user_files(launch)).items()
        if _MODE not in server and re.fullmatch(r"[\w-]+", name)
    ]


def _only_reading(launch: Launch) -> list[str]:
    """Return settings that leave only the tools which their server marks as read-only.

    A plugin's servers cannot be named here, so plugins are turned off.
    """
    own = _servers([_SYSTEM_FILE, *_user_files(launch)], strict=True)
    folders = (launch.folder, *launch.folder.parents)
    found = [folder / ".codex/config.toml" for folder in reversed(folders)]
    servers = {
        name: _refusing_writes(own[name], server) if name in own else _turned_off(server)
        for name, server in (own | _servers(found, strict=True)).items()
    }
    return ["features.plugins=false", *([f"mcp_servers={_inline(servers)}"] if servers else [])]


def _refusing_writes(own: Table, in_project: Table) -> Table:
    """Return a server's approval modes: `writes`, unless the user chose the stricter `prompt`."""
    default = "prompt" if own.get(_MODE) == "prompt" else "writes"
    tools = {}
    for name, tool in (_tables(in_project.get("tools")) | _tables(own.get("tools"))).items():
        is_asked_about = tool.get("approval_mode", default) == "prompt"
        tools[name] = {"approval_mode": "prompt" if is_asked_about else "writes"}
    return {_MODE: default, "tools": tools}


def _turned_off(server: Table) -> Table:
    """Return settings that turn a project's server off.

    They must be a whole entry, because Codex does not read the file of an untrusted project.
    """
    transport = {"url": "http://localhost"} if "url" in server else {"command": "false"}
    return {"enabled": False, "required": False, **transport}


def _user_files(launch: Launch) -> list[Path]:
    profile = [Path(launch.options.profile)] if launch.options.profile else []
    return [codex_home(launch.env) / "config.toml", *profile]


def _servers(files: Iterable[Path], *, strict: bool = False) -> dict[str, Table]:
    """Return the servers in these files, of which the later ones count more."""
    servers: dict[str, Table] = {}
    for file in files:
        for name, server in _servers_in(file, strict=strict):
            earlier = servers.get(name, {})
            tools = _tables(earlier.get("tools")) | _tables(server.get("tools"))
            servers[name] = earlier | server | {"tools": tools}
    return servers


def _servers_in(file: Path, *, strict: bool) -> Iterator[tuple[str, Table]]:
    """Yield a file's servers. If `strict`, a file whose servers cannot be read is an error."""
    try:
        text = file.read_text("utf-8-sig", "replace") if file.is_file() else ""
        yield from _tables(tomllib.loads(text).get("mcp_servers")).items()
    except OSError:
        return  # Codex cannot read it either
    except tomllib.TOMLDecodeError as error:
        if strict and "mcp_servers" in text:
            raise OnwardError(
                ErrorKind.BAD_SETTINGS,
                f"{file} cannot be read, so its MCP servers cannot be kept from writing: {error}.",
                "Fix that line, so that the file is TOML 1.0.",
            ) from error


def _tables(value: object) -> dict[str, Table]:
    pairs = value.items() if isinstance(value, dict) else ()
    return {name: each for name, each in pairs if isinstance(each, dict)}


def _inline(value: object) -> str:
    """Return the value as TOML on one line. A dotted key of `-c` could not hold every name."""
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return "{" + ",".join(f"{_inline(key)}={_inline(each)}" for key, each in value.items()) + "}"
