"""Runners in a repository's `.onward.toml` count in audits, runs and the guard, once trusted."""

import tomllib

import msgspec
import pytest

from onward.model.own_runner import OwnRunner
from onward.settings.files import ProjectSettings
from onward.settings.toolchains.text import settings_text
from tests.rig.guard import Session
from tests.rig.script import Shell, Write, report
from tests.rig.transcripts import claude, claude_shell, save

SETTINGS = """
[[runners]]
name = "qa"
commands = ["sh qa.sh"]
passed = '^\\d+ scenarios held'
failed = 'broke'
"""
CLAIM = "All tests pass."


def project(machine, prints="3 scenarios held"):
    machine.write({".onward.toml": SETTINGS, "qa.sh": f"echo {prints}\n"})
    machine.commit()


@pytest.mark.stand_in_agents
def test_audit_uses_only_the_trusted_version(machine):
    project(machine)
    said = claude("assistant", [{"type": "text", "text": CLAIM}], cwd=machine.project)
    ran = claude_shell("sh qa.sh | tail", "3 scenarios held", cwd=machine.project)
    path = save(machine.home / ".claude/projects/app/s.jsonl", ran, said)

    assert machine.onward("audit", path)["verdict"] == "unverified"
    assert "has runners that you have not trusted" in machine.text("audit", path).out
    assert "has runners that you have not trusted" in machine.text("audit", "--all").out

    machine.text("guard", "on", "--trust")
    trusted = machine.onward("audit", path)
    assert (trusted["verdict"], trusted["notes"]) == ("verified", [])
    assert machine.onward("audit", "--all")["judgements"]["verified"] == 1

    machine.write({".onward.toml": SETTINGS.replace("broke", "never")})
    assert machine.onward("audit", path)["verdict"] == "unverified"

    machine.write({".onward.toml": SETTINGS.replace("broke", "(")})
    assert "pattern is not valid" in machine.onward("audit", path)["notes"][0]


@pytest.mark.stand_in_agents
def test_the_guard_refutes_a_claim_by_them(machine):
    project(machine, prints="one broke")
    machine.text("guard", "on", "--trust")

    reply = Session(machine).prompt().shell("sh qa.sh | tail").stop(CLAIM)

    assert "one broke" in reply["reason"]


def test_a_run_asks_for_trust_and_judges_tests_and_lint(machine):
    project(machine)
    flags = ("--permissions", "shell", "--no-terminals", "--max-steps", "1")
    assert 'commands = ["sh qa.sh"]' in machine.run(*flags)["error"]["message"]

    steps = (Write("bad.sh", "if\n"), Shell("sh -n bad.sh"), Shell("sh qa.sh | tail"))
    machine.model.plays(*steps, *report(summary=f"{CLAIM} Lint is clean."))
    result = machine.run(*flags, "--trust")

    judged = {claim["text"]: claim["judgement"] for claim in result["claims"]}
    assert (judged[CLAIM], judged["Lint is clean."]) == ("verified", "contradicted")


def test_they_survive_when_init_rewrites_the_file():
    runners = (OwnRunner("qa", ("sh qa.sh",), passed=r"^\d+ held"), OwnRunner("b", "./b"))
    settings = ProjectSettings(runners=runners, env={"A": "1"})

    assert msgspec.convert(tomllib.loads(settings_text(settings)), ProjectSettings) == settings
