"""`doctor`: what is missing on this machine, and how to get it."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from onward.actions.issue._tracker import tracker_for
from onward.actions.plan.overview import open_plans
from onward.actions.setup._guard_health import guard_in_agents
from onward.actions.setup._mcp_registration import settings_file, variables_withheld
from onward.actions.setup._passed_variables import passed_variables
from onward.agents import AGENTS, find_executable, fresh_environment
from onward.agents.billing import paid_billing
from onward.agents.protocol import Agent
from onward.forges.finding import NoForgeError
from onward.model.errors import ErrorKind, OnwardError, explain
from onward.model.install import Target
from onward.model.options import AgentName, AgentOptions, Options
from onward.model.plan import PlanState
from onward.model.remedies import Remedy
from onward.model.text import count, one_line, size, some
from onward.parcels.people import own_key_files
from onward.settings.files import (
    find_project_file,
    read_people,
    read_project_settings,
    read_user_settings,
)
from onward.store.registry import Registry
from onward.system.disk_usage import bytes_in
from onward.system.full_disk import is_full
from onward.system.git import INSTALL_GIT, MINIMUM_GIT, find_repository
from onward.system.guard_switch import is_guard_off
from onward.system.home import Home, require_page
from onward.system.queries import query
from onward.terminals.shell import shell_command
from onward.worktrees.checkouts import remote_for

LARGE_STATE = 2_000_000_000  # bytes
LITTLE_ROOM = 100_000_000  # free bytes, which one run's logs and snapshots can fill
NO_ROOM = 1_000_000  # free bytes, too few for even a short run


class Diagnosis(Struct):
    name: str
    level: Literal["ok", "warning", "error"]
    message: str
    hint: str = ""


class Health(Struct):
    ok: bool
    checks: list[Diagnosis]


def examine_machine(home: Home) -> Health:
    settings = _attempt("settings", lambda: _settings(home))
    options = read_user_settings(home.settings) if settings.level == "ok" else Options()
    state = _attempt("state", lambda: _state(home))
    found = [
        _attempt("git", lambda: _git(home)),
        _with_free_space(state, home.state),
        *_disk_space(home),
        *(_interrupted_plans(home) if state.level == "ok" else ()),
        settings,
        *_project_settings(),
        _optional("terminals", lambda: shell_command(home.env)[0]),
        _optional("board", _page),
        _optional("key", lambda: _key(home)),
        _optional("issues", lambda: _forge(home)),
        *(_fleet(home) if settings.level == "ok" else ()),
        *_agents(home, options),
        *_billing(home, options),
        *_mcp_server_in_codex(home),
        *_guard(home, options),
    ]
    return Health(all(each.level != "error" for each in found), found)


def _attempt(name: str, examine: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(name, "ok", examine())
    except (OnwardError, OSError) as error:
        problem = explain(error)
        return Diagnosis(name, "error", problem.message, problem.hint)


def _optional(name: str, examine: Callable[[], str]) -> Diagnosis:
    """Examine something that runs do not need, so that its failure is only a warning."""
    diagnosis = _attempt(name, examine)
    return replace(diagnosis, level="warning") if diagnosis.level == "error" else diagnosis


def _page() -> str:
    require_page()
    return "its page is built"


def _key(home: Home) -> str:
    if files := own_key_files(read_people(home.settings), home.env):
        return some(list(map(str, files)))
    raise OnwardError(
        ErrorKind.NO_KEY,
        "You have no SSH or age key, so you cannot receive an encrypted task.",
        "Make one, and add the public key to your git host.",
        Remedy.outside("Make a key", "ssh-keygen", "-t", "ed25519"),
    )


def _forge(home: Home) -> str:
    here = find_repository(Path.cwd())
    if not (here and remote_for(here.root, None)):
        return "not tested: there is no git remote here"
    try:
        forge = tracker_for(home, here.root).forge
    except NoForgeError as error:
        return f"not set up (optional). {error} {error.problem.hint}"
    limit = "" if forge.may_push(forge.me()) else ", who may not push"
    return f"{forge.repository} at {forge.site}, as {forge.me()}{limit}"


def _fleet(home: Home) -> Iterator[Diagnosis]:
    if read_people(home.settings).fleet:
        from onward.actions.setup._fleet_health import fleet_health

        yield _optional("fleet", lambda: fleet_health(home))


def _git(home: Home) -> str:
    version = _output(home, "git", "--version") or ""
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < MINIMUM_GIT:
        message = f"{version} is too old." if version else "git is missing."
        raise OnwardError(ErrorKind.GIT, message, INSTALL_GIT)
    return version


def _state(home: Home) -> str:
    with Registry(home, patient=False) as registry:
        registry.database.verify()
        tempfile.TemporaryFile(dir=home.state).close()
        return f"{home.state} ({count(len(registry.tasks()), 'task')})"


def _with_free_space(state: Diagnosis, folder: Path) -> Diagnosis:
    """Return the state folder's diagnosis, made worse if its disk is full or nearly so."""
    if state.level != "ok":
        return state
    disk = shutil.disk_usage(folder)
    look = Remedy.onward("See what Onward can remove", "gc", dry_run=True)
    hint = f"Free some space. {look.for_shell()}"
    if is_full(folder) or (disk.total and disk.free < NO_ROOM):
        return Diagnosis(state.name, "error", f"{state.message}: its disk is full", hint)
    if disk.total and disk.free < LITTLE_ROOM:  # some file systems give no sizes
        message = f"{state.message}: its disk has only {size(disk.free)} free"
        return Diagnosis(state.name, "warning", message, hint)
    return state


