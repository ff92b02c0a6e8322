"""Picking work up again: leases, sessions, roles and usage limits."""

import json
import os
import pty
import select
import shlex
import shutil
import signal
import termios
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from onward.system import processes
from tests.rig.first_start import skip_first_questions
from tests.rig.machine import MENDED, VENV_BIN, eventually
from tests.rig.script import Hold, Refuse, Say, Shell, Tool, Write, report, usage_limit

pytestmark = pytest.mark.stand_in_agents

OUTSIDE = {"claude": ("claude", "-p"), "codex": ("codex", "exec")}
OTHER = {"claude": "codex", "codex": "claude"}


def iso(timestamp):
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_ten_racing_continues_start_one_agent(machine, model):
    model.plays(*report(), hold := Hold(), *report(), *report())
    machine.run()

    callers = [
        machine.spawn(
            "onward", "continue", "t", f"Note {n}.", "--json", "--detach", "--owner", owner
        )
        for n, owner in enumerate(["ada", "bob"] * 5)
    ]
    answers = [json.loads(caller.communicate()[0]) for caller in callers]
    hold.wait()

    admitted = {n: answer for n, answer in enumerate(answers) if "error" not in answer}
    [holder] = {answer["lease"]["owner"] for answer in admitted.values()}
    assert (len(admitted), len({answer["run"] for answer in admitted.values()})) == (5, 1)
    assert all(holder in answer["error"]["message"] for answer in answers if "error" in answer)
    assert len(model.requests) == 3, "the first run's two, and one agent waiting"
    hold.release()
    assert machine.onward("wait", "t")["state"] == "done"
    assert [n for n in range(10) if f"Note {n}." in model.sent()] == list(admitted)


def test_a_lease_keeps_others_out_until_it_is_released_or_expires(machine, model):
    model.plays(*report())
    assert machine.run()["lease"] is None

    assert machine.onward("task", "claim", "t", "--owner", "ada")["lease"]["owner"] == "ada"
    for refused in (
        ("continue", "t"),
        ("task", "claim", "t"),
        ("task", "release", "t"),
        ("open", "t"),
    ):
        error = machine.onward(*refused, env={"ONWARD_OWNER": "bob"})["error"]
        assert (error["kind"], "claimed by ada until 20" in error["message"]) == ("task_held", True)
    assert machine.run()["error"]["kind"] == "task_held"
    assert "(claimed by ada)" in machine.text("status").out
    assert machine.onward("task", "release", "t", env={"ONWARD_OWNER": "ada"})["lease"] is None

    machine.onward("task", "claim", "t", "--owner", "bob", "--ttl", "1")
    eventually(lambda: machine.onward("status", "t")["lease"] is None)
    assert machine.onward("task", "claim", "t", "--owner", "ada").code == 0
    assert machine.onward("task", "release", "t", "--force")["lease"] is None


def test_a_live_run_renews_its_lease(machine, model):
    model.plays(*report(), hold := Hold(), *report())
    machine.run()
    claimed = machine.onward("task", "claim", "t", "--owner", "ada", "--ttl", "4")["lease"]
    machine.onward("continue", "t", "More.", "--owner", "ada", "--detach")

    past_its_end = machine.onward("wait", "t", "--timeout", "4.5")["lease"]
    refusal = machine.onward("task", "claim", "t", "--owner", "bob")["error"]
    hold.release()

    assert past_its_end["expires"] > claimed["expires"]
    assert "claimed by ada while its run lasts" in refusal["message"]
    assert machine.onward("wait", "t")["lease"]["owner"] == "ada"


def test_close_keeps_the_sessions_and_clears_the_lease(machine, model):
    model.plays(hold := Hold(), *report(), *report())
    machine.run("--detach")
    assert machine.onward("task", "close", "t")["error"]["kind"] == "task_busy"
    hold.release()
    session = machine.onward("wait", "t")["session"]
    machine.onward("task", "claim", "t", "--owner", "ada")

    closed = machine.onward("task", "close", "t")

    assert (closed["task_state"], closed["lease"], closed["session"]) == ("closed", None, session)
    assert machine.text("status").out == "1 closed (--all)\n"
    assert machine.onward("continue", "t")["error"]["kind"] == "task_closed"
    assert machine.onward("task", "reopen", "t")["task_state"] == "active"
    assert machine.onward("continue", "t", "More.")["session"] == session


