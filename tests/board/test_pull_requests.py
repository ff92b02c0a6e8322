"""Pull requests on the board: what cards show of them, and opening, following and merging one."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from onward.actions.board._site import Site
from onward.system.home import Home
from onward.web.feed import FeedCache, follow_board
from tests.rig.board import button, card
from tests.rig.following import DOCUMENTED, fixes, open_pull_request, run_ci
from tests.rig.issues import TASK
from tests.rig.machine import MENDED
from tests.rig.script import Say, Write, receipt, report
from tests.rig.worktrees import mended_task

pytestmark = pytest.mark.stand_in_agents

MARKUP = "<img src=//example.invalid/x>"


def refreshed_pull(board, key="task:t", folder=None):
    """Returns the card's pull request after a refresh."""
    assert not board.carry_out(verb="refresh")["problem"]
    machine = board.machine
    site = Site(Home.at(machine.state, machine.env), folder or machine.project)
    assert not site.last_survey().problem
    with closing(follow_board(site, FeedCache())) as feed:
        return next(each.pull for each in next(feed).cards if each.key == key)


def refresh(page):
    """Goes to the board, and refreshes it once any earlier refresh has ended."""
    page.get_by_label("Board").click()
    button(page, "Refresh issues and offers").and_(page.locator("[aria-busy=false]")).click()


def test_a_card_has_the_ci_and_comments_and_a_refresh_costs_no_quota(hub, machine, board_of):
    hub.make_public()
    branch, board = open_pull_request(machine, "--draft"), board_of(machine)
    hub.protect(checks=["build"])
    hub.check_run(branch, "lint", "success")
    hub.check_run(branch, "test", "failure")
    hub.review_comment(1, "Say what it does.")
    hub.comment(1, "LGTM", user="bob")
    hub.comment(1, "Buy now.", user="dave")

    pull = refreshed_pull(board)

    news = pull.news
    assert (pull.number, pull.url.endswith(f"/{hub.name}/pull/1")) == (1, True)
    assert (news.is_draft, news.ci, news.outsiders) == (True, "failed", ("dave",))
    assert [(each.name, each.state, each.is_required) for each in news.checks] == [
        ("test", "failed", False),
        ("build", "pending", True),
        ("lint", "passed", False),
    ]
    assert [(each.author, each.place, each.text) for each in news.comments] == [
        ("bob", "calc.py:2", "Say what it does.")
    ]
    refreshed_pull(board)  # the first that asks only for what has changed
    used = hub.quota_used()
    assert (refreshed_pull(board), hub.quota_used()) == (pull, used)
    elsewhere = board_of(machine, ("board", "-C", machine.home))
    assert refreshed_pull(elsewhere, folder=machine.home) == pull


def test_a_card_on_gitea_has_the_ci_and_comments(project, machine, board_of):
    branch = open_pull_request(machine, "--draft")
    project.status(project.head(branch), "test", "failure")
    project.review_comment(1, "Say what it does.")

    pull = refreshed_pull(board_of(machine))

    assert pull.url.endswith("/pulls/1")
    assert (pull.news.is_draft, pull.news.ci) == (True, "failed")
    assert [each.text for each in pull.news.comments] == ["Say what it does."]


def test_a_task_is_opened_followed_and_merged(hub, machine, board_of, browser):
    mended_task(machine)
    page = board_of(machine).visit(browser, "/task/t")
    dialog, facts = page.get_by_role("dialog"), page.locator(".facts")
    button(page, "Open a pull request").click()
    dialog.get_by_label("As a draft").check()
    button(dialog, "Open a pull request").click()
    expect(facts).to_contain_text("Draft")

    first = hub.repo.issues[1].pull.head
    hub.mark_ready(1)
    hub.protect(queue=True)
    hub.check_run(first, "test", "failure")
    hub.status(first, MARKUP, "success", target_url="javascript:alert(1)")
    comment = hub.review_comment(1, f"Say what it does. {MARKUP}")
    refresh(page)
    shown = card(page, "task:t", "review")
    expect(shown).to_contain_text(re.compile("Needs you.*Pull request 1CI failed1 open comment"))
    assert shown.get_by_role("link", name="Pull request 1").get_attribute("href").endswith("pull/1")
    shown.locator("[data-card]").click()
    page.get_by_role("link", name="Pull request", exact=True).click()
    details = page.locator(".pull-details")
    expect(details.get_by_role("listitem")).to_contain_text(["test", MARKUP, f"it does. {MARKUP}"])
    expect(details.locator("a, img")).to_have_text(["test"])

    fixes(machine)
    run_ci(hub, lambda commit: None if commit == first else ("success",))
    button(page, "Land").click()
    button(dialog, "Merge the pull request").click()
    button(dialog, "Follow and merge").click()
    expect(facts).to_contain_text("In the merge queueCI passed")
    expect(facts).not_to_contain_text("open comment")
    assert len(hub.replies(comment)) == 1

    button(page, "Stop").click()
    expect(button(page, "Follow the pull request")).to_be_visible()
    page.get_by_role("link", name="Timeline").click()
    expect(page.get_by_role("log")).to_contain_text("Following it was stopped.")
    expect(page.locator(".corner")).not_to_contain_text("Follow the pull request")
    hub.run_queue()
    refresh(page)
    button(shown, "Finish and clean up").click()
    expect(card(page, "task:t", "done")).to_contain_text("Landed")
    assert (machine.project / "calc.py").read_text() == DOCUMENTED


def test_an_outsiders_issue_is_approved_and_moved_to_done(hub, machine, board_of, browser):
    hub.file_issue(body=f"Add. <!-- {MARKUP} -->", user="carol")
    settings = machine.home / ".config/onward/config.toml"
    machine.configure(f'checks = ["pytest -q"]\n{settings.read_text()}')
    page = board_of(machine).visit(browser)
    button(page, "All").click()

    def move(column):
        expect(page.locator(".card progress")).to_have_count(0)
        card(page, "issue:1").drag_to(page.locator(f'[data-column="{column}"]'))

    machine.model.plays(Write("calc.py", MENDED), *report(task=TASK))
    move("in-progress")
    question = page.get_by_role("dialog", name="Give this text to an agent?")
    expect(question).to_contain_text(f"<!-- {MARKUP} -->")
    button(question, "Accept").click()
    expect(card(page, "issue:1", "in-progress")).to_contain_text("Finished")
    machine.model.plays(Say(receipt(issues=[])))
    run_ci(hub)
    move("review")
    expect(card(page, "issue:1", "review")).to_contain_text("Pull request 2CI passed")
    expect(card(page, "issue:1", "review")).to_contain_text("Findings: 0")
    move("done")
    button(page, "Merge").click()
    expect(card(page, "issue:1", "done")).to_contain_text("Pull request 2Merged")
    assert (machine.project / "calc.py").read_text() == MENDED
