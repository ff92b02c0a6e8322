"""The dock and the answer box on a phone, and the dock's tabs everywhere."""

import re

import pytest
from playwright.sync_api import expect

from tests.rig.board import button
from tests.rig.script import report
from tests.rig.terminals import Term

pytestmark = pytest.mark.stand_in_agents

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
AGENT_S = {"CLAUDE_CODE_SESSION_ID": "5cd808f5-0000-4000-8000-000000000000"}
# True if the element is on the screen, with nothing over either of its ends.
IS_IN_VIEW = """element => {
  const {left, right, top, bottom} = element.getBoundingClientRect();
  const isAt = x => element.contains(document.elementFromPoint(x, (top + bottom) / 2));
  return isAt(left + 3) && isAt(right - 3) && bottom <= innerHeight;
}"""


def comes_into_view(locator):
    locator.page.wait_for_function(IS_IN_VIEW, arg=locator.element_handle())


def swipe(page, start, end, steps=2):
    touches = page.context.new_cdp_session(page)
    for step in range(steps + 1):
        kind, y = "touchMove" if step else "touchStart", start + (end - start) * step / steps
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 99, "y": y}]})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_terminal_takes_swipes_and_the_keys_that_a_phone_lacks(board, browser):
    terminal = Term(board.machine)
    page = board.visit(browser, **PHONE)
    rows = page.locator(".xterm-rows")
    button(page, "Terminals1").tap()
    expect(rows).to_contain_text("$")

    terminal.send("stty raw -echo; echo rea''dy; head -c 22 | cat -vT; stty sane")
    expect(rows).to_contain_text("ready")
    for key in ("Esc", "Tab", "Ctrl-C", "Left arrow", "Down arrow", "Up arrow", "Right arrow"):
        button(page, key).tap()
    expect(page.get_by_label("Terminal input")).to_be_focused()
    button(page, "Ctrl").tap()
    page.keyboard.type("aa1234.")
    terminal.finds("^[^I^C^[[D^[[B^[[A^[[C^Aa1234.")

    terminal.send("seq 1000 1100")
    expect(rows).to_contain_text("1100")
    expect(rows).not_to_contain_text("1060")
    swipe(page, 150, 450)
    expect(rows).to_contain_text("1060")
    expect(rows).not_to_contain_text("1100")
    swipe(page, 550, 130)
    expect(rows).to_contain_text("1100")

    # A full-screen program, which has asked for the other form of the arrows.
    terminal.send(r"stty raw -echo; printf '\033[?1049h\033[?1hfu''ll'; head -c 6 | cat -v")
    expect(rows).to_contain_text("full")
    button(page, "Left arrow").tap()
    swipe(page, 200, 300)
    terminal.finds("^[OD^[OA")

    # A tap just after a quick swipe counts, and is not taken for stopping a fling.
    page.evaluate("() => { taps = 0; addEventListener('click', () => taps++) }")
    key = button(page, "Esc").bounding_box()
    for _ in range(5):
        swipe(page, 450, 150, steps=8)
        page.touchscreen.tap(key["x"] + 9, key["y"] + 9)
    page.wait_for_function("() => taps === 5")


def test_what_needs_a_person_stays_in_view_on_a_phone(machine, board, browser):
    question = "Which of these many ways do you want? " * 40
    machine.model.plays(*report("NEEDS_USER_INPUT", question=question))
    machine.run(prompt="Make the totals on the invoice page agree with the ledger, in all cases")
    terminals = [Term(machine, env=AGENT_S) for _ in range(4)]
    page = board.visit(browser, "/task/t", **PHONE)
    tabs = page.get_by_role("tab")

    button(page, "Terminals4").tap()
    comes_into_view(tabs.last)
    terminals[1].waiting_for("never")
    expect(tabs.nth(1)).to_contain_text("⏳")
    for each in (tabs.nth(1), tabs.last, *page.locator(".top > :is(a, button)").all()):
        comes_into_view(each)
    assert page.evaluate("document.body.scrollWidth") == 360

    page.get_by_role("link", name="Needs you").tap()
    expect(page.get_by_role("alert")).to_contain_text(question.strip())
    comes_into_view(page.locator(".composer textarea"))
    comes_into_view(page.locator(".composer [type=submit]"))


def test_tabs_have_names_arrow_keys_and_exit_codes_and_a_skip_has_a_note(board, browser):
    first, second, third = (
        Term(board.machine),
        Term(board.machine),
        Term(board.machine, env=AGENT_S),
    )
    wait = third.waiting_for("never")
    first.send("exit 3")
    second.send("kill -KILL $$")
    page = board.visit(browser)
    tabs = page.get_by_role("tab")
    page.keyboard.press("t")
    names = ["shell exited (3)", "shell (2) exited (SIGKILL)", re.compile(r"⏳ shell \(3\)")]
    expect(tabs).to_have_text(names)
    expect(page.get_by_label("Terminal input")).to_be_focused()
    expect(button(page, "Esc")).to_be_hidden()

    page.get_by_label("Note for the agent").fill("It is up.")
    button(page, "Skip wait").click()
    assert wait.result(45).note == "It is up."
    expect(tabs.last).to_be_focused()

    for key, number in (("ArrowRight", 0), ("End", 2), ("ArrowLeft", 1), ("Home", 0)):
        page.keyboard.press(key)
        expect(tabs.nth(number)).to_have_attribute("aria-selected", "true")
        expect(tabs.nth(number)).to_be_focused()