def _disk_space(home: Home) -> Iterator[Diagnosis]:
    """Yield a warning if the state folder has grown large."""
    if (used := bytes_in(home.state.resolve())) > LARGE_STATE:
        look = Remedy.onward("See what can be removed", "gc", dry_run=True)
        yield Diagnosis("disk", "warning", f"{home.state} takes {size(used)}", look.for_shell())


def _interrupted_plans(home: Home) -> Iterator[Diagnosis]:
    """Yield a warning for each plan whose process has ended, as it does in a reboot."""
    with suppress(OnwardError, OSError):  # the state folder has its own diagnosis
        for report in open_plans(home):
            if report.state is PlanState.LOST:
                resume = Remedy.onward("Continue it", "plan resume", report.handle)
                message = f"The plan {report.plan} was interrupted"
                yield Diagnosis("plan", "warning", message, resume.for_shell())


def _settings(home: Home) -> str:
    read_user_settings(home.settings)
    return f"{home.settings}{'' if home.settings.exists() else ' (none; the defaults apply)'}"


def _project_settings() -> Iterator[Diagnosis]:
    """Examine the `.onward.toml` of the current folder, if it has one."""

    def read(file: Path) -> str:
        read_project_settings(file)
        return str(file)

    if file := find_project_file(Path.cwd()):
        yield _attempt("project", lambda: read(file))


def _agents(home: Home, options: Options) -> Iterator[Diagnosis]:
    """Examine each agent. A failure is only a warning if the other agent works."""
    found = [_agent(home, name, options.of(name)) for name in AgentName]
    for diagnosis in found:
        if diagnosis.level == "error" and any(each.level != "error" for each in found):
            diagnosis.level = "warning"
    yield from found


def _agent(home: Home, name: AgentName, options: AgentOptions) -> Diagnosis:
    agent = AGENTS[name]
    diagnosis = _attempt(name, lambda: _version(home, agent, options))
    if diagnosis.level == "ok":
        executable = find_executable(agent, options, home.env)
        if _output(home, executable, *agent.sign_in_status) is None:
            hint = f"Run `{agent.sign_in}`, unless you use a model provider of your own."
            return Diagnosis(name, "warning", f"{diagnosis.message}, not signed in", hint)
    return diagnosis


def _billing(home: Home, options: Options) -> Iterator[Diagnosis]:
    """Yield a warning for each agent that would use an API key instead of its subscription."""
    env = fresh_environment(home.env) | options.env
    for name, agent in AGENTS.items():
        with suppress(OnwardError):  # a missing agent has its own diagnosis
            executable = find_executable(agent, options.of(name), home.env)
            if warning := paid_billing(agent, executable, env):
                yield Diagnosis("billing", "warning", warning.message, warning.hint)


def _mcp_server_in_codex(home: Home) -> Iterator[Diagnosis]:
    """Yield a warning if Codex keeps variables from Onward's server, as after an older install."""
    file = settings_file(Target.CODEX, AGENTS[AgentName.CODEX].home(home.env), home.env)
    missing, has_terminals = variables_withheld(file, passed_variables(home.env))
    if missing:
        missing.sort(key=lambda name: name not in home.env)
        message = (
            "Codex does not pass Onward's MCP server all the variables that an agent may need, "
            f"as for Bedrock or Vertex: {some(missing)}"
        )
        command = f"onward install codex{' --terminals' if has_terminals else ''}"
        yield Diagnosis("mcp", "warning", message, f"Run `{command}` to add them.")


def _guard(home: Home, options: Options) -> Iterator[Diagnosis]:
    """Say whether the guard works in each agent that has it, and whether it is off here."""
    agents = guard_in_agents(home, options, Path.cwd())
    for each in agents:
        if each.installed is not False:
            yield Diagnosis("guard", "ok" if each.works else "warning", each.message, each.hint)
    if any(each.installed for each in agents) and is_guard_off(home.state, Path.cwd()):
        hint = "`onward guard on` turns it on."
        yield Diagnosis("guard", "warning", "turned off for this repository", hint)


def _version(home: Home, agent: Agent, options: AgentOptions) -> str:
    executable = find_executable(agent, options, home.env)
    agent.vet(options, home.env)
    version = _output(home, executable, "--version")
    if version is None:
        raise OnwardError(
            ErrorKind.AGENT_BROKEN,
            f"{executable} fails when asked for its version.",
            "",
            Remedy.outside("See why", executable, "--version"),
            Remedy.outside("Install it again", "npm", "install", "-g", agent.package),
        )
    tested = "" if agent.tested_version in version else f" (tested with {agent.tested_version})"
    return one_line(version) + tested


def _output(home: Home, *command: str) -> str | None:
    """Return the command's output, or None if it fails."""
    done = query(command, fresh_environment(home.env), timeout=20)
    return done.stdout.decode(errors="replace").strip() if done else None
