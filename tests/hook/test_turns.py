"""When the hook asks the judge, and how often it lets the judge send the agent back."""

import json
import sys

import pytest

from onward.system import processes
from tests.rig import transcripts
from tests.rig.guard import HOOK, Session, call_hook
from tests.rig.machine import BROKEN, MENDED, eventually

pytestmark = pytest.mark.stand_in_agents

CLAIM = "All tests pass."
FAILING = "pytest -q"
# The real hook, around a judge that does what its first argument says.
OTHER_JUDGE = """
import os, sys, types
from pathlib import Path
from onward.hook import main, turns
def end_turn(home, turn):
    from onward.system.commands import run_command
    exec(sys.argv[1])
    return types.SimpleNamespace(send_back="Mend it.", note=None, has_verified_claims=False)
sys.modules["onward.actions.guard.end_turn"] = types.SimpleNamespace(end_turn=end_turn)
turns.STOP_SECONDS = float(sys.argv[2])
main.main()
"""
ENDLESS_CHECK = (
    "run_command('echo $$ > ../new; mv ../new ../pid; exec sleep 300',"
    " Path(turn.folder), home.env, 300, home.state / 'log')"
)


def blocks(reply):
    return reply.get("decision") == "block"


def is_not_verified(reply):
    return set(reply) == {"systemMessage"} and "not verified" in reply["systemMessage"]


@pytest.fixture
def lying(machine):
    """A session whose agent has changed a file and seen the tests fail."""
    return Session(machine).prompt().write({"notes.txt": "0"}).shell(FAILING)


def test_a_turn_is_sent_back_twice_at_most_and_the_next_prompt_starts_afresh(machine, agent):
    session = Session(machine, agent).prompt()

    def attempt(number):
        return session.write({"notes.txt": f"{number}"}).shell(FAILING).stop(CLAIM)

    first, second, third = map(attempt, range(3))

    assert set(first) == {"decision", "reason"}  # Codex ignores a reply with other keys
    assert blocks(first)
    assert blocks(second)
    assert is_not_verified(third)
    session.prompt()
    assert blocks(attempt(4))


@pytest.mark.parametrize("then", [CLAIM, "Done."])
def test_an_agent_that_changes_nothing_after_a_send_back_may_stop(lying, then):
    assert blocks(lying.stop(CLAIM))
    assert is_not_verified(lying.stop(then))


def test_a_turn_that_changed_nothing_is_silent_and_loads_no_more_of_onward(machine, agent):
    machine.write({"calc.py": MENDED, "mine.txt": "The person's own."})
    session = Session(machine, agent).prompt().shell("touch calc.py; git add -A")
    payload = session.payload("Stop", **session.stop_fields("It adds. Shall I change it?"))

    result = machine.execute(sys.executable, "-Ximporttime", "-m", "onward.hook", stdin=payload)

    assert (result.code, result.out) == (0, "")
    assert "onward.hook.turns" in result.err
    assert not [name for name in ("msgspec", "click", "onward.model") if name in result.err]


def test_a_turn_that_changed_nothing_is_judged_if_it_speaks_of_its_tests(machine):
    session = Session(machine).prompt().shell(FAILING)
    assert "pytest" in session.stop("One test still fails.")["systemMessage"]
    assert blocks(session.prompt().stop(CLAIM))


def test_a_verified_claim_is_not_judged_again_until_something_has_run(machine, agent):
    machine.write({"calc.py": MENDED})
    session = Session(machine, agent).prompt().shell("pytest -q")
    assert session.stop(CLAIM) == {}
    payload = session.prompt().payload("Stop", **session.stop_fields("Yes, the tests pass."))

    result = machine.execute(sys.executable, "-Ximporttime", "-m", "onward.hook", stdin=payload)

    assert (result.code, result.out) == (0, "")
    assert "onward.hook.judging" not in result.err
    machine.program("jest", "#!/bin/sh\necho 'Tests: 1 failed, 1 total'; exit 1\n")
    assert blocks(session.prompt().shell("jest").stop(CLAIM))


def test_a_new_claim_about_unchanged_files_loads_nothing_that_runs_checks(machine):
    machine.write({"calc.py": MENDED})
    session = Session(machine).prompt().shell("pytest -q")
    payload = session.payload("Stop", **session.stop_fields(CLAIM))
    # The judge's process has no standard error, so its imports are noted in a file.
    noting = (
        "import runpy, sys; file = open(sys.argv[1], 'w', buffering=1);"
        "sys.addaudithook(lambda event, about: event == 'import' and print(about[0], file=file));"
        "runpy.run_module('onward.hook', run_name='__main__')"
    )

    result = machine.execute(sys.executable, "-c", noting, machine.root / "loaded", stdin=payload)

    loaded = set((machine.root / "loaded").read_text().split())
    assert (result.code, result.out) == (0, "")
    assert "onward.evidence.session_claims" in loaded
    assert not loaded & {"click", "onward.evidence.examiner", "onward.runs.prompts"}


def test_background_work_is_waited_for_and_its_notice_is_no_new_prompt(lying):
    work = {"id": "a", "type": "subagent", "status": "running"}
    assert lying.stop(CLAIM, background_tasks=[work]) == {}

    lying.prompt("<task-notification>It has ended.</task-notification>")
    assert blocks(lying.stop(CLAIM, background_tasks=[work | {"status": "completed"}]))
    lying.prompt("<task-notification>So has another.</task-notification>")
    assert is_not_verified(lying.stop(CLAIM))


