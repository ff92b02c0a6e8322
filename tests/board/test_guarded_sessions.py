"""Guarded sessions on the board."""

import pytest
from playwright.sync_api import expect

from tests.rig.board import button, card, go_to
from tests.rig.guard import Session
from tests.rig.guarded_work import guarded, held_session
from tests.rig.machine import BROKEN, MENDED, TEST

__all__ = ["guarded"]
pytestmark = pytest.mark.stand_in_agents


def test_a_session_shows_its_last_verdict_and_becomes_a_task(guarded, board, browser):
    page = board.visit(browser)
    session = held_session(guarded, "Speed up <b>add</b>")
    its_card = card(page, f"session:{session.id}", "in-progress")
    expect(its_card).to_contain_text("Holds: 1")

    its_card.get_by_role("link", name="Speed up <b>add</b>").click()
    expect(page.locator(".sheet")).to_contain_text("tests_disabled")
    button(page, "Make it a task").click()
    page.get_by_label("Name").fill("t")
    button(page.get_by_role("dialog"), "Make it a task").click()
    expect(button(page, "See the holds")).to_be_visible()
    go_to(page, "/")
    expect(card(page, "task:t")).to_contain_text("Holds: 1")
    expect(its_card).to_have_count(0)

    session.prompt("Mend it.").write({"calc.py": f"{MENDED}# Fast.\n", "test_calc.py": TEST}).stop()
    expect(its_card.locator(".badge")).to_have_text("verified")
    its_card.get_by_role("link").click()
    button(page, "Update the task t").click()
    expect(page.locator(".facts .badge")).to_have_text("verified")
    expect(page.locator("nav")).to_contain_text("Diff")
    go_to(page, "/usage")
    expect(page.locator(".totals .panel", has_text="Guarded sessions")).to_contain_text("1")
    assert board.api("GET", "sessions/nobody/log").json()["error"]["kind"] == "unknown_session"


def test_a_sessions_card_is_stale_once_the_files_have_changed(guarded, board, browser):
    session = Session(guarded).prompt().write({"calc.py": f"{MENDED}# Fast.\n"})
    session.stop()
    badge = card(board.visit(browser), f"session:{session.id}").locator(".badge")
    expect(badge).to_have_text("verified")

    guarded.write({"calc.py": BROKEN})

    expect(badge).to_have_text("stale")
