"""Starting Claude Code. Parts are imported on use, as listing sessions needs few of them."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from onward.agents.claude import sessions
from onward.agents.protocol import TERMINAL_SERVER, Launch, Stream, Transcript, Travel
from onward.model.options import AgentOptions, Permissions


class ClaudeCode:
    title = "Claude Code"
    program = "claude"
    package = "@anthropic-ai/claude-code"
    tested_version = "2.1.358"
    reports_cost = True
    deletes_old_sessions = True
    has_hooks = True
    sign_in_status: tuple[str, ...] = ("auth", "status")
    sign_in = "claude auth login"
    key_variables: tuple[str, ...] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    connectors_off: Mapping[str, str] = {"ENABLE_CLAUDEAI_MCP_SERVERS": "false"}
    nesting_variables: tuple[str, ...] = (
        "AI_AGENT",
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_MESSAGING_",
        "CLAUDE_CODE_PERSONS_",
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_CODE_STARTER_",
        "CLAUDE_EFFORT",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
    )
    session_variable = "CLAUDE_CODE_SESSION_ID"
    cannot_resume = "No conversation found|Failed to resume"
    turns_stand_alone = True

    home = staticmethod(sessions.config_dir)
    session_files = staticmethod(sessions.session_files)
    all_transcripts = staticmethod(sessions.all_transcripts)
    is_tool_output = staticmethod(sessions.is_tool_output)
    driver = staticmethod(sessions.driver)
    sessions_open_in = staticmethod(sessions.sessions_open_in)
    recognises = staticmethod(sessions.recognises)
    find_transcripts = staticmethod(sessions.find_transcripts)
    side_transcripts = staticmethod(sessions.side_transcripts)

    def vet(self, options: AgentOptions, env: Mapping[str, str]) -> None:
        from onward.agents.claude import permissions, settings

        settings.read_profile(options.profile)
        for rule in options.allow:
            permissions.vet_rule(rule)

    def may_be_signed_in(self, env: Mapping[str, str]) -> bool:
        """On Linux, a sign-in is a variable or a file. Elsewhere, it may be in a keychain."""
        given = any(name.startswith(("CLAUDE_CODE_OAUTH_", "CLAUDE_SECURESTORAGE")) for name in env)
        return given or sys.platform != "linux" or (self.home(env) / ".credentials.json").exists()

    def shows_subscription(self, status: str) -> bool:
        method = re.search(r'"authMethod":\s*"(claude\.ai|oauth_token)"', status)
        return bool(method and not re.search(r'"apiKeySource":\s*"', status))

    def command(self, launch: Launch) -> list[str]:
        budget = [f"--max-budget-usd={launch.budget_usd:f}"] if launch.budget_usd else []
        switch = ["--allow-account-switch"] if launch.resume and launch.allow_account_switch else []
        headless = ("-p", "--verbose", "--output-format=stream-json", *budget, *switch)
        return [*self.interactive_command(launch), *_terminal_server(launch), *headless]

    def interactive_command(self, launch: Launch) -> list[str]:
        from onward.agents.claude import permissions, settings

        # A file, not an argument: a profile may hold a key, and anyone can read arguments.
        settings_file = launch.scratch / "settings.json"
        settings_file.write_text(json.dumps(settings.settings_for(launch)))
        outside = not launch.handoff_dir.is_relative_to(launch.folder)
        reading = launch.permissions is Permissions.READ
        flags = {
            "permission-mode": permissions.MODES[launch.permissions],
            "settings": settings_file,
            "tools": reading and ",".join(permissions.READING_TOOLS),
            "add-dir": outside and launch.handoff_dir,
            "model": launch.options.model,
            "resume": launch.resume,
        }
        # With `=`, a value can never be taken for a flag.
        valued = [f"--{name}={value}" for name, value in flags.items() if value]
        return [launch.executable, *valued]

    def advice(self, launch: Launch) -> str:
        from onward.agents.claude import permissions

        if launch.permissions is not Permissions.EDIT:
            return ""
        rules = [rule for rule in permissions.allow_rules(launch) if rule.startswith("Bash")]
        return (
            "Nobody is there to approve commands. Beyond reading and editing files here, these "
            f"are allowed: {', '.join(rules)}. Write files with the Write tool, not a heredoc."
        )

    def inert(self, text: str) -> str:
        """Escape each `@path`, which would attach that file whatever the permissions say."""
        return re.sub(r"(?<![\w\\])@(?=\S)", r"\\@", text, flags=re.ASCII)

    def refile(self, transcript: Path, folder: Path, env: Mapping[str, str]) -> Path:
        from onward.agents.claude.moving import refile

        return refile(transcript, folder, env)

    def travel(self) -> Travel:
        from onward.agents.claude import travel

        return travel

    def stream(self) -> Stream:
        from onward.agents.claude.stream import ClaudeStream

        return ClaudeStream()

    def transcript(self, path: Path) -> Transcript:
        from onward.agents.claude.transcript import ClaudeTranscript

        return ClaudeTranscript(path)


def _terminal_server(launch: Launch) -> list[str]:
    if not launch.terminals:
        return []
    server = {"command": launch.terminals[0], "args": launch.terminals[1:]}
    return [f"--mcp-config={json.dumps({'mcpServers': {TERMINAL_SERVER: server}})}"]