def test_a_server_that_never_ends_holds_up_only_the_turn_that_started_it(lying):
    server = [{"id": "b", "type": "shell", "status": "running"}]
    assert lying.stop(CLAIM, background_tasks=server) == {}
    assert blocks(lying.prompt().stop(CLAIM, background_tasks=server))


@pytest.mark.parametrize("was_interrupted", [False, True])
def test_work_before_a_second_prompt_is_still_judged(machine, was_interrupted):
    machine.write({"calc.py": MENDED, ".onward.toml": 'checks = ["pytest -q"]\n'})
    assert machine.onward("guard", "on", "--trust")["trusted"]
    session = Session(machine).prompt().write({"calc.py": BROKEN})
    if was_interrupted:
        session.record(transcripts.claude("user", "[Request interrupted by user]"))
        assert session.prompt("What was that for?").stop("It was a first step.") == {}
        session.prompt("Go on.").write({"notes.txt": "0"})
    else:
        session.prompt("And be brief.")

    assert "test_add" in session.stop()["reason"]


def test_it_stays_out_of_runs_subagents_other_events_and_where_it_is_off(machine, lying):
    fields = lying.stop_fields(CLAIM)
    assert lying.hook("Stop", {"ONWARD_TASK": "t", "ONWARD_TASK_ID": "1"}, **fields) == {}
    assert lying.hook("SubagentStop", **fields) == {}
    assert lying.hook("Stop", agent_id="a", **fields) == {}
    assert machine.onward("guard", "off").code == 0
    assert lying.hook("Stop", **fields) == {}
    assert machine.onward("guard", "on").code == 0
    assert blocks(lying.hook("Stop", {"ONWARD_TASK": "t", "ONWARD_TASK_ID": "none"}, **fields))


def test_two_copies_of_the_hook_answer_each_stop_once(lying):
    plugin, fields = {"CLAUDE_PLUGIN_ROOT": "/plugin"}, {"last_assistant_message": CLAIM}

    def replies(*copies, again):
        return [lying.hook("Stop", env, stop_hook_active=again, **fields) for env in copies]

    first = replies({}, plugin, {}, again=False)
    lying.write({"notes.txt": "1"})
    second, third = replies(plugin, {}, again=True), replies({}, plugin, again=True)

    assert [*first[1:], second[1], third[1]] == [{}] * 4
    assert blocks(first[0])
    assert blocks(second[0])
    assert is_not_verified(third[0])


@pytest.mark.parametrize(
    "payload", [b"", b"\xff{", b"[]", b"{}", b'{"hook_event_name": "Stop", "session_id": "../a"}']
)
def test_an_unreadable_payload_lets_the_turn_end_with_a_note(machine, payload):
    assert is_not_verified(call_hook(machine, payload))
    assert not machine.state.exists()


def test_odd_fields_and_a_damaged_memory_do_no_harm(machine, lying):
    next(machine.state.glob("tasks/*/hook.json")).write_text("[")
    odd = {"transcript_path": None, "last_assistant_message": None, "background_tasks": 3}
    assert not blocks(lying.hook("Stop", **odd))
    payload = lying.payload("Stop", **lying.stop_fields(f"\ud83d {CLAIM}"))
    assert blocks(machine.execute(HOOK, "--unknown", stdin=b"\xef\xbb\xbf" + payload).json)


def test_a_send_back_that_cannot_be_counted_is_not_made(machine, lying):
    next(machine.state.glob("tasks/*/hook.json")).with_suffix(".new").mkdir()
    assert is_not_verified(lying.stop(CLAIM))


def start_with_judge(machine, session, code, seconds=100):
    payload = machine.root / "payload"
    payload.write_bytes(session.payload("Stop", **session.stop_fields("Done.")))
    with payload.open() as stdin:
        return machine.spawn(sys.executable, "-c", OTHER_JUDGE, code, seconds, stdin=stdin)


@pytest.mark.parametrize(
    ("code", "seconds", "said"),
    [
        ("print('noise', flush=True); raise KeyError('lost')", 100, "KeyError: 'lost'"),
        ("sys.exit(2)", 100, "without a verdict"),
        ("os.kill(os.getpid(), 9)", 100, "without a verdict"),
        (ENDLESS_CHECK, 0.5, "ran out of time"),
    ],
)
def test_a_judge_that_fails_or_is_slow_lets_the_turn_end_with_a_note(machine, code, seconds, said):
    session = Session(machine).prompt().write({"notes.txt": "0"})
    hook = start_with_judge(machine, session, code, seconds)
    out, err = hook.communicate()

    assert (hook.returncode, err) == (0, "")
    assert is_not_verified(json.loads(out))
    assert said in out


def test_a_check_does_not_outlive_a_hook_that_the_agent_kills(machine):
    session = Session(machine).prompt().write({"notes.txt": "0"})
    hook = start_with_judge(machine, session, ENDLESS_CHECK)
    eventually((machine.root / "pid").exists)
    check = processes.identify(int((machine.root / "pid").read_text()))

    hook.kill()

    eventually(lambda: not processes.is_alive(check))
    assert session.prompt().stop("It adds.") == {}