def test_status_lists_first_what_needs_a_person(machine, model):
    model.plays(*report("NEEDS_USER_INPUT", task="asks"), *report(task="done"), hold := Hold())
    machine.run(task="asks")
    machine.run(task="done")
    machine.run("--detach", task="works")
    hold.wait()

    assert [each["task"] for each in machine.onward("status").json] == ["asks", "works", "done"]


@pytest.mark.real_agents
def test_a_moved_folder_is_found_again_and_the_same_session_resumes(machine, model, agent):
    model.plays(Shell("echo in-the-old-place"), *report(), Shell("touch here"), *report())
    first = machine.run()
    old, new = machine.project, machine.root / "新 place"
    shutil.copytree(old, new)
    assert machine.onward("continue", "t", "-C", new)["error"]["kind"] == "task_conflict"
    shutil.rmtree(old)
    machine.project = model.folder = new

    assert "-C" in machine.onward("continue", "t")["error"]["hint"]
    moved = machine.onward("continue", "t", "Go on.", "-C", new, cwd=machine.home)

    assert (moved["state"], moved["session"]) == ("done", first["session"])
    assert (moved["folder"], moved["handoff_dir"]) == (str(new), f"{new}/.onward/t")
    assert "in-the-old-place" in model.sent()
    assert ((new / "here").exists(), old.exists()) == (True, False)


@pytest.mark.real_agents
def test_a_deleted_session_is_restored_and_resumes(machine, model, agent):
    model.plays(Shell("echo long-ago"), Shell("seq 1 20000"), *report(), *report())
    first = machine.run("--permissions", "shell", "--no-terminals")
    sessions = machine.home / {"claude": ".claude/projects", "codex": ".codex/sessions"}[agent]
    files = [path for path in sessions.rglob("*") if path.is_file()]
    shutil.rmtree(sessions)

    resumed = machine.onward("continue", "t", "Go on.")

    assert (resumed["session"], "session_restored" in resumed.findings) == (first["session"], True)
    assert "echo long-ago" in model.sent()
    assert all(path.exists() for path in files)


def test_a_session_that_will_not_resume_gives_way_to_one_from_the_handoff(machine, model, agent):
    notes = Write(".onward/t/HANDOFF.md", "## Learnings\n- The cache lies.\n")
    model.plays(notes, *report(), *report())
    first = machine.run()
    Path(first["transcript"]).unlink()
    shutil.rmtree(next(machine.state.glob("tasks/*/sessions")))

    resumed = machine.onward("continue", "t", "Now the docs.", "--max-steps", "1")

    assert (resumed["state"], resumed["session"] != first["session"]) == ("done", True)
    assert "a new one starts from the handoff" in resumed.findings["session_lost"]
    for text in ("The cache lies.", "Make the failing test pass.", "Now the docs."):
        assert text in model.sent()


def test_the_other_agent_is_briefed_with_the_handoff_and_a_bounded_digest(machine, model, agent):
    notes = Write(".onward/t/HANDOFF.md", "## Learnings\n- The cache lies.\n")
    model.plays(Shell("pytest -q"), notes, report("BLOCKED")[0], Say("Rambling. " * 50_000))
    first = machine.run("--check", "pytest -q", "--max-steps", "1")
    model.plays(Write("calc.py", MENDED), *report())

    second = machine.onward("continue", "t", "--agent", OTHER[agent])

    prompt = (machine.state / "runs" / second["run"] / "step-1/prompt.md").read_text()
    assert (second["agent"], second["verdict"]) == (OTHER[agent], "verified")
    assert prompt.strip() in model.sent()
    assert len(prompt) < 20_000
    for text in ("The cache lies.", "last failing command: `pytest -q`", "[agent] Rambling."):
        assert text in prompt
    history = Path(second["handoff_dir"], "HANDOFF.md").read_text().partition("HISTORY:\n")[2]
    assert history == f"- {first['transcript']}\n- {second['transcript']}\n"


def test_each_role_has_its_own_session_and_agent(machine, model):
    model.plays(*report(), *report(), *report(), *report())
    built = machine.run()

    reviewed = machine.onward("continue", "t", "Review.", "--role", "review", "--agent", "codex")
    back = machine.onward("continue", "t", "Mend it.")
    again = machine.onward("continue", "t", "And now?", "--role", "review")

    assert (back["session"], back["agent"]) == (built["session"], "claude")
    assert (again["session"], again["agent"]) == (reviewed["session"], "codex")
    assert [each["role"] for each in again["sessions"]] == ["implement", "review"]


