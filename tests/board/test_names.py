"""Tasks that have one name each have a card of their own."""

import pytest
from playwright.sync_api import expect

from tests.rig.board import card
from tests.rig.script import report

pytestmark = pytest.mark.stand_in_agents


def test_a_name_that_is_used_again_leaves_the_older_card_under_its_id(
    machine, model, board, browser
):
    model.plays(*report(), *report())
    old = machine.run(prompt="The first request")["id"]
    machine.onward("task", "close", "t")
    page = board.visit(browser)
    expect(card(page, "task:t", "done")).to_contain_text("The first request")

    machine.run(prompt="The second request")

    expect(card(page, "task:t")).to_contain_text("The second request")
    card(page, f"task:{old}", "done").click()
    expect(page.get_by_role("heading", name="The first request")).to_be_visible()
    expect(page.get_by_text(old)).to_be_visible()
