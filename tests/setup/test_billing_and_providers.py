"""Warnings of paid billing, and the variables that reach Onward's MCP server under Codex."""

import base64
import json
import tomllib
from datetime import UTC, datetime

import pytest

from tests.rig.script import report


def diagnoses(machine, name, **options):
    checks = machine.onward("doctor", **options)["checks"]
    return [f"{each['message']} {each['hint']}" for each in checks if each["name"] == name]


def sign_in_to_codex(machine):
    claims = base64.urlsafe_b64encode(b'{"exp": 4000000000}').decode().rstrip("=")
    tokens = dict.fromkeys(("id_token", "access_token", "refresh_token"), f"e30.{claims}.x")
    auth = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
    machine.write({".codex/auth.json": json.dumps(auth)}, machine.home)


@pytest.mark.parametrize("stored", [False, True])
def test_a_key_that_beats_claude_code_s_sign_in_is_named(machine, model, loopback_only, stored):
    assert diagnoses(machine, "billing") == []  # a key, but no sign-in
    machine.subscribe()
    if stored:
        token = machine.env.pop("CLAUDE_CODE_OAUTH_TOKEN")
        sign_in = {"accessToken": token, "expiresAt": 4e12, "scopes": ["user:inference"]}
        files = {".claude/.credentials.json": json.dumps({"claudeAiOauth": sign_in})}
        machine.write(files, machine.home)
    assert diagnoses(machine, "billing") == []  # a sign-in, but no key
    machine.env["ANTHROPIC_API_KEY"] = "made-up-key"
    model.plays(*report())

    shown = machine.text("run", "Go.", "--task", "t")

    [warning] = diagnoses(machine, "billing")
    assert all(text in warning for text in ("unset ANTHROPIC_API_KEY", "--max-cost"))
    output = shown.err + shown.out
    assert output.index("paid API billing") < output.index("Step 1")
    assert "made-up-key" not in output


def test_only_the_key_that_beats_codex_s_sign_in_is_named(machine, model, loopback_only):
    sign_in_to_codex(machine)
    assert diagnoses(machine, "billing", env={"OPENAI_API_KEY": "made-up"}) == []
    machine.env["CODEX_API_KEY"] = "made-up"
    model.plays(*report())

    result = machine.run("--agent", "codex")

    assert "unset CODEX_API_KEY" in result.findings["paid_billing"]
    assert len(diagnoses(machine, "billing")) == 1


@pytest.mark.stand_in_agents
def test_doctor_finds_an_older_install_and_install_adds_the_variables(machine):
    file = machine.home / ".codex/config.toml"
    file.write_text(
        '[mcp_servers.onward]\ncommand = "onward"\nargs = ["mcp", "--terminals"]\n'
        'env_vars = ["MINE", {name = "AWS_REGION"}]\n'
    )
    machine.env["VERTEX_REGION_CLAUDE_X"] = "us-east5"
    [warning] = diagnoses(machine, "mcp")
    assert "`onward install codex --terminals`" in warning

    machine.onward("install", "codex", "--terminals")

    passed = tomllib.loads(file.read_text())["mcp_servers"]["onward"]["env_vars"]
    assert passed[:2] == ["MINE", {"name": "AWS_REGION"}]
    assert "AWS_REGION" not in passed
    wanted = "CLAUDE_CODE_USE_BEDROCK AWS_PROFILE CLAUDE_CODE_USE_VERTEX VERTEX_REGION_CLAUDE_X"
    assert all(name in passed for name in wanted.split())
    assert diagnoses(machine, "mcp") == []


@pytest.mark.stand_in_agents
def test_codex_passes_on_a_provider_s_tuning_and_what_is_set_at_the_install(machine):
    always = {"DISABLE_PROMPT_CACHING", "MAX_THINKING_TOKENS", "ANTHROPIC_BEDROCK_REGION_PREFIX"}
    set_now = {"CLAUDE_CODE_USE_NEW_CLOUD", "ANTHROPIC_NEW_CLOUD_URL", "DISABLE_PROMPT_CACHING_X"}

    machine.onward("install", "codex", env=dict.fromkeys((*set_now, "DB_PASSWORD"), "1"))

    config = tomllib.loads((machine.home / ".codex/config.toml").read_text())
    passed = set(config["mcp_servers"]["onward"]["env_vars"])
    assert passed & {*always, *set_now, "DB_PASSWORD"} == always | set_now