@pytest.mark.real_agents
def test_a_limit_stops_the_run_with_its_reset_time_and_limited_picks_it_up(machine, model, agent):
    resets_at = int(time.time()) + 7200
    model.plays(usage_limit(agent, resets_at), usage_limit(agent, resets_at), *report(task="fine"))
    stopped = machine.run()
    machine.run(task="held")
    machine.run(task="fine")
    machine.onward("task", "claim", "held", "--owner", "bob")

    assert (stopped.code, stopped["state"], stopped["resets_at"]) == (
        3,
        "unfinished",
        iso(resets_at),
    )
    assert iso(resets_at)[:16].replace("T", " ") in machine.text("status", "t").out
    model.plays(*report())
    picked = machine.onward("continue", "--limited")

    assert [(each["task"], each["state"]) for each in picked.json] == [
        ("t", "done"),
        ("held", "unfinished"),
    ]
    assert "Make the failing test pass." in model.sent()


@pytest.mark.real_agents
def test_a_limit_worded_with_a_local_time_and_zone(machine, model):
    resets = (datetime.now(ZoneInfo("Asia/Tokyo")) + timedelta(hours=3)).replace(second=0)
    message = f"You've hit your session limit · resets {resets:%-I:%M%P} (Asia/Tokyo)"
    model.plays(*[Refuse(429, {"message": message}, {"retry-after": "3600"}) for _ in range(2)])

    stopped = machine.run(task="stops")
    machine.run("--on-limit", "wait", "--detach")
    waiting = machine.reaches("limited")

    assert (stopped["state"], waiting.code) == ("unfinished", 8)
    assert stopped["resets_at"] == waiting["resets_at"] == iso(resets.timestamp())
    assert machine.onward("stop", "t")["state"] == "stopped"


@pytest.mark.real_agents
def test_with_wait_the_run_goes_on_by_itself_after_the_reset(machine, model, agent):
    resets_at = int(time.time()) + 8
    model.plays(usage_limit(agent, resets_at), hold := Hold(), *report())
    machine.run("--on-limit", "wait", "--max-steps", "1", "--detach")

    assert machine.reaches("limited")["resets_at"] == iso(resets_at)
    hold.wait()
    assert time.time() >= resets_at
    hold.release()
    assert machine.onward("wait", "t")["state"] == "done"


@pytest.mark.real_agents
def test_with_switch_the_other_agent_takes_over_once(machine, model, agent):
    later = int(time.time()) + 7200
    model.plays(Shell("echo so-far"), usage_limit(agent, later), *report())

    switched = machine.run("--on-limit", "switch", "--max-steps", "1")

    assert (switched["state"], switched["agent"]) == ("done", OTHER[agent])
    assert "<conversation-digest>" in model.sent()
    model.plays(usage_limit(OTHER[agent], later), usage_limit(agent, later))
    assert machine.onward("continue", "t", "More.")["problem"]["kind"] == "usage_limit"


@pytest.mark.real_agents
def test_a_session_from_outside_is_listed_adopted_and_resumed(machine, model, agent):
    model.plays(Say("Older."), Say("我们用令牌桶限流。"), *report())
    machine.execute(*OUTSIDE[agent], "An older one.")
    machine.execute(*OUTSIDE[agent], "Plan the Rate limiter.")

    [found] = machine.onward("sessions", "--search", "rate 令牌").json
    adopted = machine.onward("task", "adopt", "--task", "t")
    resumed = machine.onward("continue", "t", "Build it.")

    assert (found["agent"], found["title"]) == (agent, "Plan the Rate limiter.")
    assert (found["folder"], found["tokens"]["output"]) == (str(machine.project), 20)
    assert (adopted["session"], adopted["state"]) == (found["session"], "idle")
    assert (resumed["session"], resumed["state"]) == (found["session"], "done")
    assert "令牌桶" in model.sent()
    assert (resumed["tokens"]["output"], resumed["cost_usd"] in (None, 0.0021)) == (40, True)
    newest, older = machine.onward("sessions").json
    audit = machine.onward("audit", "t")
    assert (newest["tools"], newest["tokens"]) == (audit["tools"], audit["tokens"])
    assert machine.onward("sessions", "--search", "receipt").json == [], "Onward's own words"

    def adopt(*arguments):
        return machine.onward("task", "adopt", *arguments).json

    assert adopt(newest["session"], "--task", "u")["error"]["kind"] == "session_taken"
    assert adopt(older["session"], "--task", "t")["error"]["kind"] == "role_taken"
    machine.onward("task", "close", "t")
    assert adopt(newest["session"], "--task", "u")["task"] == "u"
    assert machine.onward("task", "reopen", "t")["error"]["kind"] == "session_taken"
    machine.onward("task", "close", "u")
    machine.onward("task", "reopen", "t")
    assert len(adopt(older["session"], "--task", "t", "--role", "brainstorm")["sessions"]) == 2


