"""What the board and `status` say of a hand-over that fails, changes or is turned down."""

import re
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

from tests.rig.board import button, card
from tests.rig.issues import TASK, started
from tests.rig.machine import eventually
from tests.rig.team import to
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents


def go_down_after_the_upload(proxy):
    def meddle(request):
        if request.command == "POST" and "/assets" in request.path:
            proxy.meddle = lambda _: httpx2.Response(502)

    proxy.meddle = meddle


def test_an_issue_is_not_delivered_then_handed_over_again_and_tidied(project, board_of, browser):
    worktree = started(project)
    alice, bob = project.alice, project.join("bob")
    page = board_of(alice).visit(browser, "/issue/1")
    dialog = page.get_by_role("dialog")
    expect(page.locator(".facts")).to_contain_text("Assigned to alice")
    button(page, "Hand over").click()
    expect(dialog.get_by_label("What will be sent")).to_contain_text("calc.py")

    alice.write({"late.txt": "x"}, worktree)
    button(dialog, "Hand over").click()
    expect(dialog.get_by_label("New since the last preview")).to_contain_text("Added: late.txt")
    assert project.visible_state(1)[2] == []

    go_down_after_the_upload(project.proxy)
    button(dialog, "Hand over").click()
    expect(dialog).to_contain_text("Sending did not finish")
    project.proxy.meddle = lambda _: None
    button(dialog, "Cancel").click()
    page.get_by_label("Board").click()
    page.reload()
    expect(card(page, "issue:1")).to_contain_text(re.compile("Needs you.*Not delivered: alice"))
    status = alice.onward("status", TASK)
    assert (status["headline"], status["exit_code"]) == ("Not delivered to bob", 3)
    assert status["needs_you"] == "Not delivered to bob. Send it again, or recall it"
    assert bob.onward("inbox").json == []

    button(page, "Hand over again").click()
    button(dialog, "Hand over").click()
    expect(dialog).to_have_count(0)
    expect(card(page, "issue:1")).to_contain_text("Awaiting takeover: alice → bob")
    assert len(project.visible_state(1)[2]) == 1

    project.api("PATCH", "/issues/1", assignees=[])
    his = board_of(bob).visit(browser)
    expect(button(his, "Mine")).to_have_attribute("aria-pressed", "true")
    card(his, "issue:1").get_by_role("link").click()
    expect(his.get_by_label("Changed files")).to_contain_text("Added: late.txt")
    assert bob.onward("take", "1").code == 0
    project.api("PATCH", "/issues/1", state="closed")

    button(page, "Refresh issues and offers").click()
    card(page, "issue:1", "done").get_by_role("link").click()
    button(page, "Tidy up").click()
    expect(button(page, "Tidy up")).to_have_count(0)
    expect(page.get_by_role("heading", level=1)).to_have_text("Mend add")
    page.get_by_label("Board").click()
    expect(card(page, "issue:1", "done")).to_be_visible()
    expect(page.locator(".card")).to_have_count(1)
    eventually(lambda: not worktree.exists())


def test_an_offer_is_read_declined_recalled_and_taken(alice, bob, board_of, browser):
    worktree = finished_task(alice, check=None)
    alice.write({"<b>.txt": "x"}, worktree)
    alice.git("add", "<b>.txt", cwd=worktree)
    alice.git("commit", "-qm", "Add a note", cwd=worktree)
    request = alice.onward("status", "t")["description"]
    alice.onward("send", "t", *to(bob))
    assert "<b>.txt (added), calc.py (modified)" in bob.text("take", "t", "--dry-run").out
    his = board_of(bob).visit(browser)
    dialog = his.get_by_role("dialog")

    his.locator(".card a").click()
    expect(his.get_by_label("The request")).to_contain_text(request)
    expect(his.locator(".offer")).to_contain_text("Signed by an unknown key.")
    bob.configure(f'[people]\nalice = ["{alice.key}"]\n')
    files = his.get_by_label("Changed files").get_by_role("listitem")
    expect(files).to_have_text(["Added: <b>.txt", "Changed: calc.py"])
    expect(his.get_by_label("Handoff")).to_contain_text("Current State")
    button(his, "Decline").click()
    dialog.get_by_label("Reason").fill("I am away")
    button(dialog, "Decline").click()
    expect(dialog).to_have_count(0)

    hers = board_of(alice).visit(browser, "/task/t")
    expect(hers.locator(".heading")).to_contain_text("Declined by bob: I am away")
    status = alice.onward("status", "t")
    assert (status["headline"], status["next"]) == ("Declined by bob: I am away", "onward recall t")
    button(hers, "Hand over again").click()
    expect(hers.get_by_label("Their login")).to_have_value("bob")
    hers.get_by_label("Their public key").fill(bob.key)
    button(hers, "Preview").click()
    expect(hers.get_by_label("What will be sent")).to_be_visible()
    alice.write({"late.txt": "x"}, worktree)
    button(hers.get_by_role("dialog"), "Hand over").click()
    expect(hers.get_by_label("New since the last preview")).to_contain_text("late.txt")
    assert alice.onward("status", "t")["headline"] == "Declined by bob: I am away"
    button(hers.get_by_role("dialog"), "Hand over").click()
    expect(hers.get_by_role("dialog")).to_have_count(0)
    assert alice.onward("status", "t")["needs_you"] is None

    button(his, "Refresh issues and offers").click()
    button(his, "Take over").click()
    expect(dialog.get_by_label("The request")).to_contain_text(request)
    expect(dialog).to_contain_text("Signed by a known key of alice.")
    alice.onward("recall", "t")
    button(dialog, "Take over").click()
    expect(dialog.get_by_role("alert")).to_contain_text("It was recalled")
    expect(button(dialog, "Take over")).to_be_disabled()
    expect(his.locator(".card")).to_have_count(0)
    his.keyboard.press("Escape")

    alice.onward("send", "t", *to(bob))
    button(his, "Refresh issues and offers").click()
    his.locator(".card a").click()
    button(his, "Take over").click()
    button(dialog, "Take over").click()
    expect(dialog).to_contain_text("It is yours now.")
    his.reload()
    expect(his.get_by_role("link", name="Timeline")).to_be_visible()
    assert Path(bob.onward("status", "t")["folder"], "<b>.txt").exists()


def test_status_tells_of_a_send_that_was_undone_or_killed_and_of_half_a_recall(project):
    alice, send = project.alice, ("send", TASK, "--to", "bob")
    started(project)

    def says():
        status = alice.onward("status", TASK)
        return status["task_state"], status["needs_you"]

    stranded = ("sent", "Not delivered to bob. Send it again, or recall it")
    project.proxy.meddle = lambda it: httpx2.Response(502) if it.command == "POST" else None
    alice.onward(*send)
    assert says() == ("active", "Not delivered to bob. It is still yours")
    assert "Done and verified. Not delivered to bob" in alice.text("status", TASK).out

    project.proxy.meddle = lambda _: None
    alice.killed("onward.carriers.git:GitCarrier.post", *send)
    alice.onward("inbox")
    assert says() == ("sent", None)  # it was killed once the offer was out

    project.proxy.meddle = lambda it: httpx2.Response(502) if it.command != "GET" else None
    assert (alice.onward("recall", TASK).code, says()) == (1, stranded)
    project.proxy.meddle = lambda _: None
    assert (alice.onward("recall", TASK).code, says()) == (0, ("active", None))
