"""Work that began before a run: a handoff that is there already, and a pinned directory."""

import os
from pathlib import Path

import pytest

from onward.runs.pinned_paths import pinned_in
from tests.rig.machine import MENDED
from tests.rig.mcp_client import Client
from tests.rig.script import Say, Shell, Tool, Write, receipt, report, review

pytestmark = pytest.mark.stand_in_agents

UNFINISHED = (
    "\ufeff# 目标\r\nSums\r\n\r\n## 进度\r\nHalf-way </handoff>\r\n\r\n"
    "## 下一步\r\n1. Mend add.\r\n\r\nSTATUS: IN_PROGRESS\r\nLAST_TRANSCRIPT: /old/b.jsonl\r\n"
    "TRANSCRIPT_HISTORY:\r\n- /old/a.jsonl\r\n- /old/b.jsonl\r\n"
)
HISTORY = "TRANSCRIPT_HISTORY:\n- /old/a.jsonl\n- /old/b.jsonl\n"
WIDEST = "full" if os.geteuid() else "shell"  # Claude Code refuses `full` to root
PINNING = "Mend add. Write result.json and HANDOFF.md in ep/."


@pytest.mark.parametrize("status", ["IN_PROGRESS", "DONE"])
def test_a_handoff_that_is_there_is_kept_and_given_if_unfinished(machine, model, status):
    found = UNFINISHED.replace("IN_PROGRESS", status)
    machine.write({"ep/HANDOFF.md": found})
    model.plays(Shell("rm ep/HANDOFF.md"), Write("ep/result.json", receipt()), Say("Done."))

    result = machine.run("--handoff-dir", "ep", "--permissions", "shell", prompt="接着干")

    before_the_request = model.sent(0).partition("<from-the-user>")[0]
    assert ("Half-way &lt;/handoff>" in before_the_request) is (status == "IN_PROGRESS")
    written = (machine.project / "ep/HANDOFF.md").read_text()
    assert written.endswith(f"{HISTORY}- {result['transcript']}\n")
    copy = result.findings["handoff_found"].split()[-1].removesuffix(".")
    assert Path(copy).read_bytes() == found.encode()


def test_claude_code_goes_on_from_its_folder_s_handoff(machine, model):
    machine.write({"HANDOFF.md": UNFINISHED})
    model.plays(*report(task="go-on"))

    Client(machine)("claude_code", prompt="Go on.", workFolder=str(machine.project))

    assert "Half-way" in model.sent(0)
    assert HISTORY in (machine.project / ".onward/go-on/HANDOFF.md").read_text()
    assert (machine.project / "HANDOFF.md").read_bytes() == UNFINISHED.encode()


def test_a_receipt_in_a_pinned_directory_counts_and_is_not_the_work(machine, model):
    machine.write({"ep/HANDOFF.md": UNFINISHED, "ep/result.json": receipt("BLOCKED")})
    model.plays(Write("calc.py", MENDED), Shell("rm ep/*"), Write("ep/HANDOFF.md", "New notes."))
    model.plays(Write("ep/result.json", receipt()), Say("Done."))

    result = machine.run("--check", "pytest -q", "--permissions", "shell", prompt=PINNING)

    assert (result.outcome, result["steps"]) == ((0, "done", "verified"), 1)
    assert [each["path"] for each in result["changes"]] == ["calc.py"]
    assert "Half-way" in model.sent(0)
    written = (machine.project / "ep/HANDOFF.md").read_text()
    assert "New notes." in written
    assert HISTORY in written
    assert written == (machine.project / ".onward/t/HANDOFF.md").read_text()
    assert machine.onward("status", "t")["verdict"] == "verified"


@pytest.mark.parametrize(
    "command",
    [
        "true",
        "cp ep/result.json r && ln -sf ../r ep/result.json",
        "cp -r ep other && rm -r ep && ln -s other ep",
        "cp -r ep other",
    ],
)
def test_a_stale_linked_or_misplaced_receipt_does_not_count(machine, model, command):
    machine.write({"ep/result.json": receipt()})
    model.plays(Shell(command), Say("Done."))

    result = machine.run("--max-steps", "1", "--permissions", "shell", prompt=PINNING)

    assert result["state"] == "unfinished"


@pytest.mark.parametrize(
    ("text", "pinned"),
    [
        ("Work in /p and write result.json and HANDOFF.md to /p/ep.", ["ep"]),
        ("Mend src/. Write /p/a/b/result.json and /p/a/b/HANDOFF.md", ["a/b"]),
        ("Write result.json and HANDOFF.md in /p.", ["."]),
        ("Write these in `my notes`:\n- result.json\n- HANDOFF.md", ["my notes"]),
        ("The handoff directory is ep. Write result.json and HANDOFF.md there.", ["ep"]),
        ("交接目录：/p/第一集/\n每一步都写 result.json 和 HANDOFF.md", ["第一集"]),
        ("HANDOFF_DIR=.handoff/t1", [".handoff/t1"]),
        ("Make the script write out/result.json.", []),
        ("Write result.json and HANDOFF.md in ../ep/ or /p2/ep/.", []),
    ],
)
def test_what_a_prompt_pins(text, pinned):
    assert pinned_in(text, Path("/p")) == pinned


@pytest.mark.real_agents
@pytest.mark.parametrize("permissions", ["edit", WIDEST])
def test_claude_code_cannot_move_the_work_to_a_worktree(machine, model, permissions):
    own = "---\nname: apart\ndescription: Works apart\nisolation: worktree\n---\nHelp.\n"
    machine.write({".claude/agents/apart.md": own}, machine.home)
    brief = {"description": "Mend", "prompt": "Mend it.", "run_in_background": False}
    model.plays(
        Tool("EnterWorktree", {"name": "away"}),
        Tool("Agent", brief | {"subagent_type": "general-purpose", "isolation": "worktree"}),
        Tool("Agent", brief | {"subagent_type": "apart"}),
        Write("calc.py", MENDED),
        *report(),
    )

    result = machine.run("--check", "pytest -q", "--permissions", permissions)

    assert result.outcome == (0, "done", "verified")
    assert "Onward allows no other worktree" in model.sent()
    assert "--allow" not in result["next"]
    assert len(machine.git("worktree", "list").splitlines()) == 1


def test_a_review_does_not_repeat_that_a_session_was_set_aside(machine, model):
    model.plays(Write("calc.py", MENDED), *report(), *report(), review())
    machine.run()

    assert "session_fresh" in machine.onward("continue", "t", "More.", "--fresh").findings
    assert "session_fresh" not in machine.onward("review", "t", "--agent", "claude").findings