@pytest.mark.real_agents
def test_an_agent_adopts_its_own_session_which_is_not_resumed_while_live(machine, model, agent):
    flags = {"claude": ("--allowedTools", "Bash"), "codex": ("-s", "danger-full-access")}[agent]
    onward = shlex.quote(str(VENV_BIN / "onward"))  # Codex's login shell has its own PATH
    adopt = Shell(f"cd .. && {onward} task adopt --task t")
    model.plays(adopt, hold := Hold(), Say("Bye."), *report())
    outside = machine.spawn(*OUTSIDE[agent], "Adopt yourself.", *flags)
    hold.wait()

    for command in ("continue", "open"):
        assert machine.onward(command, "t")["error"]["kind"] == "session_live"
    hold.release()
    outside.communicate()

    resumed = machine.onward("continue", "t")
    assert (resumed["state"], resumed["folder"]) == ("done", str(machine.project))


@pytest.mark.real_agents
def test_open_shows_the_agent_s_own_interface_under_the_task_s_lock(machine, model, agent):
    model.plays(report()[0], Say("Remember-this-line"))
    machine.run()
    skip_first_questions(machine)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 120))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = machine.env | {"TERM": "xterm-256color", "ONWARD_OWNER": "ada"}
    opened = machine.spawn("onward", "open", "t", env=env, start_new_session=True, **streams)
    screen = bytearray()

    def draw():
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return screen

    def quit_it():
        os.write(ours, b"\x03")
        return draw() and opened.poll() is not None

    try:
        eventually(lambda: b"Remember-this-line" in draw())
        refusal = machine.onward("continue", "t", "More.")["error"]
        eventually(quit_it)
    finally:
        processes.end_family(filter(None, [processes.identify(opened.pid)]), grace=0)
        os.close(ours)
        os.close(theirs)

    assert "open in ada's terminal" in refusal["message"]
    assert opened.returncode == 0
    assert machine.onward("task", "close", "t").code == 0


@pytest.mark.parametrize("arguments", [(), ("t", "--limited")])
def test_continue_needs_a_task_or_limited(bare_machine, arguments):
    assert bare_machine.onward("continue", *arguments).code == 2


def test_the_handoff_is_completed_after_every_step(machine, model, agent):
    notes = "# Sums\n\nSTATUS: DONE\n\n## 下一步\n1. Mend add.\n\n## Ideas\nUse `calc.py`.\n"
    model.plays(Write(".onward/t/HANDOFF.md", notes), *report(), hold := Hold())
    model.plays(Write("calc.py", MENDED), *report(summary="Mended."))
    machine.run("--check", "pytest -q", "--detach")
    hold.wait()
    file = machine.project / ".onward/t/HANDOFF.md"
    between = file.read_text()
    hold.release()
    done = machine.onward("wait", "t")

    assert "status: in_progress\n" in between
    assert "The verdict is contradicted" in between
    assert "STATUS: DONE" not in between
    final = file.read_text()
    assert "contradicted" not in final
    assert f"git_commit: {machine.git('rev-parse', 'HEAD')}" in final.replace('"', "")
    for text in ("# Sums", "1. Mend add.", "## Ideas", "verdict is verified", "STATUS: DONE\n"):
        assert final.count(text) == 1
    assert f"LAST_TRANSCRIPT: {done['transcript']}\n" in final
    checked = machine.onward("handoff", "check")
    assert (checked["file"], checked["scenario"], checked["drift"]) == (str(file), "complete", [])


