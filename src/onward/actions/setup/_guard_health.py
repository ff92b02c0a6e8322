"""Whether each agent will run the guard, for `doctor` and `guard status`."""

import os
import shutil
from pathlib import Path

from onward.agents import AGENTS, find_executable, fresh_environment
from onward.agents.claude.user_hooks import guard_state
from onward.agents.codex.user_hooks import guard_in_settings, obstacle_to_guard
from onward.agents.user_hooks import HookState, program_of
from onward.model.errors import OnwardError, explain
from onward.model.guard_status import AgentGuard
from onward.model.options import AgentName, Options
from onward.system.files import user_home
from onward.system.git import project_root
from onward.system.home import Home


def guard_in_agents(home: Home, options: Options, folder: Path) -> list[AgentGuard]:
    return [_guard_in(home, options, name, folder) for name in AgentName]


def _guard_in(home: Home, options: Options, name: AgentName, folder: Path) -> AgentGuard:
    title, install = AGENTS[name].title, f"Run `onward install {name} --guard`."
    try:
        state = _state(home, name, folder)
    except (OnwardError, OSError) as error:
        problem = explain(error)
        return AgentGuard(name, None, False, problem.message, problem.hint)
    if not (state.commands or state.has_plugin):
        return AgentGuard(name, False, False, f"not installed in {title}", install)
    obstacle, hint = _missing_program(home, state, install) or (state.obstacle, state.hint)
    if name is AgentName.CODEX and not obstacle:
        obstacle, hint = _ask_codex(home, options, folder)
    if obstacle:
        return AgentGuard(name, True, False, f"installed in {title}, but {obstacle}", hint)
    trusted = ", and trusted" if name is AgentName.CODEX else ""
    return AgentGuard(name, True, True, f"installed in {title}{trusted}")


def _state(home: Home, name: AgentName, folder: Path) -> HookState:
    own = AGENTS[name].home(home.env)
    if name is AgentName.CODEX:
        return guard_in_settings(own)
    return guard_state(own, folder if (folder / ".claude").is_dir() else project_root(folder))


def _missing_program(home: Home, state: HookState, install: str) -> tuple[str, str] | None:
    """Return a reason and a hint if no hook can start the guard, as after Onward was moved."""
    path = home.env.get("PATH", os.defpath)
    for_plugin = f"{path}:{user_home(home.env)}/.local/bin"
    if state.has_plugin and shutil.which("onward-hook", path=for_plugin):
        return None
    for program in map(program_of, state.commands):
        if not shutil.which(program, path=path):
            return f"its program {program} is gone", install
    if not state.commands:
        return "the plugin finds no `onward-hook` on PATH", f"Add Onward to PATH. Or: {install}"
    return None


def _ask_codex(home: Home, options: Options, folder: Path) -> tuple[str, str]:
    try:
        executable = find_executable(AGENTS[AgentName.CODEX], options.of(AgentName.CODEX), home.env)
    except OnwardError as error:
        return "Codex itself is missing", error.problem.hint
    return obstacle_to_guard(executable, fresh_environment(home.env), folder)
