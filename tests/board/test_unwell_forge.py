"""Issues on the board when their forge fails, or when somebody works on it directly."""

import threading

import httpx2
import pytest
from playwright.sync_api import expect

from tests.rig.board import button, card, go_to
from tests.rig.issues import started
from tests.rig.machine import eventually
from tests.rig.script import Refuse

pytestmark = pytest.mark.stand_in_agents


def test_filing_can_be_interrupted_and_repeated_and_a_missing_token_is_explained(
    project, board_of, browser
):
    board, over = board_of(project.alice), threading.Event()
    page = board.visit(browser)
    dialog = page.get_by_role("dialog")
    button(page, "New issue").click()
    page.get_by_label("Title").fill("Mend add")

    def never_answer(request):
        if request.command == "POST":
            over.wait()
            return httpx2.Response(504)
        return None

    project.proxy.meddle = never_answer
    button(page, "File the issue").click()
    eventually(lambda: any(each.command == "POST" for each in project.proxy.requests))
    button(dialog, "Interrupt it").click()
    expect(dialog.get_by_role("alert")).to_contain_text("interrupted")
    over.set()

    project.proxy.meddle = lambda it: httpx2.Response(502) if it.path.endswith("comments") else None
    button(page, "File the issue").click()
    expect(dialog.get_by_role("alert")).to_contain_text("The issue 1 is filed")
    project.proxy.meddle = lambda _: None
    button(page, "File the issue").click()
    expect(dialog).to_have_count(0)
    assert len(project.api("GET", "/issues")) == 1

    board.kill()
    del project.alice.env["GITEA_TOKEN"]
    board.start()
    page = board.visit(browser)
    button(page, "Refresh issues and offers").click()
    expect(page.locator(".trouble")).to_contain_text("There is no usable token")
    expect(card(page, "issue:1")).to_be_visible()


def test_a_failed_review_names_its_pull_request_whose_merge_on_the_web_can_be_finished(
    project, board_of, browser
):
    worktree = started(project)
    page = board_of(project.alice).visit(browser, "/issue/1")
    project.alice.model.plays(Refuse(400))
    button(page, "Open a pull request and review").click()
    expect(page.locator(".corner")).to_contain_text("pull request 2 is open, but its review failed")

    eventually(lambda: project.api("GET", "/pulls/2")["mergeable"])
    project.api("POST", "/pulls/2/merge", Do="merge")
    go_to(page, "/")
    button(page, "Refresh issues and offers").click()
    button(card(page, "issue:1"), "Finish and clean up").click()

    expect(card(page, "issue:1", "done")).to_contain_text("Landed on main")
    expect(button(page, "Finish and clean up")).to_have_count(0)
    eventually(lambda: not worktree.exists())


def test_merge_opens_the_pull_request_that_an_issue_lacks(project, board_of, browser):
    started(project)
    page = board_of(project.alice).visit(browser, "/issue/1")
    button(page, "Merge").click()
    expect(page.get_by_role("dialog")).to_contain_text("opens one first")
    button(page.get_by_role("dialog"), "Merge").click()

    expect(page.locator("main")).to_contain_text("Landed on main")
    assert project.api("GET", "/pulls/2")["merged"]