@pytest.mark.real_agents
def test_an_agent_cut_off_by_a_limit_still_leaves_a_useful_handoff(machine, model, agent):
    plan = [{"step": "Read", "status": "completed"}, {"step": "Mend add", "status": "in_progress"}]
    if agent == "codex":
        model.plays(Tool("update_plan", {"plan": plan}))
    model.plays(
        Write("new.py", "x\n"), Shell("pytest -q"), usage_limit(agent, int(time.time()) + 9999)
    )
    machine.run("--check", "pytest -q")

    checked = machine.onward("handoff", "check")

    first_step = {"codex": "Mend add", "claude": "Find out why `pytest -q` fails"}[agent]
    assert (checked["scenario"], checked["next_steps"][0]) == ("incomplete", first_step)
    assert {"path": "new.py", "state": "present"} in checked["artifacts"]
    assert "The first request: Make the failing test pass." in Path(checked["file"]).read_text()


@pytest.mark.real_agents
def test_an_adopted_plan_reaches_every_later_session(machine, model):
    model.plays(Say("PLAN: a token bucket."), *report(), *report())
    machine.execute("claude", "-p", "Think about rate limits.")
    machine.onward("handoff", "write", "--from", "-", "--yes", stdin=b"Approved: use Redis.")
    machine.onward("task", "adopt", "--task", "t", "--role", "brainstorm")

    machine.onward("continue", "t", "Build it.", "--role", "implement", "--agent", "codex")
    assert all(text in model.sent() for text in ("[agent] PLAN: a token", "Approved: use Redis."))
    machine.onward("continue", "t", "--agent", "claude")
    assert "Think about rate limits." in model.sent()


@pytest.mark.real_agents
def test_a_run_that_died_waiting_for_a_limit_has_fresh_steps_and_is_picked_up(machine, model):
    model.plays(Write(".onward/t/HANDOFF.md", "## Next Steps\nNone.\n"), *report())
    model.plays(usage_limit("claude", int(time.time()) + 9999), *report())
    machine.run()
    machine.onward("continue", "t", "Add sub.", "--on-limit", "wait", "--detach")
    machine.reaches("limited")
    processes.send(machine.stored_run().progress.supervisor, signal.SIGKILL)
    machine.reaches("lost")

    assert "Add sub." in machine.onward("handoff", "check")["next_steps"][0]
    assert [each["state"] for each in machine.onward("continue", "--limited").json] == ["done"]


def test_another_role_neither_buries_a_question_nor_completes_the_work(machine, model):
    model.plays(*report("NEEDS_USER_INPUT", question="Which?"), *report("BLOCKED"), *report())
    machine.run("--max-steps", "1")
    review = ("continue", "t", "Review it.", "--role", "review")

    assert machine.onward(*review)["error"]["kind"] == "answer_needed"
    assert machine.run("--role", "review", prompt="Review it.")["error"]["kind"] == "answer_needed"
    machine.onward("continue", "t", "The first.")
    assert machine.onward(*review)["state"] == "done"
    assert machine.onward("handoff", "check")["status"] != "complete"


@pytest.mark.parametrize(("size", "kept"), [(10, False), (200_000, True)])
@pytest.mark.real_agents
def test_an_overflowing_context_is_blamed_on_the_session_or_the_message(machine, model, size, kept):
    overflow = {"type": "invalid_request_error", "message": "prompt is too long: 999999 tokens"}
    model.plays(*report())
    first = machine.run()
    model.plays(Refuse(400, overflow), *report())

    result = machine.onward("continue", "t", "-", stdin=b"x" * size)

    assert (result["session"] == first["session"], "session_lost" in result.findings) == (
        kept,
        not kept,
    )
    assert "undelivered" not in result.findings


@pytest.mark.real_agents
def test_what_was_asked_in_a_session_joins_the_task_that_adopts_it(machine, model):
    model.plays(*report(), Say("Noted."))
    machine.run(prompt="Build it.")
    machine.execute("claude", "-p", "Never use Redis.")

    for _ in range(2):
        assert machine.onward("task", "adopt", "--task", "t", "--role", "brainstorm").code == 0

    with machine.registry() as registry:
        asked = [each.text for each in registry.task("t").history.messages]
    assert asked == ["Build it.", "Never use Redis."]
