"""What a page shows on joining a terminal, and how several pages share one."""

import pytest
from playwright.sync_api import expect

from tests.board.test_terminals import screen
from tests.conftest import need
from tests.rig.board import button
from tests.rig.machine import eventually
from tests.rig.terminals import VIM, Term, as_release_1_announced_it

PHONE = {"width": 390, "height": 740}


def watching(board, browser, **settings):
    page = board.visit(browser, **settings)
    page.keyboard.press("t")
    expect(screen(page)).to_contain_text("$")
    return page


def rows(page):
    """The rows in view, once the page has drawn what it has."""
    drawn = """async (rows) => {
      for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
      return [...rows.children].map((row) => row.textContent.replaceAll("\\xa0", " ").trim());
    }"""
    return screen(page).evaluate(drawn)


def assert_history_is(page, count):
    """Scroll up to the first numbered line. Each view must be a run of them, with no gap."""
    lines, seen = [f"line-{number}" for number in range(1, count + 1)], set()
    expect(screen(page)).to_contain_text(lines[-1])
    page.get_by_label("Terminal input").focus()
    while lines[0] not in seen:
        view = rows(page)
        shown = [row for row in view if row.startswith("line-")]
        assert "\n".join(shown) in "\n".join(lines)
        assert not any("~" in row or "typed" in row for row in view)
        seen.update(shown)
        page.keyboard.press("Shift+PageUp")
        eventually(lambda view=view: lines[0] in seen or rows(page) != view)
    assert seen == set(lines)


@pytest.mark.slow
def test_vim_in_two_pages_gets_only_the_keys_and_leaves_the_shell_s_lines(board, browser):
    need(VIM, "vim, which scripts/test --all installs")
    term = Term(board.machine, "seq -f line-%g 30")
    other, page = watching(board, browser), watching(board, browser)

    page.keyboard.type(f"{VIM} --clean note\n")
    expect(screen(other)).to_contain_text("[New]")
    page.keyboard.type("ityped once")
    expect(screen(other)).to_contain_text("typed once")
    other.close()
    page.set_viewport_size({"width": 900, "height": 700})
    page.reload()
    expect(screen(page)).to_contain_text("typed once")
    page.get_by_role("tabpanel").click()
    for key in ("ArrowLeft", "X", "Escape"):
        page.keyboard.press(key)
    page.keyboard.type(":wq\n")

    assert_history_is(page, 30)
    assert (board.machine.project / "note").read_text() == "typed oncXe\n"
    assert term.read(screen=True).text.rstrip().endswith("$")


def test_pages_of_two_sizes_share_a_terminal(board, browser):
    term = Term(board.machine, "seq -f line-%g 100")
    term.finds("line-100")
    desktop = watching(board, browser)
    height = len(rows(desktop))
    phone = watching(board, browser, viewport=PHONE)
    assert_history_is(phone, 100)
    for _ in range(5):
        phone.keyboard.press("Shift+PageDown")
    expect(screen(desktop).locator("> div")).to_have_count(len(rows(phone)))

    desktop.get_by_role("tabpanel").click()
    desktop.keyboard.type("echo size $(stty size)\n")
    term.finds(rf"size {height} 1\d\d")
    desktop.keyboard.type(r"printf '\e[6n'; read -sdR; echo as''ked; read; ")
    desktop.keyboard.type("echo got ${#REPLY} keys\n")
    for page in (phone, desktop):
        expect(screen(page)).to_contain_text("asked")
    desktop.keyboard.press("Enter")
    expect(screen(desktop)).to_contain_text("got 0 keys")

    button(desktop, "Change the height").click()
    desktop.reload()
    assert_history_is(desktop, 100)
    term.send("exit").wait("never")
    desktop.reload()
    assert_history_is(desktop, 100)


def test_a_page_that_only_watches_leaves_the_size_when_its_room_changes(board, browser):
    term = Term(board.machine)
    phone, desktop = watching(board, browser, viewport=PHONE), watching(board, browser)
    height = len(rows(desktop))
    expect(screen(phone).locator("> div")).to_have_count(height)
    sizes = []
    phone.on("request", lambda request: request.url.endswith("/size") and sizes.append(request))

    board.kill()
    expect(phone.locator(".trouble")).to_contain_text("cannot be reached")
    board.start()
    expect(phone.get_by_text("cannot be reached")).to_have_count(0)
    phone.set_viewport_size(PHONE | {"height": 500})
    rows(phone)
    term.send("echo size $(stty size)")

    expect(screen(phone)).to_contain_text(f"size {height} 1")
    assert not sizes


def test_a_host_from_before_an_upgrade_is_named_until_its_terminals_are_closed(board, browser):
    term = Term(board.machine)
    as_release_1_announced_it(board.machine)
    page, notice = watching(board, browser), "earlier version of Onward"
    expect(page.locator(".dock")).to_contain_text(notice)

    term.all.close(term.about)

    expect(page.locator(".dock")).not_to_contain_text(notice)


def test_keys_are_refused_while_the_board_is_down(board, browser):
    term = Term(board.machine)
    page = watching(board, browser)
    board.kill()
    expect(page.get_by_role("alert")).to_be_visible()

    page.keyboard.type("touch unseen\n")

    expect(page.get_by_role("tabpanel").get_by_role("alert")).to_be_in_viewport()
    term.send("echo ba''ck")
    board.start()
    expect(screen(page)).to_contain_text("back")
    expect(page.get_by_role("tabpanel").get_by_role("alert")).to_have_count(0)
    page.keyboard.type("echo se''en\n")
    term.finds("seen\n")
    assert not (board.machine.project / "unseen").exists()
