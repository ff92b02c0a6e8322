"""The board asks before an agent gets an issue by someone who cannot push."""

from functools import partial

import pytest

from tests.rig.script import report

pytestmark = pytest.mark.stand_in_agents

TASK = "mend-add"


def test_the_board_approves_only_the_text_that_it_showed(hub, board_of):
    hub.file_issue(body="Add.<!-- and zebra hides -->", user="carol")
    hub.alice.model.plays(*report(task=TASK))
    start = partial(board_of(hub.alice).carry_out, verb="issue_start", issue=1, no_checks=True)

    shown = start(accepted=["Another text"])["problem"]

    assert (shown["kind"], "and zebra hides" in shown["message"]) == ("unapproved_text", True)
    assert start(accepted=[shown["message"]])["result"]["task"] == TASK
    assert hub.alice.onward("wait", TASK)["state"] == "done"
