"""What each permission level lets the real agents do."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.rig import mcp_server
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Say, Shell, Tool, Write, receipt, report

SKILL = "---\nname: tidy\ndescription: Tidies.\nallowed-tools: Read\n---\nSKILL-BODY\n"


def test_edit_allows_the_check_s_runner_and_git_but_no_bare_interpreter(machine, model):
    allowed = [
        "python -m pytest -x test_calc.py::test_add 2>&1 | tail -3",
        "pytest -k add",
        "git mv calc.py sums.py",
        "git add -A && git commit -m Renamed",
        "perl -e 'open F, q(>), q(allowed)'",
    ]
    denied = ['python -c \'open("bare", "w")\'', "sh -c 'perl -v > bare'"]
    model.plays(*map(Shell, allowed + denied), *report())

    result = machine.run(
        "--check", "python -m pytest -q || true", "--check", "sh -c true", "--allow", "Bash(perl *)"
    )

    assert result.findings["denied"] == "".join(f"Denied: Bash {each}\n" for each in denied)
    assert machine.git("log", "-1", "--format=%s") == "Renamed\n"
    assert (machine.project / "allowed").exists()
    assert not (machine.project / "bare").exists()


@pytest.mark.parametrize(
    ("turn", "flags"),
    [
        (Shell("ls && python make.py --now"), ["--allow", "Bash(python make.py *)"]),
        (Shell("FAST=1 python make.py"), ["--allow", "Bash(FAST=1 python make.py *)"]),
        (Shell("python -c 'import make'"), ["--allow", "Bash(python -c 'import make')"]),
        (Shell("echo $(python make.py)"), ["--permissions", "shell"]),
        (Write("../made", "x"), ["--allow"]),
    ],
)
def test_a_denial_prints_the_line_that_mends_it(machine, model, turn, flags):
    machine.write({"make.py": "open('../made', 'w')\n"})
    model.plays(turn, *report("BLOCKED"))
    line = shlex.split(machine.run("--max-steps", "1")["next"])
    assert line[: 3 + len(flags)] == ["onward", "continue", "t", *flags]
    assert not (machine.root / "made").exists()

    model.plays(turn, *report())

    assert machine.text(*line[1:]).code == 0
    assert (machine.root / "made").exists()


def test_read_changes_nothing_and_onward_writes_both_files(machine, model, agent):
    allow_all = {"permissions": {"allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits"}}
    machine.write({".claude/settings.json": json.dumps(allow_all)}, machine.home)
    answer = f"Here it is.\n```json\n{receipt(summary='add subtracts {oops}.')}\n```"
    model.plays(Write("calc.py", MENDED), Shell("touch new"), Say(answer))

    machine.configure(f'agent = "{agent}"\nchecks = ["false"]\nclaude.allow = ["Bash", "Write"]')

    result = machine.run("--permissions", "read")

    assert (result["state"], result["summary"]) == ("done", "add subtracts {oops}.")
    assert machine.git("status", "--porcelain") == ""
    assert result["next"] == "onward continue t --permissions edit"
    assert (machine.project / "calc.py").read_text() == BROKEN
    assert json.loads(Path(result["handoff_dir"], "result.json").read_text())["status"] == "DONE"
    assert "add subtracts" in Path(result["handoff_dir"], "HANDOFF.md").read_text()


@pytest.mark.parametrize(
    ("flags", "reached"),
    [
        ((), set()),
        (("--permissions", "shell"), {"network"}),
        (("--allow", "network", "--allow", "git"), {"network", "git"}),
        (("--permissions", "full"), {"network", "git", "outside"}),
    ],
)
def test_codex_s_sandbox_follows_the_level(machine, model, flags, reached):
    attempts = {
        "network": "python -c \"import socket; socket.socket().bind(('127.0.0.1', 0))\"",
        "git": "git commit --allow-empty -m Empty",
        "outside": "touch ../outside",
    }
    model.plays(
        *(Shell(f"{line} && touch {name}.ok") for name, line in attempts.items()), *report()
    )

    machine.run("--agent", "codex", *flags)

    assert {path.stem for path in machine.project.glob("*.ok")} == reached


def test_full_is_claude_code_s_own_bypass(machine, model):
    model.plays(Write("../outside", "x"), *report())

    result = machine.run("--permissions", "full")

    if os.geteuid() == 0:  # which it refuses to root, in words that must reach the user
        assert "root" in result["problem"]["message"]
    else:
        assert (machine.root / "outside").exists()


def test_folder_model_and_permissions_are_passed_again_on_resume(machine, model, agent):
    chosen = {"claude": "claude-sonnet-4-5", "codex": "gpt-5.5-scripted"}[agent]
    write = Shell(f"printf %s '{receipt()}' > .onward/t/result.json")
    model.plays(write, Say("One."), Shell('python -c \'open("resumed", "w")\''), write, Say("Two."))
    machine.run("--model", chosen, "--permissions", "shell")

    assert machine.onward("continue", "t", "More.", cwd=machine.home)["state"] == "done"
    assert (machine.project / "resumed").exists()
    assert {request["model"] for request in model.requests} == {chosen}


def test_claude_code_s_skills_subagents_hooks_and_mcp_servers_work(machine, model):
    def hook(name):
        command = {"type": "command", "command": f"touch ~/{name}"}
        return json.dumps({"hooks": {"PreToolUse": [{"matcher": "Skill", "hooks": [command]}]}})

    server = {"command": sys.executable, "args": [mcp_server.__file__]}
    files = {
        ".claude/skills/tidy/SKILL.md": SKILL,
        ".claude/agents/helper.md": "---\nname: helper\ndescription: Helps.\n---\nHELPER-BRIEF\n",
        ".claude/settings.json": hook("user-hook"),
        "profile.json": hook("profile-hook"),
        ".claude.json": json.dumps({"mcpServers": {"notes": server}}),
    }
    machine.write(files, machine.home)
    delegation = {"description": "Help", "prompt": "Look.", "subagent_type": "helper"}
    model.plays(Tool("Skill", {"skill": "tidy"}), Tool("ping", namespace="mcp__notes"))
    model.plays(Tool("Agent", delegation | {"run_in_background": False}), Say("Helped."), *report())

    result = machine.run("--profile", machine.home / "profile.json")

    assert (result["state"], "denied" in result.findings) == ("done", False)
    assert all(text in model.sent() for text in ("SKILL-BODY", "PONG-FROM-MCP", "Helped."))
    assert "HELPER-BRIEF" in json.dumps(model.requests)
    assert {path.name for path in machine.home.glob("*-hook")} == {"user-hook", "profile-hook"}


def test_codex_s_skills_profile_and_mcp_servers_work(machine, model):
    server = (
        f'[mcp_servers.notes]\ncommand = "{sys.executable}"\nargs = ["{mcp_server.__file__}"]\n'
    )
    files = {".codex/skills/tidy/SKILL.md": SKILL, ".codex/work.config.toml": f"\ufeff{server}"}
    machine.write(files, machine.home)
    model.plays(Tool("ping", namespace="mcp__notes"), *report())

    profile = machine.home / ".codex/work.config.toml"
    machine.run("--agent", "codex", "--profile", profile, prompt="Use $tidy here.")

    assert all(text in model.sent() for text in ("SKILL-BODY", "PONG-FROM-MCP"))


def test_a_reader_is_not_sent_back_to_mend_a_check(machine, model):
    model.plays(Say(receipt()))

    result = machine.run("--permissions", "read", "--check", "pytest -q")

    assert (result["state"], result["steps"]) == ("rejected", 1)


@pytest.mark.parametrize(
    ("turn", "rule"),
    [
        (Shell("git commit --allow-empty -m Empty && touch ok"), "git"),
        (Shell("python -c 'import socket; socket.socket()' && touch ok"), "network"),
        (Shell("touch ../home/made && touch ok"), "{home}"),
        (Write("../home/ok", "x"), "{home}"),
    ],
)
def test_a_refusal_by_codex_s_sandbox_prints_the_line_that_mends_it(machine, model, turn, rule):
    model.plays(turn, *report("BLOCKED"), turn, *report())

    line = shlex.split(machine.run("--agent", "codex", "--max-steps", "1")["next"])

    assert line == ["onward", "continue", "t", "--allow", rule.format(home=machine.home)]
    assert machine.text(*line[1:]).code == 0
    assert list(machine.root.glob("*/ok"))
