"""Holds on the board: each is shown with its evidence, and a person accepts it there."""

import re

import pytest
from playwright.sync_api import expect

from tests.rig.board import button, card, go_to
from tests.rig.machine import MENDED
from tests.rig.script import Write, report
from tests.rig.worktrees import QUICK_CHECK, tip

pytestmark = pytest.mark.stand_in_agents

# Made up, and put together here so that no scanner takes this file for a leak.
KEY = "sk-ant-" + "api03-" + "Zq7Lm2Xv9Rt4Kp8Wn3Yb6Hc1Jd5Fg0Ts" * 2


def held_task(machine, *files):
    leaks = [Write(name, f"API_KEY={KEY}{n}\n") for n, name in enumerate(files)]
    machine.model.plays(Write("calc.py", MENDED), *leaks, *report(), *report())
    return machine.run("--worktree", "--check", QUICK_CHECK)


def land(page):
    button(page.locator(".actions"), "Land").click()
    button(page.get_by_role("dialog"), "Land").click()


def test_each_hold_is_shown_and_accepted_and_then_the_work_lands(machine, board, browser):
    held_task(machine, ".env", "<b>.env")
    page, base = board.visit(browser), tip(machine)
    holds = page.locator(".hold")

    expect(card(page, "task:t")).to_contain_text(re.compile("Needs you.*unverified.*Holds: 2"))
    go_to(page, "/task/t")
    expect(page.locator(".actions .primary")).to_have_text(["See the holds"])
    land(page)
    refusal = page.locator(".corner").get_by_role("alert")
    expect(refusal).to_contain_text(re.compile("Land: it did not work.*the work is held"))
    refusal.get_by_role("button", name="Look at each hold").click()

    expect(holds).to_contain_text([re.compile(r"A secret\.env seems.*\+\+\+ \.env", re.S), "<b>"])
    assert (KEY[-20:] in page.content(), tip(machine)) == (False, base)
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.locator(".scroller").evaluate("tab => tab.scrollHeight <= tab.clientHeight")
    button(holds.first, "Accept").click()
    expect(holds).to_contain_text(["+++ <b>.env"])
    expect(holds).to_have_count(1)
    button(holds, "Accept").click()
    expect(page.get_by_text("Nothing holds this work.")).to_be_visible()
    expect(page.locator(".actions .primary")).to_have_text(["Land"])

    go_to(page, "/task/t")
    [who] = {each["by"] for each in board.api("GET", "tasks/t/log").json() if each.get("by")}
    expect(page.locator('.entry.history[data-kind="hold"]').first).to_contain_text("secret: .env")
    accepted = page.locator('.entry.history[data-kind="acceptance"]')
    expect(accepted).to_contain_text(
        [f"{who} accepted secret: .env", f"{who} accepted secret: <b>"]
    )
    land(page)
    expect(page.locator(".facts")).to_contain_text("Landed on main")
    assert (machine.project / "calc.py").read_text() == MENDED


def test_a_board_that_an_agent_s_shell_started_still_acts_for_the_person(machine, board_of):
    [hold] = held_task(machine, ".env")["holds"]
    machine.env["CLAUDE_CODE_SESSION_ID"] = "5cd808f5-0000-4000-8000-000000000000"
    board = board_of(machine)

    assert board.carry_out(verb="accept", task="t")["problem"]["kind"] == "no_hold"
    assert board.carry_out(verb="accept", task="t", holds=[hold["key"]])["result"]["holds"] == []
