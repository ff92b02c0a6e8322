"""Sessions that cannot go on, or that the user sets aside, give way to one from the handoff."""

from contextlib import closing

import pytest

from onward.agents.refusals import is_for_another_account, rejects_history
from tests.rig.board import Board
from tests.rig.machine import AGENTS_BIN
from tests.rig.mcp_client import Client
from tests.rig.script import Hold, Refuse, Shell, Write, report

pytestmark = pytest.mark.stand_in_agents

NOTES = Write(".onward/t/HANDOFF.md", "## Learnings\n- The cache lies.\n")
BRIEFED = ("The cache lies.", "Make the failing test pass.", "Now the docs.")
UNPAIRED = {
    "claude": "messages.2: `tool_use` ids were found without `tool_result` blocks immediately "
    "after: toolu_1. Each `tool_use` block must have a corresponding `tool_result` block.",
    "codex": "No tool output found for function call call_1.",
}
OTHER_ACCOUNT = (
    "Error: this conversation is from ada@corp.example. "
    "To continue on the current sign-in, add --allow-account-switch (same session)"
)


def bad_request(message, when=""):
    return Refuse(400, {"type": "invalid_request_error", "message": message}, when=when)


def first_session(machine, *flags):
    machine.model.plays(NOTES, *report())
    return machine.run(*flags)["session"]


def is_briefed(model):
    return all(text in model.sent() for text in BRIEFED)


@pytest.mark.real_agents
def test_a_rejected_history_gives_way_to_the_handoff(machine, model, agent):
    model.plays(Shell("echo only-in-history-$((6 * 7))"))
    first = first_session(machine, "--permissions", "shell", "--no-terminals")
    refusal = bad_request(UNPAIRED[agent], when="only-in-history-42")
    model.plays(*[refusal] * 50, *report())  # Claude Code sends the request a dozen times

    done = machine.onward("continue", "t", "Now the docs.", "--max-steps", "1")

    assert (done["state"], done["session"] != first, is_briefed(model)) == ("done", True, True)
    assert f"rejects the history of the session {first}" in done.findings["session_lost"]
    assert "undelivered" not in done.findings


@pytest.mark.real_agents
def test_another_bad_request_keeps_the_session(machine, model, agent):
    first = first_session(machine)
    model.plays(bad_request("max_tokens: must be at most 4096"))

    failed = machine.onward("continue", "t", "Now the docs.")

    assert (failed["state"], failed["session"]) == ("failed", first)
    assert "session_lost" not in failed.findings


def test_a_run_ends_if_the_new_session_is_rejected_too_and_the_request_waits(machine, model):
    first_session(machine)
    model.plays(*[bad_request(UNPAIRED["claude"])] * 2, *report())

    assert machine.onward("continue", "t", "Now the docs.")["state"] == "failed"
    assert (machine.onward("continue", "t")["state"], is_briefed(model)) == ("done", True)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("API Error: 400 due to tool use concurrency issues.", "history"),
        ("API Error: 400 orphaned tool_result in conversation history.", "history"),
        ("API Error: 400 duplicate tool_use ID in conversation history.", "history"),
        ("400 messages.1.content.0: Invalid `signature` in `thinking` block", "history"),
        ("400 messages.3: all messages must have non-empty content", "history"),
        ("No tool call found for function call output with call_id call_1.", "history"),
        ("Item 'fc_1' was provided without its required 'reasoning' item: 'rs_1'.", "history"),
        ("Invalid 'input[7].call_id': string too long.", "history"),
        ("Nothing was sent: this session can't continue on your current sign-in.", "account"),
        ("This session belongs to another account, so nothing was sent.", "account"),
        ("Not logged in, so this conversation can't be resumed.", None),
        ("400 messages.0.content.1.cache_control: Extra inputs are not permitted", None),
        ("400 tools.3.input_schema: JSON schema is invalid", None),
        ("400 thinking.budget_tokens: Input should be greater than 1024", None),
        ("400 Your credit balance is too low to access the API.", None),
        ("The requested model 'gpt-0' does not exist.", None),
    ],
)
def test_which_errors_are_about_the_session(error, expected):
    found = rejects_history(error), is_for_another_account(error)
    assert found == (expected == "history", expected == "account")


def test_fresh_starts_one_new_session_from_the_handoff(machine, model):
    first = first_session(machine, "--worktree")
    model.plays(*report(), *report())

    fresh = machine.onward("continue", "t", "Now the docs.", "--fresh")

    assert (fresh["state"], fresh["session"] != first, is_briefed(model)) == ("done", True, True)
    assert first in fresh.findings["session_fresh"]
    assert machine.onward("continue", "t", "More.")["session"] == fresh["session"]


def test_fresh_as_an_order_of_the_board(machine, model):
    first = first_session(machine)
    model.plays(*report())

    with closing(Board(machine)) as board:
        board.carry_out(verb="continue", task="t", prompt="Now the docs.", fresh=True)

    assert (machine.onward("wait", "t")["session"] != first, is_briefed(model)) == (True, True)


def test_fresh_over_mcp_and_not_on_a_live_run(machine, model):
    first = first_session(machine)
    model.plays(hold := Hold(), *report())
    client = Client(machine)

    client("continue", task="t", prompt="Now the docs.", fresh=True)
    hold.wait()
    assert machine.onward("continue", "t", "--fresh")["error"]["kind"] == "task_busy"
    hold.release()

    assert (client.until_it_ends("t")["session"] != first, is_briefed(model)) == (True, True)


@pytest.mark.real_agents
def test_only_the_user_s_flag_resumes_a_session_of_another_account(machine, model):
    """Claude Code does not refuse against a scripted model, so a wrapper says its words."""
    first = first_session(machine)
    machine.program(
        "claude",
        f"""#!/bin/sh
case "$*" in
  *--allow-account-switch*) ;;
  *--resume*) echo '{OTHER_ACCOUNT}' >&2; exit 1 ;;
esac
exec '{AGENTS_BIN / "claude"}' "$@"
""",
    )
    model.plays(*report(), *report())
    switch = ("continue", "t", "Go on.", "--allow-account-switch")

    by_agent = machine.onward(*switch, env={"CODEX_THREAD_ID": "1"})
    by_user = machine.onward(*switch)
    without = machine.onward("continue", "t", "Now the docs.")

    assert by_agent["error"]["kind"] == "not_allowed"
    assert (by_user["state"], by_user["session"]) == ("done", first)
    assert (without["state"], without["session"] != first) == ("done", True)
    assert is_briefed(model)
    assert "belongs to another account" in without.findings["session_lost"]
    assert "corp.example" not in without.out
