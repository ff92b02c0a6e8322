"""Terminals in a real browser."""

import re

import pytest
from msgspec import UNSET
from playwright.sync_api import expect

from tests.rig.board import button, card
from tests.rig.first_start import skip_first_questions
from tests.rig.script import Hold, Say, Tool, report
from tests.rig.terminals import Term

AGENT_S = {"CLAUDE_CODE_SESSION_ID": "5cd808f5-0000-4000-8000-000000000000"}
PASTE = """(input, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  input.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
}"""


def screen(page):
    return page.locator(".xterm-rows")


def test_a_skip_may_carry_a_note(machine, board):
    term = Term(machine, env=AGENT_S)
    for body, note in (({"note": "It is up."}, "It is up."), (None, UNSET)):
        wait = term.waiting_for("never")

        skipped = board.api("POST", f"terminals/{term.uuid}/skip", json=body).json()

        assert (skipped, wait.result().note) == ({"ok": True, "skipped": 1}, note)


def test_skipping_a_wait_tells_the_agent(machine, model, board, browser):
    def tool(name, **arguments):
        return Tool(f"terminal_{name}", arguments, "mcp__onward_terminals")

    model.plays(tool("create", title="build", command="echo compil''ing"), hold := Hold())
    machine.run("--detach", "--permissions", "shell")
    hold.wait()
    [terminal] = board.api("GET", "terminals").json()
    model.plays(tool("wait_for", uuid=terminal["uuid"], needle="Built", timeout_ms=600_000))
    model.plays(*report())
    page = board.visit(browser)
    hold.release()

    expect(card(page, "task:t")).to_contain_text("⏳ Built")
    expect(page.locator("[aria-live]", has_text="Agent is waiting for Built")).to_be_attached()
    page.keyboard.press("t")
    expect(screen(page)).to_contain_text("compiling")
    expect(page.get_by_role("tab")).to_contain_text("⏳ build")
    expect(page.get_by_role("status")).to_have_text("Agent is waiting for BuiltSkip wait")
    button(page, "Skip wait").click()

    expect(card(page, "task:t")).to_contain_text("Finished")
    assert '"kind":"skipped"' in model.sent()
    expect(page.get_by_role("status")).to_be_empty()
    expect(page.get_by_role("tab")).not_to_contain_text("⏳")


def test_reconnecting_during_a_wait(board, browser):
    terminal = Term(board.machine, "seq 1000 1100", env=AGENT_S)
    terminal.finds("1100\n")
    needle = "<b>" + "x" * 100
    wait = terminal.waiting_for(needle)
    page = board.visit(browser)
    page.keyboard.press("t")
    words = page.locator(".banner > span")
    expect(words).to_have_text(f"Agent is waiting for {needle[:79]}…")
    expect(words).to_have_attribute("title", needle)

    page.reload()
    expect(screen(page)).to_contain_text("1100")
    page.get_by_role("tabpanel").click()
    page.keyboard.press("Shift+PageUp")
    expect(screen(page)).to_contain_text("1080")
    board.kill()
    expect(page.get_by_role("alert")).to_be_visible()
    button(page, "Skip wait").click()
    expect(page.locator(".corner")).to_contain_text("cannot be reached")
    expect(words).to_be_visible()
    terminal.send("echo mean''while")
    board.start()
    expect(screen(page)).to_contain_text("meanwhile")
    assert not wait.done()
    button(page, "Skip wait").click()

    assert wait.result(45).kind == "skipped"
    expect(words).to_have_count(0)


@pytest.mark.parametrize(
    ("locale", "banner", "skip"),
    [
        ("zh-CN", "Agent 正在等待 done", "跳过等待"),
        ("ja", "エージェントが done を待機中", "待機をスキップ"),
    ],
)
def test_the_banner_speaks_the_browser_s_language(board, browser, locale, banner, skip):
    wait = Term(board.machine, env=AGENT_S).waiting_for("done")
    page = board.visit(browser, locale=locale)
    page.keyboard.press("t")

    expect(page.get_by_role("status")).to_have_text(banner + skip)
    button(page, skip).click()
    assert wait.result(45).kind == "skipped"


def test_a_person_s_own_terminal_is_typed_into_and_never_shows_a_wait(board, browser):
    page = board.visit(browser)
    page.keyboard.press("t")
    button(page, "New terminal").click()
    expect(screen(page)).to_contain_text("$")

    page.keyboard.type("echo $((6 * 7)) ${PWD##*/} $COLUMNS\n")
    expect(screen(page)).to_contain_text(re.compile(r"42 app 1\d\d"))
    other = Term(board.machine)
    other.waiting_for("never")
    page.keyboard.type("exit\n")
    expect(page.get_by_role("tab").first).to_contain_text("exited")
    page.keyboard.press("Control+]")
    expect(page.get_by_role("tab").first).to_be_focused()
    button(page, "Close app").click()

    expect(page.get_by_role("tab")).to_have_text(["shell"])
    expect(page.get_by_role("status")).to_be_empty()
    assert other.listed().waiting


def test_the_agent_s_interface_opens_on_a_task(machine, model, board, browser):
    model.plays(report()[0], Say("Remember-this-line"))
    machine.run("--worktree")
    skip_first_questions(machine)
    board.kill()  # to start with the new environment
    board.start()
    page = board.visit(browser, "/task/t", viewport={"width": 1280, "height": 1400})

    button(page, "More actions").click()
    button(page, "Open in Claude Code").click()

    expect(screen(page)).to_contain_text("Remember-this-line")
    assert machine.onward("continue", "t", "More.")["error"]["kind"] == "task_busy"
    assert [each["owner"] for each in board.api("GET", "terminals").json()] == [None]

    button(page, "More actions").click()
    button(page, "Shell here").click()
    expect(page.get_by_role("tab")).to_have_count(2)
    expect(screen(page)).not_to_contain_text("Remember-this-line")
    page.keyboard.type("echo port=$ONWARD_PORT task=$ONWARD_TASK\n")
    expect(screen(page)).to_contain_text(re.compile(r"port=\d{5} task=t"))
    page.keyboard.type("onward term list --json | grep -o 'ope. t'\n")
    expect(screen(page)).to_contain_text("open t")  # listed, so the shell is no agent's
    button(page, "More actions").click()
    button(page, "Open in Claude Code").click()

    expect(screen(page)).to_contain_text("Remember-this-line")
    assert len(board.api("GET", "terminals").json()) == 2


def test_only_a_terminal_that_is_asked_for_gets_the_keyboard_and_it_gets_every_key(board, browser):
    page = board.visit(browser)
    page.keyboard.press("t")
    page.get_by_label("Filter").focus()
    first, second = Term(board.machine, "echo fir''st"), Term(board.machine)
    expect(page.get_by_role("tab")).to_have_count(2)
    expect(screen(page)).to_contain_text("$")
    expect(page.get_by_label("Filter")).to_be_focused()

    for number, terminal in ((0, first), (1, second)):
        page.get_by_role("tab").nth(number).click()
        page.keyboard.type("echo $((6 * 7))th\n")
        terminal.finds("42th")

    second.send("stty raw -echo; echo rea''dy; read -n 1; head -c 3000000 | wc -c; stty sane")
    second.finds("ready")
    page.get_by_label("Terminal input").evaluate(PASTE, "x" * 3_000_001)
    second.finds("3000000")
