"""Rewritten tests on the board."""

import pytest
from playwright.sync_api import expect

from tests.evidence.test_rewritten_tests import NAME, rewriting
from tests.rig.board import card, go_to
from tests.rig.machine import MENDED
from tests.rig.script import review

pytestmark = pytest.mark.stand_in_agents


def test_the_board_shows_the_rewritten_tests(machine, board, browser):
    machine.write({"calc.py": MENDED})
    machine.commit()
    rewriting(machine, review())
    page = board.visit(browser)

    expect(card(page, "task:t")).to_contain_text("1 test rewritten")
    go_to(page, "/task/t")
    expect(page.locator('.entry[data-kind="test_review"]')).to_contain_text("has no findings")
    go_to(page, "/task/t/verdict")
    expect(page.locator("section", has_text="Tests against code").last).to_contain_text(NAME)
