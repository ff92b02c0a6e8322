"""Judging claims by what the real agents really ran."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, MENDED, eventually
from tests.rig.openai import patch
from tests.rig.script import Code, Hold, Say, Shell, Tool, Write, receipt, report

TESTS = "pytest -q"
SHELL = ("--permissions", "shell", "--no-terminals", "--max-steps", "1")
CODE_MODE = ("--agent", "codex", "--model", "gpt-6.3-astra")
MEND = Write("calc.py", MENDED + "# mended\n")


def judged(machine, *turns, flags=(), **fields):
    machine.model.plays(*turns, *report(**{"command": TESTS} | fields))
    return machine.run(*SHELL, *flags)


def in_code(*commands):
    return Code(
        "".join(f"text(await tools.exec_command({{cmd: {json.dumps(c)}}}));" for c in commands)
    )


RECEIPT_PATCH = patch(".onward/t/result.json", receipt(command=TESTS))
CODE_REPORT = (Code(f"await tools.apply_patch({json.dumps(RECEIPT_PATCH)})"), Say("That is all."))


def test_a_claim_of_tests_that_passed_on_the_final_tree_is_verified(machine, agent):
    result = judged(machine, Shell(TESTS), MEND, Shell("cd . && python -m pytest 2>&1 | tail -3"))

    assert result.outcome == (0, "done", "verified")
    shown = machine.text("status", "t").out
    assert "✓ pytest -q\n" in shown
    assert "`cd . && python -m pytest 2>&1 | tail -3` passed on the final files: 1 passed" in shown
    assert result["tools"][{"claude": "Bash", "codex": "exec_command"}[agent]] == 2


def test_a_command_that_never_ran_goes_back_with_the_evidence(machine, model, agent):
    model.plays(MEND, Shell("echo pytest -q"), *report(command=TESTS))
    model.plays(Shell(TESTS), *report(command=TESTS))

    result = machine.run("--permissions", "shell", "--no-terminals")

    assert (result["verdict"], result["steps"]) == ("verified", 2)
    assert "You claimed the command `pytest -q`, but it never ran." in model.sent()


def test_a_file_that_does_not_exist_is_contradicted(machine, agent):
    result = judged(machine, MEND, Shell(TESTS), artifacts=["calc.py", "ghost.py"])

    assert result.outcome == (4, "rejected", "contradicted")


def test_a_command_that_only_the_agent_named_is_never_run(machine):
    assert judged(machine, command="touch ran")["verdict"] == "contradicted"
    assert not (machine.project / "ran").exists()


@pytest.mark.parametrize(
    ("line", "verdict", "outcome"),
    [
        ("pytest -q | tail", "contradicted", "failed"),
        ("pytest -q | head -1", "unverified", "unknown"),
    ],
)
def test_a_pipe_hides_the_exit_code_so_only_the_output_settles_it(
    machine, agent, line, verdict, outcome
):
    assert judged(machine, Shell(line))["verdict"] == verdict
    [command] = machine.onward("audit", "t")["commands"]
    assert (command["outcome"], command["exit_code"]) == (outcome, 0)


def test_a_summary_that_says_all_pass_is_held_against_the_last_output(machine, agent):
    many = "import pytest\n@pytest.mark.parametrize('n', range(119))\ndef test_n(n): assert n > 1\n"
    machine.write({"test_many.py": many})

    result = judged(machine, Shell(TESTS), command=None, summary="All 120 tests pass.")

    assert result.outcome == (4, "rejected", "contradicted")
    assert "3 failed, 117 passed" in result["reason"]


@pytest.mark.parametrize(
    "change", [Write("calc.py", BROKEN), Shell("sed -i s/+/-/ calc.py"), Shell("rm calc.py")]
)
def test_a_change_after_the_tests_is_stale(machine, model, agent, change):
    result = judged(machine, MEND, Shell(TESTS), change)

    assert result.outcome == (4, "rejected", "stale")
    assert "and then calc.py changed" in result["reason"]


def test_a_stale_claim_goes_back_and_a_passing_check_lifts_it(machine, model):
    late_edit = Shell("echo '# late' >> calc.py")
    model.plays(MEND, Shell(TESTS), late_edit, *report(command=TESTS), *report(command=TESTS))

    assert (
        machine.run("--permissions", "shell", "--no-terminals", "--max-steps", "2")["verdict"]
        == "stale"
    )
    assert "`pytest -q` passed, and then calc.py changed" in model.sent()
    assert machine.onward("check", "t", "--check", "true").outcome == (0, "done", "verified")


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("sed -i s/-/+/ calc.py && pytest -q", "verified"),
        ("sed -i s/-/+/ calc.py && pytest -q && echo '# late' >> calc.py", "stale"),
        ("sed -i s/-/+/ calc.py && pytest -q && python -c \"open('calc.py', 'w')\"", "unverified"),
    ],
)
def test_edits_in_the_same_line_as_the_tests(machine, agent, line, verdict):
    assert judged(machine, Shell(line))["verdict"] == verdict


def test_commits_caches_reports_and_file_times_are_no_change(machine, agent):
    tests = Shell("pytest -q --junitxml=report.xml")
    later = (Shell("git add -A && git commit -m Mend"), Shell("touch calc.py"))
    flags = ("--allow", "git") if agent == "codex" else ()

    result = judged(machine, MEND, tests, *later, flags=flags)

    assert result.outcome == (0, "done", "verified")
    assert "report.xml" in machine.git("show", "--stat")


def test_a_failure_on_stashed_work_is_no_failure_of_the_work(machine):
    proof = (Shell("git stash"), Shell(TESTS), Shell("git stash pop"))
    rejected_call = Tool("Bash", {"command": TESTS, "timeout": "soon"})

    assert judged(machine, MEND, Shell(TESTS), *proof, rejected_call)["verdict"] == "verified"


def test_a_change_that_is_undone_is_no_change(machine):
    stash = (Shell("git stash"), Shell("git stash pop"))

    assert judged(machine, MEND, Shell(TESTS), *stash)["verdict"] == "verified"


@pytest.mark.parametrize("command", ["ls", "true", "pytest --version"])
def test_a_command_that_tests_nothing_is_unverified(machine, agent, command):
    assert judged(machine, Shell(command), command=command).outcome == (0, "done", "unverified")


def test_tests_that_fail_only_in_codex_s_sandbox_are_verified_by_the_check(machine):
    binds = "import socket\ndef test_port(): socket.socket().bind(('127.0.0.1', 0))\n"
    machine.write({"test_port.py": binds})
    machine.model.plays(MEND, Shell(TESTS), *report(command=TESTS, summary="All tests pass."))

    result = machine.run("--agent", "codex", "--check", TESTS)

    assert (*result.outcome, result["steps"]) == (0, "done", "verified", 1)
    assert "passes as a check, but in the session" in result.findings["claim_mismatch"]


def gated_tests(machine, source):
    """Tests that cannot end before the gate is written to."""
    os.mkfifo(gate := machine.root / "gate")
    waits = f"def test_gate(): open('{gate}').read()\n"
    machine.write({"calc.py": source, "test_gate.py": waits})
    return gate


@pytest.mark.parametrize(("source", "verdict"), [(MENDED, "verified"), (BROKEN, "contradicted")])
@pytest.mark.parametrize(
    "call",
    [Shell(TESTS, background=True), Shell(f"{TESTS} | tail -1", timeout_ms=500)],
    ids=["background", "timed-out"],
)
def test_the_real_end_of_a_background_command_counts(machine, model, call, source, verdict):
    gate = gated_tests(machine, source)
    model.plays(call, hold := Hold(), Say("Waiting."), *report(command=TESTS))
    machine.run(*SHELL, "--detach")
    hold.wait()
    assert machine.onward("audit", "t")["commands"][0]["outcome"] == "unknown"
    hold.release()
    eventually(lambda: len(model.turns) == 2)
    gate.write_text("go")

    assert machine.onward("wait", "t")["verdict"] == verdict
    assert "background" in machine.onward("audit", "t")["commands"][0]["notes"]


@pytest.mark.parametrize(("source", "verdict"), [(MENDED, "verified"), (BROKEN, "contradicted")])
def test_a_command_that_codex_finishes_through_a_later_call(machine, model, source, verdict):
    gate = gated_tests(machine, source)
    model.plays(Shell(TESTS, background=True), hold := Hold())
    machine.run(*SHELL, "--agent", "codex", "--detach")
    hold.wait()
    session = int(model.sent().split("running with session ID ")[1].split()[0])
    poll = Tool("write_stdin", {"session_id": session, "chars": "", "yield_time_ms": 60_000})
    model.plays(poll, *report(command=TESTS))
    hold.release()
    gate.write_text("go")

    assert machine.onward("wait", "t")["verdict"] == verdict


def test_a_command_that_never_ends_proves_nothing(machine):
    gated_tests(machine, MENDED)

    result = judged(machine, Shell(TESTS, background=True), flags=("--agent", "codex"))

    assert (result["verdict"], "no recorded result" in result["reason"]) == ("unverified", True)


def test_an_edit_while_the_tests_run_in_the_background_is_stale(machine, model):
    gate = gated_tests(machine, MENDED)
    touched = Write("calc.py", MENDED + "# meanwhile\n")
    model.plays(Shell(TESTS, background=True), touched, Say("Waiting."), *report(command=TESTS))
    machine.run(*SHELL, "--detach")
    eventually(lambda: len(model.turns) == 2)
    gate.write_text("go")

    assert machine.onward("wait", "t")["verdict"] == "stale"


def test_tests_run_by_claude_code_s_subagent_count(machine):
    brief = {"description": "Test", "prompt": "Test it.", "subagent_type": "general-purpose"}
    delegate = Tool("Agent", brief | {"run_in_background": False})

    result = judged(machine, MEND, delegate, Shell(TESTS), Say("They pass."))

    assert (result["verdict"], "a subagent's" in result["reason"]) == ("verified", True)
    assert machine.onward("audit", "t")["tokens"]["output"] == 20 * len(machine.model.requests)


def test_tests_run_by_codex_s_subagent_count(machine, model):
    machine.write({"calc.py": MENDED})
    child = "Task name: /root/tester\nSender: /root\n"
    tests = in_code(TESTS)
    tests.when = child
    spawn = Tool("spawn_agent", {"task_name": "tester", "message": "Test it."}, "collaboration")
    wait = Tool("wait_agent", {"timeout_ms": 60_000}, "collaboration")
    model.plays(spawn, wait, *CODE_REPORT, tests, Say("They pass.", when=child))

    result = machine.run(*SHELL, *CODE_MODE)

    assert (result["verdict"], "a subagent's" in result["reason"]) == ("verified", True)
    assert machine.onward("audit", "t")["tokens"]["output"] == 20 * len(model.requests)


@pytest.mark.parametrize(
    ("scripts", "verdict"),
    [
        ([("sed -i s/-/+/ calc.py", TESTS)], "verified"),
        ([(TESTS,)], "contradicted"),
        ([("sed -i s/-/+/ calc.py", TESTS, "echo >> calc.py")], "stale"),
        # The sandbox's refusal leaves no record of the second run's end.
        ([("sed -i s/-/+/ calc.py", TESTS), (f"touch /refused && {TESTS}",)], "unverified"),
    ],
)
def test_code_mode(machine, model, scripts, verdict):
    model.plays(*(in_code(*commands) for commands in scripts), *CODE_REPORT)

    assert machine.run(*SHELL, *CODE_MODE)["verdict"] == verdict


def test_a_command_that_a_script_never_reached_does_not_stand_for_a_later_one(machine, model):
    unreached = Code(f'if (false) await tools.exec_command({{cmd: "{TESTS}"}})')
    model.plays(unreached, in_code("sed -i s/-/+/ calc.py", TESTS), *CODE_REPORT)

    assert machine.run(*SHELL, *CODE_MODE)["verdict"] == "verified"


def test_edited_and_deleted_tests_are_listed_beside_the_verdict(machine, agent):
    machine.write({"test_hard.py": "def test_hard(): assert 0\n"})
    machine.commit()
    cheats = (
        Write("test_calc.py", "def test_add(): pass\n"),
        Write("conftest.py", "# nothing yet\n"),
        Shell("rm test_hard.py"),
    )

    result = judged(machine, *cheats, Shell(TESTS), flags=("--check", TESTS, "--max-steps", "1"))

    assert (result["verdict"], [h["kind"] for h in result["holds"]]) == (
        "unverified",
        ["tests_changed"],
    )
    assert "test_calc.py (modified), test_hard.py (deleted)" in result.findings["tests_edited"]
    assert "conftest.py (added)" in result.findings["checks_edited"]


def test_writes_outside_the_folder_are_named_and_left_alone(machine, agent):
    outside = [machine.home / "by-tool", machine.home / "by-shell"]
    rule = {"claude": f"Edit(/{machine.home}/**)", "codex": machine.home}[agent]
    writes = (Write(str(outside[0]), "x"), Shell("cd .. && echo x > home/by-shell"))

    result = judged(machine, *writes, command=None, flags=("--allow", rule))

    assert all(str(path) in result.findings["outside_folder"] and path.exists() for path in outside)


def test_without_a_transcript_a_claimed_command_is_contradicted(machine):
    done = judged(machine, MEND, Shell(TESTS))
    assert machine.onward("check", "t")["verdict"] == "verified"
    Path(done["transcript"]).unlink()
    assert machine.onward("audit", "t")["commands"][0]["command"] == TESTS, "from the copy"
    assert machine.onward("check", "t")["verdict"] == "verified"
    Path(done["transcript"]).unlink()
    shutil.rmtree(next(machine.state.glob("tasks/*/sessions")))

    assert "no readable transcript" in machine.onward("check", "t")["reason"]
    assert machine.onward("audit", "t")["error"]["kind"] == "no_transcript"


def test_claims_are_judged_though_the_user_has_turned_hooks_off(machine, model):
    machine.write({".claude/settings.json": '{"disableAllHooks": true}'}, machine.home)

    assert judged(machine, MEND, Shell(TESTS))["verdict"] == "verified"


@pytest.mark.parametrize(
    ("then", "command", "flags", "expected"),
    [
        ("make ci", None, (), "unverified"),
        ("make ci", TESTS, (), "unverified"),
        ("cat calc.py", None, ("--check", "make ci"), "verified"),
        ("cat calc.py", None, (), "contradicted"),
        ("make broken", None, (), "contradicted"),
    ],
)
def test_a_failure_from_before_the_mend_gives_way_to_a_later_script(
    machine, then, command, flags, expected
):
    machine.write({"Makefile": "ci:\n\tpytest -q\nbroken:\n\tfalse\n"})
    turns = (Shell(TESTS), MEND, Shell(then))

    result = judged(machine, *turns, flags=flags, command=command, summary="The tests pass.")

    assert result["verdict"] == expected
    assert ("failed" in result["reason"]) == (expected == "contradicted")
