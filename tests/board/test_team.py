"""Issues, and handing over between two people's boards."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.rig.board import button, card
from tests.rig.issues import TASK, board_state, started
from tests.rig.machine import MENDED
from tests.rig.published_keys import publishing
from tests.rig.script import Say, Write, receipt, report
from tests.rig.team import to
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents

# Made up, and put together here so that no scanner takes this file for a leak.
IN_SESSION = "sk-ant-api03-" + "Zx9Qw7Er5Ty3Ui1Op" * 3
IN_SOURCE = "ghp_" + "aB3dE5fG7hI9jK1lM2nO4pQ6rS8tU0vW1xYz"


def test_alice_hands_over_and_only_bob_can_take_over(project, board_of, browser):
    project.api("PUT", "/collaborators/carol", permission="write")
    started(project, Write(".onward/note", IN_SESSION))
    alice, bob, carol = project.alice, project.join("bob"), project.join("carol")
    page = board_of(alice).visit(browser, "/issue/1")
    dialog = page.get_by_role("dialog")

    expect(page.locator(".facts")).to_contain_text("Assigned to alice")
    button(page, "Hand over").click()
    expect(button(dialog, "Hand over")).to_be_disabled()
    dialog.get_by_label("carol").check()
    expect(dialog.get_by_role("alert")).to_contain_text("carol has no ssh-ed25519")
    dialog.get_by_label("bob").check()
    expect(dialog.get_by_label("What will be sent")).to_contain_text("calc.py")
    expect(dialog.get_by_label("Redacted")).to_contain_text("[REDACTED")
    assert IN_SESSION[:20] not in page.content()
    button(dialog, "Hand over").dblclick()
    expect(button(dialog, "Hand over")).to_be_disabled()
    expect(dialog.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".facts")).to_contain_text("Awaiting takeover: alice → bob")
    expect(dialog.get_by_role("progressbar")).to_have_count(0)  # those words precede the upload
    expect(dialog).to_have_count(0)  # the card shows the offer before the upload has ended
    assert len(project.visible_state(1)[2]) == 1

    onlooker, his = board_of(carol).visit(browser), board_of(bob).visit(browser)
    button(onlooker, "All").click()
    for each in (onlooker, his):
        expect(card(each, "issue:1")).to_contain_text("Awaiting takeover: alice → bob")
    for each in (page, onlooker):
        expect(button(each, "Take over")).to_have_count(0)
    expect(his).to_have_title("(1) Mend add · Onward")
    button(his, "Take over").click()
    button(his.get_by_role("dialog"), "Take over").click()
    expect(button(his.get_by_role("dialog"), "Take over")).to_be_disabled()
    button(his, "Open the task").click()

    expect(his.locator(".markdown")).to_contain_text("Current State")
    his.get_by_role("link", name="Timeline").click()
    expect(his.get_by_role("log")).to_contain_text("calc.py")
    assert Path(bob.onward("status", TASK)["folder"], "calc.py").read_text() == MENDED
    page.get_by_label("Board").click()
    button(page, "Refresh issues and offers").click()
    expect(card(page, "issue:1")).to_contain_text("Taken by bob")


def test_through_git_a_secret_is_asked_about_and_a_late_take_fails_in_words(
    alice, bob, board_of, browser
):
    alice.write({"config.py": f"KEY = '{IN_SOURCE}'\n"}, finished_task(alice, check=None))
    page = board_of(alice).visit(browser, "/task/t")
    button(page, "Hand over").click()
    page.get_by_label("Their login").fill("bob")
    page.get_by_label("Their public key").fill(bob.key)
    button(page, "Preview").click()
    button(page.get_by_role("dialog"), "Hand over").click()
    question = page.get_by_role("dialog", name="Send what may be a secret?")
    expect(question).to_contain_text("config.py")
    assert alice.onward("status", "t")["task_state"] == "active"
    button(question, "Accept").click()
    expect(page.locator(".facts")).to_contain_text("alice → bob")

    his = board_of(bob).visit(browser)
    button(his, "Take over").click()
    button(page, "Recall").click()
    expect(button(page, "Land")).to_be_visible()
    button(his.get_by_role("dialog"), "Take over").click()

    expect(his.get_by_role("alert")).to_contain_text("It was recalled")
    expect(his.locator(".card")).to_have_count(0)


def test_a_declined_task_needs_its_sender_and_a_stranger_is_offered_nothing(
    team, alice, bob, board_of, browser
):
    finished_task(alice, check=None)
    alice.onward("send", "t", *to(bob))
    carol = team.join("carol")
    for key in carol.home.glob(".ssh/*"):
        key.unlink()
    onlooker, his = board_of(carol).visit(browser), board_of(bob).visit(browser)
    button(onlooker, "All").click()
    expect(onlooker.locator(".card")).to_contain_text("Awaiting takeover: alice → bob")
    expect(button(onlooker, "Take over")).to_have_count(0)

    button(his, "Take over").click()
    button(his, "Decline").click()
    expect(his.get_by_role("dialog")).to_have_count(0)

    hers = board_of(alice).visit(browser)
    expect(card(hers, "task:t")).to_contain_text(re.compile("Needs you.*Declined by bob"))


def test_an_issue_is_filed_and_moved_to_done(project, board_of, browser):
    alice = project.alice
    alice.configure(f'gitea_url = "{project.proxy.url}"\nchecks = ["pytest -q"]')
    page = board_of(alice).visit(browser)
    button(page, "New issue").click()
    page.get_by_label("Title").fill("Mend add")
    button(page, "File the issue").click()
    expect(card(page, "issue:1", "todo")).to_be_visible()
    for title in ("Bob's own", "Bob's other"):
        project.api("POST", "/issues", "bob", title=title)
    button(page, "Refresh issues and offers").click()
    button(page, "All").click()
    expect(card(page, "issue:2")).to_be_visible()
    card(page, "issue:2").drag_to(page.locator('[data-column="done"]'))
    button(page, "Close the issue").click()
    expect(page.locator(".corner")).to_contain_text("done")
    card(page, "issue:2", "done").drag_to(page.locator('[data-column="todo"]'))
    button(page.get_by_role("dialog", name="Put #2 back in Todo?"), "Cancel").click()
    button(page, "Mine").click()
    expect(card(page, "issue:3")).to_have_count(0)

    def move(column, then):
        card(page, "issue:1").drag_to(page.locator(f'[data-column="{column}"]'))
        if column == "done":
            button(page, "Merge").click()
        expect(card(page, "issue:1", column)).to_contain_text(re.compile(then))
        expect(page.locator(".card progress")).to_have_count(0)

    alice.model.plays(Write("calc.py", MENDED), *report(task=TASK))
    move("in-progress", "Finished.*alice")
    alice.model.plays(Say(receipt(issues=["It lacks a docstring."])), *report(task=TASK))
    move("review", "Needs you.*Findings: 1")
    move("in-progress", "Finished")
    assert "It lacks a docstring." in alice.model.sent()
    elsewhere = board_of(alice, ("board", "-C", alice.home)).visit(browser, f"/task/{TASK}")
    expect(button(elsewhere, "Review")).to_be_visible()
    expect(button(elsewhere, "Land")).to_have_count(0)
    move("done", "Landed on main")

    assert (board_state(project)["prMerged"], alice.git("show", "main:calc.py")) == (True, MENDED)
    project.proxy.close()
    button(page, "Refresh issues and offers").click()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(card(page, "issue:1", "done")).to_be_visible()


def test_a_host_s_keys_are_shown_and_confirmed_before_the_upload(alice, bob, board_of, browser):
    finished_task(alice, check=None)
    with publishing(alice, [bob.key]):
        page = board_of(alice).visit(browser, "/task/t")
        button(page, "Hand over").click()
        page.get_by_label("Their login").fill("bob")
        button(page, "Preview").click()
        button(page.get_by_role("dialog"), "Hand over").click()
        question = page.get_by_role("dialog", name="Are these the keys of the person you mean?")
        expect(question).to_contain_text("SHA256:")
        assert alice.git("ls-remote", "origin", "refs/onward/*") == ""

        button(question, "Accept").click()

        expect(page.locator(".facts")).to_contain_text("alice → bob")
