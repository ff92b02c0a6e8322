"""Toasts name their task and go with their cause, and a page without its token is locked."""

import pytest
from playwright.sync_api import expect

from tests.rig.board import button
from tests.rig.script import Write, report
from tests.rig.terminals import Term

pytestmark = pytest.mark.stand_in_agents


def test_a_toast_names_its_task_and_goes_with_its_cause(machine, board, browser):
    machine.model.plays(Write("new.txt", "new\n"), *report())
    machine.run("--worktree", prompt="Add a file")
    page = board.visit(browser, "/task/t")
    toasts, failures = page.locator(".toast"), page.locator(".corner").get_by_role("alert")

    def land():
        button(page.locator(".heading"), "Land").click()
        button(page.get_by_role("dialog"), "Land").click()

    expect(page.locator(".heading .facts")).to_contain_text("feature/t")
    board.kill()
    expect(page.locator(".trouble")).to_contain_text("cannot be reached")
    page.locator(".composer textarea").fill("More.")
    page.keyboard.press("Control+Enter")
    button(page, "Terminals").click()
    for _ in range(2):
        button(page, "New terminal").click()
    expect(toasts).to_have_count(1)
    expect(page.locator(".composer")).to_contain_text("cannot be reached")
    board.start()
    expect(page.get_by_text("cannot be reached")).to_have_count(0)
    button(page, "Hide the terminals").click()

    machine.write({"new.txt": "mine\n"})
    land()
    expect(failures).to_contain_text(["Land: it did not workt · Add a file"])
    (machine.project / "new.txt").unlink()
    land()
    expect(toasts).to_have_text(["Land: donet · Add a file"])


def test_a_failure_that_the_page_did_not_wait_for_can_be_tried_again(machine, board, browser):
    machine.model.plays(Write("new.txt", "new\n"), *report())
    machine.run("--worktree", prompt="Add a file")
    machine.write({"new.txt": "mine\n"})
    assert board.carry_out(verb="land", task="t", hidden_checks=["true"])["order"] is None
    assert "sesame" not in str(board.carry_out(verb="land", task="t", passphrase="sesame"))
    page = board.visit(browser)
    failures = page.locator(".corner").get_by_role("alert")

    with page.expect_request("**/api/jobs") as again:
        button(failures, "Try again").click()
    assert again.value.post_data_json["verb"] == "land"
    expect(failures).to_contain_text(["Land: it did not work"])

    board.carry_out(verb="land", task="t")
    page.reload()
    expect(failures).to_contain_text(["Land: it did not work"])
    (machine.project / "new.txt").unlink()
    assert machine.onward("land", "t").code == 0
    expect(failures).to_have_count(0)


def test_losing_the_token_locks_the_page_until_a_new_link_is_opened(board, browser):
    Term(board.machine, "echo fir''st")
    page = board.visit(browser)

    page.evaluate("localStorage.clear()")
    page.keyboard.press("t")
    expect(page.get_by_text("This page needs a new link")).to_be_visible()

    page.goto(board.new_link())
    expect(page.locator(".xterm-rows")).to_contain_text("first")
