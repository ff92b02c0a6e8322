"""Plans on the board: the graph with its live states, and starting, stopping and landing."""

import re

import pytest
from playwright.sync_api import expect

from tests.rig.board import button, card, go_to
from tests.rig.plans import Plans, sections
from tests.rig.worktrees import tip

pytestmark = pytest.mark.stand_in_agents

MARKUP = "<img src=x> & more"
BOXES = """nodes => nodes.map(node => {
  const {left, right, top, bottom} = node.getBoundingClientRect();
  return [node.dataset.node, {left, right, top, bottom}];
})"""


def node(page, task):
    return page.locator(f'[data-node="{task}"]')


def shows(page, **states):
    for task, state in states.items():
        expect(node(page, task)).to_have_attribute("data-state", state)


def preview(page, file):
    page.get_by_label("The plan's file").fill(file)
    button(page, "Show the tasks").click()


def test_a_plan_is_started_stopped_resumed_answered_and_landed(machine, board, browser):
    plans = Plans(machine)
    plans.write("## a\nCheck: test -f a.txt\n\nDo a.\n\n" + sections(b="a", c="a", d="b, c", e="d"))
    silence = plans.holds("a")
    plans.does("a", "b", "e")
    plans.asks("c", MARKUP)
    plans.does("c")
    page, base = board.visit(browser), tip(machine)
    dialog, heading = page.get_by_role("dialog").last, page.locator(".heading")

    button(page, "New plan").click()
    page.get_by_label("Checks, one to a line").fill("true")
    preview(page, "night.md")
    expect(dialog).to_contain_text("Tasks to run: 5 of 5")
    assert board.api("GET", "plans").json() == []
    button(dialog, "Start").click()
    expect(dialog).to_contain_text(re.compile("Accept these commands.*test -f a.txt", re.S))
    button(dialog, "Accept").click()
    expect(heading).to_contain_text(re.compile("Running.*plan/night"))
    shows(page, a="running", b="waiting")

    silence.wait()
    button(page, "Stop the plan").click()
    expect(heading.get_by_role("status")).to_have_text("Stopped")
    silence.drop()
    node(page, "d").click()
    expect(dialog).to_contain_text("Waits for b, c")
    button(dialog, "Skip the task").click()
    shows(page, a="waiting", d="skipped")
    button(page, "Resume the plan").click()
    shows(page, a="landed", b="landed", c="needs_you", e="waiting")
    expect(page.get_by_role("region", name="Needs you")).to_contain_text(MARKUP)

    plans.kill_driver()
    expect(heading.get_by_role("status")).to_have_text("Interrupted")
    button(page, "Resume the plan").click()
    expect(heading.get_by_role("status")).to_have_text("Waiting for you")
    node(page, "c").click()
    page.get_by_placeholder("Your answer").fill("Blue")
    button(page, "Answer").click()
    heading.get_by_role("link", name="Plan night").click()
    shows(page, c="landed", e="landed")
    expect(heading.get_by_role("status")).to_have_text("Finished")
    assert tip(machine) == base

    button(page, "Land the plan").click()
    dialog.get_by_label("as one commit").check()
    button(dialog, "Land the plan").click()
    expect(heading.get_by_role("status")).to_have_text("Landed")
    assert machine.git("rev-list", "--count", f"{base}..main").strip() == "1"
    assert {file.stem for file in machine.project.glob("?.txt")} == set("abce")
    go_to(page, "/")
    expect(card(page, "task:c", "done")).to_contain_text("Plan night")
    button(page, "Landed plans: 1").click()
    expect(page.locator(".plans")).to_contain_text("5 of 5 tasks")


def test_a_plan_drops_an_obsolete_check_and_opens_a_pull_request(hub, machine, board_of, browser):
    plans = Plans(machine)
    plans.write("## one\nCheck: grep old one.txt\nGo.\n## two\nAfter: one\nGo.\n")
    machine.git("push", "-q", "origin", "main")
    plans.does("one", files={"one.txt": "old\n"})
    plans.does("two", files={"one.txt": "new\n"})
    plans.run("--trust")
    board, base = board_of(machine), tip(machine)
    page = board.visit(browser, "/plan/night")
    dialog = page.get_by_role("dialog")

    button(page, "Land the plan").click()
    button(dialog, "Land the plan").click()
    page.get_by_role("button", name="obsolete, land without it").click()
    expect(dialog).to_contain_text("will not run this check:grep old one.txt")
    dialog.get_by_label("open a pull request").check()
    dialog.get_by_label("As a draft").check()
    button(dialog, "Land the plan").click()
    expect(page.locator(".heading")).to_contain_text("Pushed to")
    expect(page.locator(".heading").get_by_role("link", name="Pull request 1")).to_be_visible()

    go_to(page, "/")
    landing = card(page, "task:night", "review")
    expect(landing).to_contain_text(re.compile("Pushed.*Pull request 1Draft"))
    expect(landing).not_to_contain_text("Not yet run")
    assert tip(machine) == base
    refused = board.api("POST", "jobs", json={"verb": "land", "task": "night", "pr": True})
    assert "pr_open" in refused.json()["error"]["message"]

    assert machine.onward("send", "night", "--no-encrypt", "--file", machine.root).code == 0
    expect(board.visit(browser, "/plan/night").locator(".heading .callout")).to_have_text("Sent")
    assert machine.onward("recall", "night").code == 0

    machine.git("merge", "-q", "--ff-only", plans.status()["branch"])
    page = board.visit(browser, "/plan/night")
    expect(page.locator(".heading")).to_contain_text("main already has all of this plan's work")


def test_a_thousand_tasks_fit_a_phone_in_their_order(machine, board, browser):
    after = {f"t{n}": f"t{n // 3}" if n else "" for n in range(1000)}
    machine.write({"big.md": sections(**after), "cycle.md": sections(a="b", b="a")})
    page = board.visit(browser, viewport={"width": 360, "height": 640})
    button(page, "New plan").click()
    page.get_by_label("Checks, one to a line").fill("true")

    preview(page, "cycle.md")
    expect(page.get_by_role("alert")).to_contain_text("cycle.md")
    preview(page, "big.md")
    expect(page.locator(".node")).to_have_count(1000)

    boxes = dict(page.locator(".node").evaluate_all(BOXES))
    assert all(box["left"] >= 0 and box["right"] <= 360 for box in boxes.values())
    assert len({(box["left"], box["top"]) for box in boxes.values()}) == 1000
    assert all(
        boxes[task]["top"] > boxes[first]["bottom"] for task, first in after.items() if first
    )
    node(page, "t0").focus()
    for key, task in (("ArrowDown", "t1"), ("ArrowRight", "t2"), ("End", "t999")):
        page.keyboard.press(key)
        expect(node(page, task)).to_be_focused()
    expect(node(page, "t999")).to_be_in_viewport()
    expect(page.locator('.node[tabindex="0"]')).to_have_count(1)
