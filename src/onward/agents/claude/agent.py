"""Starting Claude Code."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from onward.agents.claude import permissions, sessions, settings
from onward.agents.claude.stream import ClaudeStream
from onward.agents.claude.transcript import ClaudeTranscript
from onward.agents.protocol import Launch
from onward.model.options import AgentOptions, Permissions


class ClaudeCode:
    title = "Claude Code"
    program = "claude"
    package = "@anthropic-ai/claude-code"
    tested_version = "2.1.358"
    reports_cost = True
    has_hooks = True
    sign_in_status: tuple[str, ...] = ("auth", "status")
    sign_in = "claude auth login"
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
    no_such_session = "No conversation found"

    recognises = staticmethod(sessions.recognises)
    find_transcripts = staticmethod(sessions.find_transcripts)
    side_transcripts = staticmethod(sessions.side_transcripts)

    def vet(self, options: AgentOptions, env: Mapping[str, str]) -> None:
        settings.read_profile(options.profile)
        for rule in options.allow:
            permissions.vet_rule(rule)

    def command(self, launch: Launch) -> list[str]:
        # A file, not an argument: a profile may hold a key, and anyone can read arguments.
        settings_file = launch.scratch / "settings.json"
        settings_file.write_text(json.dumps(settings.settings_for(launch)))
        outside = not launch.handoff_dir.is_relative_to(launch.folder)
        reading = launch.permissions is Permissions.READ
        flags = {
            "output-format": "stream-json",
            "permission-mode": permissions.MODES[launch.permissions],
            "settings": settings_file,
            "tools": reading and ",".join(permissions.READING_TOOLS),
            "add-dir": outside and launch.handoff_dir,
            "model": launch.options.model,
            "max-budget-usd": launch.budget_usd and f"{launch.budget_usd:f}",
            "resume": launch.resume,
        }
        # With `=`, a value can never be taken for a flag.
        valued = [f"--{name}={value}" for name, value in flags.items() if value]
        return [launch.executable, "-p", "--verbose", *valued]

    def advice(self, launch: Launch) -> str:
        if launch.permissions is not Permissions.EDIT:
            return ""
        rules = [rule for rule in permissions.allow_rules(launch) if rule.startswith("Bash")]
        return (
            "Nobody is there to approve commands. Beyond reading and editing files here, these "
            f"are allowed: {', '.join(rules)}. Write files with the Write tool, not a heredoc."
        )

    def inert(self, text: str) -> str:
        """`@path` would attach that file, whatever the permissions say."""
        return re.sub(r"(?<![\w\\])@(?=\S)", r"\\@", text, flags=re.ASCII)

    def stream(self) -> ClaudeStream:
        return ClaudeStream()

    def transcript(self, path: Path) -> ClaudeTranscript:
        return ClaudeTranscript(path)
