"""Getting past the questions that an agent's own interface asks at its first start."""

import json


def skip_first_questions(machine):
    """Call this before any test opens a real interface, and before what opens it has started.

    At its first start, Claude Code calls its vendor, whatever its base URL is and even with
    non-essential traffic turned off. So that start is marked as done. Both agents also get the
    scripted model as their proxy, which refuses every other host.
    """
    machine.env |= {"HTTPS_PROXY": machine.model.url, "NO_PROXY": "127.0.0.1,localhost"}
    trusted = {"hasTrustDialogAccepted": True}
    seen = {"hasCompletedOnboarding": True, "projects": {str(machine.project): trusted}}
    seen["customApiKeyResponses"] = {"approved": ["made-up"], "rejected": []}
    machine.write({".claude.json": json.dumps(seen)}, machine.home)
    config = machine.home / ".codex/config.toml"
    newest = config.read_text().replace("gpt-5.5", "gpt-6.3-astra")  # or it offers an upgrade
    config.write_text(f'{newest}[projects."{machine.project}"]\ntrust_level = "trusted"\n')
