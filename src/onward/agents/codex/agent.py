"""Starting Codex. Parts are imported on use, as listing sessions needs few of them."""

import json
from collections.abc import Mapping
from pathlib import Path

from onward.agents.codex import sessions
from onward.agents.protocol import TERMINAL_SERVER, Launch, Stream, Transcript, Travel
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import MAX_SECONDS, AgentOptions, Permissions

_PROFILE_SUFFIX = ".config.toml"
_UNATTENDED = (
    'approval_policy="never"',
    "allow_login_shell=false",  # it would reset PATH, and lose the project's tools
    "features.unbounded_connection_retries=false",
)


class Codex:
    title = "Codex"
    program = "codex"
    package = "@openai/codex"
    tested_version = "0.177.3"
    reports_cost = False
    deletes_old_sessions = False
    has_hooks = False  # it skips untrusted hooks, and its bypass would trust everybody's
    sign_in_status: tuple[str, ...] = ("login", "status")
    sign_in = "codex login"
    key_variables: tuple[str, ...] = ("CODEX_API_KEY",)  # a sign-in beats OPENAI_API_KEY
    connectors_off: Mapping[str, str] = {}  # a setting does it
    nesting_variables: tuple[str, ...] = (
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SESSION_ID",
        "CODEX_THREAD_ID",
        "CODEX_TOOL_CALL_ID",
        "CODEX_VERSION",
    )
    session_variable = "CODEX_THREAD_ID"
    cannot_resume = r"thread/resume(?!.*active writer)|is archived|invalid_encrypted_content"
    turns_stand_alone = False  # older rollouts count tokens by a running total

    home = staticmethod(sessions.codex_home)
    session_files = staticmethod(sessions.session_files)
    all_transcripts = staticmethod(sessions.all_transcripts)
    is_tool_output = staticmethod(sessions.is_tool_output)
    driver = staticmethod(sessions.driver)
    sessions_open_in = staticmethod(sessions.sessions_open_in)
    recognises = staticmethod(sessions.recognises)
    find_transcripts = staticmethod(sessions.find_transcripts)
    side_transcripts = staticmethod(sessions.side_transcripts)

    def vet(self, options: AgentOptions, env: Mapping[str, str]) -> None:
        from onward.agents.codex import sandbox

        for rule in options.allow:
            sandbox.vet_rule(rule)
        if options.profile:
            _profile_name(Path(options.profile), env)

    def may_be_signed_in(self, env: Mapping[str, str]) -> bool:
        return True  # it may be in a keyring

    def shows_subscription(self, status: str) -> bool:
        return "Logged in using ChatGPT" in status

    def command(self, launch: Launch) -> list[str]:
        from onward.agents.codex.mcp_servers import approvals

        connectors = () if launch.connectors else ("features.apps=false",)
        settings = (*_UNATTENDED, *connectors, *approvals(launch), *_terminal_server(launch))
        overrides = (word for each in settings for word in ("-c", each))
        flags = ("--json", "--skip-git-repo-check", *_flags(launch), *overrides)
        resume = ("resume", launch.resume) if launch.resume else ()
        return [launch.executable, "exec", *flags, *resume, "-"]

    def interactive_command(self, launch: Launch) -> list[str]:
        # Run without the daemon, so that the session is released when the interface closes.
        return [launch.executable, "resume", "--no-daemon", *_flags(launch), launch.resume or ""]

    def advice(self, launch: Launch) -> str:
        from onward.agents.codex import sandbox

        sandboxed = launch.permissions in (Permissions.EDIT, Permissions.SHELL)
        if not sandboxed or sandbox.GIT in launch.options.allow:
            return ""
        return "Your sandbox cannot write to .git, so leave your changes uncommitted."

    def inert(self, text: str) -> str:
        return text

    def refile(self, transcript: Path, folder: Path, env: Mapping[str, str]) -> Path:
        from onward.agents.codex.moving import refile

        return refile(transcript, folder)

    def travel(self) -> Travel:
        from onward.agents.codex import travel

        return travel

    def stream(self) -> Stream:
        from onward.agents.codex.stream import CodexStream

        return CodexStream()

    def transcript(self, path: Path) -> Transcript:
        from onward.agents.codex.transcript import CodexTranscript

        return CodexTranscript()


def _flags(launch: Launch) -> list[str]:
    from onward.agents.codex import sandbox

    flags = ["-C", str(launch.folder), *sandbox.flags(launch)]
    if launch.options.model:
        flags.append(f"--model={launch.options.model}")
    if launch.options.profile:
        flags.append(f"--profile={_profile_name(Path(launch.options.profile), launch.env)}")
    return flags


def _profile_name(path: Path, env: Mapping[str, str]) -> str:
    """Return the name of the profile at `path`, which must be in Codex's home.

    Codex takes a profile only by name. Passing its keys as flags would show secrets to `ps`.
    """
    home = sessions.codex_home(env)
    at_home = path.parent.resolve() == home.resolve() and path.name.endswith(_PROFILE_SUFFIX)
    if not (at_home and path.is_file()):
        raise OnwardError(
            ErrorKind.BAD_PROFILE,
            f"The profile {path} cannot be used.",
            f"For Codex, a profile is a file {home}/NAME{_PROFILE_SUFFIX}.",
        )
    return path.name.removesuffix(_PROFILE_SUFFIX)


def _terminal_server(launch: Launch) -> list[str]:
    """Return the settings that give Codex the MCP server for terminals.

    Codex passes a server only the variables that are named, and a terminal needs them all.
    """
    if not launch.terminals:
        return []
    settings = {
        "command": launch.terminals[0],
        "args": launch.terminals[1:],
        "cwd": str(launch.folder),
        "env_vars": [name for name in launch.env if name.isidentifier()],
        "default_tools_approval_mode": "approve",
        "required": True,  # or its first turn would not wait the second that the server takes
        "startup_timeout_sec": 60,
        "tool_timeout_sec": MAX_SECONDS,
    }
    return [
        f"mcp_servers.{TERMINAL_SERVER}.{key}={json.dumps(value, ensure_ascii=False)}"
        for key, value in settings.items()
    ]
