"""Getting past the questions that an agent's own interface asks at its first start."""

import json


def skip_first_questions(machine):
    trusted = {"hasTrustDialogAccepted": True}
    seen = {"hasCompletedOnboarding": True, "projects": {str(machine.project): trusted}}
    seen["customApiKeyResponses"] = {"approved": ["made-up"], "rejected": []}
    machine.write({".claude.json": json.dumps(seen)}, machine.home)
    config = machine.home / ".codex/config.toml"
    newest = config.read_text().replace("gpt-5.5", "gpt-6.3-astra")  # or it offers an upgrade
    config.write_text(f'{newest}[projects."{machine.project}"]\ntrust_level = "trusted"\n')
