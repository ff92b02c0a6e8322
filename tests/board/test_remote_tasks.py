"""A task that runs on the fleet, in a real browser."""

import signal

import pytest
from playwright.sync_api import expect

from onward.system import processes
from tests.board.test_tasks import CHECK, tab
from tests.rig.board import button, card
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Hold, Write, report

pytestmark = pytest.mark.stand_in_agents


def test_the_page_follows_stops_continues_and_lands_a_remote_task(fleet, board, browser):
    home, worker = fleet.sender, fleet.add_worker("w1")
    worker.model.plays(Write("calc.py", MENDED), *report("IN_PROGRESS"), hold := Hold())
    home.run("--remote", "--detach", "--check", CHECK)
    progress = home.stored_run().progress
    for process in (progress.keeper, progress.supervisor):  # as a reboot does
        processes.send(process, signal.SIGKILL)
    page = board.visit(browser)
    expect(card(page, "task:t")).to_contain_text("Queued: no worker is running")

    fleet.start(worker, "--trust")
    hold.wait()
    expect(card(page, "task:t").locator(".host")).to_have_text("On w1")
    card(page, "task:t").get_by_role("link").click()
    expect(page.locator(".timeline")).to_contain_text("Write calc.py")
    tab(page, "Diff")
    expect(page.locator(".diff .added")).to_contain_text("return a + b")
    assert (home.project / "calc.py").read_text() == BROKEN

    button(page, "Stop").click()
    expect(page.locator(".facts")).to_contain_text("Stopped")
    hold.drop()
    worker.model.plays(*report())
    button(page, "Continue").click()
    expect(page.locator(".facts")).to_contain_text("Finished")
    button(page, "Land").click()
    button(page.get_by_role("dialog"), "Land").click()

    expect(page.locator(".facts")).to_contain_text("Landed on main")
    assert home.git("show", "main:calc.py") == MENDED
    assert not home.model.requests
