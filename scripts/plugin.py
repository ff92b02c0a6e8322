"""Write the plugin and its marketplace from the source: .venv/bin/python scripts/plugin.py"""

import json
import shlex
import tomllib
from pathlib import Path

from onward.actions.setup._mcp_registration import FOR_CODEX
from onward.actions.setup._passed_variables import passed_variables
from onward.agents.user_hooks import guard_hooks
from onward.settings.skills import SKILLS, skill_source

ROOT = Path(__file__).parents[1]
# uv and pipx put programs there, and a desktop program's PATH often lacks it.
WITH_PATH = 'PATH="$PATH:$HOME/.local/bin"'
MISSING = "The Onward plugin does nothing yet: install the `onward` program, and add it to PATH."


def hooks() -> dict[str, object]:
    found = "sh -c 'command -v onward-hook' >/dev/null"
    warn = shlex.join(["echo", json.dumps({"systemMessage": MISSING})])
    at_start = {"type": "command", "command": f"{WITH_PATH} {found} || {warn}"}
    events = {"SessionStart": at_start, **guard_hooks(f"{WITH_PATH} onward-hook")}
    return {"hooks": {event: [{"hooks": [hook]}] for event, hook in events.items()}}


def server() -> dict[str, object]:
    start = {"command": "sh", "args": ["-c", f"{WITH_PATH} exec onward mcp"]}
    return {"mcpServers": {"onward": start | FOR_CODEX | {"env_vars": passed_variables({})}}}


def skill(name: str) -> str:
    """Return the skill's text, with the names that Claude Code gives a plugin's tools."""
    return skill_source(name, "onward").replace("mcp__onward__", "mcp__plugin_onward_onward__")


def files() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    about, author = {"name": "onward", "description": project["description"]}, {"name": "Onward"}
    listed = [about | {"source": "./plugin"}]
    manifest = about | {"version": project["version"], "author": author}
    data = {
        ".claude-plugin/marketplace.json": about | {"owner": author, "plugins": listed},
        "plugin/.claude-plugin/plugin.json": manifest,
        "plugin/.mcp.json": server(),
        "plugin/hooks/hooks.json": hooks(),
    }
    skills = {f"plugin/skills/{name}/SKILL.md": skill(name) for name in SKILLS}
    return {path: json.dumps(value, indent=2) + "\n" for path, value in data.items()} | skills


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text, "utf-8")
