"""`audit` and `watch` on sessions that the real agents wrote, outside Onward too."""

import json
import signal
import sys

import psutil

from tests.rig import mcp_server
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Hold, Say, Shell, Tool, Write, report
from tests.rig.transcripts import claude_shell, save

SKILL = "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.\n"
OUTSIDE = {
    "claude": ("claude", "-p", "Look.", "--allowedTools", "Bash"),
    "codex": ("codex", "exec", "Look."),
}


def only_transcript(machine):
    [path] = [*machine.home.glob(".claude/projects/*/*.jsonl"), *machine.home.rglob("rollout-*")]
    return path


def test_an_audit_tells_what_happened(machine, model, agent):
    server = {"command": sys.executable, "args": [mcp_server.__file__]}
    machine.write({f".{agent}/skills/tidy/SKILL.md": SKILL}, machine.home)
    machine.write({".claude.json": json.dumps({"mcpServers": {"notes": server}})}, machine.home)
    machine.execute("codex", "mcp", "add", "notes", "--", sys.executable, mcp_server.__file__)
    reads = {"claude": Tool("Skill", {"skill": "tidy"}), "codex": Shell("cat calc.py")}[agent]
    model.plays(reads, Tool("ping", namespace="mcp__notes"), Shell("pytest -q"))
    model.plays(Write("calc.py", MENDED), Write("../home/no", "x"), *report())
    run = machine.run("--check", "pytest -q", prompt="Use $tidy here.")

    found = machine.onward("audit", "t")

    assert (found["agent"], found["session"]) == (agent, run["session"])
    assert found["request"] == "Use $tidy here."
    assert found["skills"] == run["skills"] == ["tidy"]
    assert found["mcp_calls"] == {"mcp__notes__ping": 1}
    assert found["tools"] == run["tools"]
    assert found["files_read"] == [f"{machine.project}/calc.py"]
    assert found["files_written"] == [
        f"{machine.project}/{n}" for n in ("calc.py", ".onward/t/result.json")
    ]
    assert found["commands"][-1] == {
        "command": "pytest -q",
        "outcome": "failed",
        "exit_code": 1,
        "notes": [],
        "kind": "test",
    }
    assert [denial["detail"].rpartition("/")[2] for denial in found["denials"]] == ["no"]
    assert (found["tokens"], found["damaged_lines"]) == (run["tokens"], 0)
    for name in (run["session"], run["session"][:13], run["transcript"]):
        assert machine.onward("audit", name).json == found.json | {"task_verdict": None}
    screen = machine.text("audit", "t").out
    assert len(screen.splitlines()) <= 24
    assert f"\nVerdict   {screen.split(':')[0].lower()}: " in screen
    assert "✗ pytest -q  exit 1" in screen
    timeline = machine.text("audit", "t", "--timeline").out
    assert ("user: Use $tidy here." in timeline, "agent: That is all." in timeline) == (True, True)


def test_a_compacted_session_keeps_its_history_and_counts_the_compaction(machine, model):
    machine.write({".claude/skills/tidy/SKILL.md": SKILL}, machine.home)
    model.plays(Shell("echo before"), Say("One."), Say("<summary>So far.</summary>"))
    machine.execute("claude", "-p", "/tidy now")
    session = only_transcript(machine).stem
    machine.execute("claude", "-p", "/compact", "--resume", session)

    found = machine.onward("audit", session)

    assert (found["compactions"], found["commands"][0]["command"]) == (1, "echo before")
    assert (found["request"], found["skills"]) == ("/tidy now", ["tidy"])
    assert found["tokens"]["output"] == 3 * 20


def test_watch_follows_a_session_that_onward_did_not_start(machine, model, agent):
    model.plays(Shell("echo earlier"), hold := Hold(), Shell("ls no-such-file"), Say("The end."))
    machine.spawn(*OUTSIDE[agent])
    hold.wait()
    path = eventually(
        lambda: "earlier" in (found := only_transcript(machine)).read_text() and found
    )
    with path.open("a") as transcript:  # far more than the watcher reads to start up
        transcript.write((json.dumps({"type": "padding", "text": "x" * 1000}) + "\n") * 30_000)

    watcher = machine.spawn("onward", "watch", path.stem[-36:])
    assert "Following" in watcher.stderr.readline()
    hold.release()
    lines = [watcher.stdout.readline()]
    while "The end." not in lines[-1]:
        lines.append(watcher.stdout.readline())
    bytes_read = psutil.Process(watcher.pid).io_counters().read_chars
    watcher.send_signal(signal.SIGINT)

    assert [line[10] for line in lines if "ls no-such-file" in line] == ["→", "✗"]
    assert "earlier" not in "".join(lines)
    assert bytes_read < 15_000_000
    assert watcher.wait(30) == 130
    assert machine.onward("watch", path, "--timeout", "0")["events"] == 0


def test_watch_shows_the_end_of_the_call_that_was_running(bare_machine):
    start, end = claude_shell("pytest -q", "1 failed", 1)
    path = save(bare_machine.root / "s.jsonl", start)
    watcher = bare_machine.spawn("onward", "watch", path)
    watcher.stderr.readline()

    with path.open("a") as transcript:
        print(json.dumps(end), file=transcript)

    assert watcher.stdout.readline().endswith("✗ Bash pytest -q\n")
