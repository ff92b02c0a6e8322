"""`init`, the results of each test, `retry`, `undo` and `usage`, on the board."""

from datetime import date

import pytest
from playwright.sync_api import expect

from tests.conftest import need
from tests.rig.board import button, go_to
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Write, report
from tests.rig.worktrees import finished_task, mended_task

pytestmark = pytest.mark.stand_in_agents


def test_a_new_project_is_offered_init_and_runs_only_what_was_accepted(machine, board, browser):
    need(machine.execute("sh", "-c", "command -v make").code == 0, "make")
    machine.git("rm", "-q", "test_calc.py")
    machine.write({"Makefile": "test:\n\ttrue\n"})
    machine.commit()
    page, file = board.visit(browser), machine.project / ".onward.toml"
    question = page.get_by_role("dialog", name="Accept these commands?")
    other = board.carry_out(verb="init", accepted=["Other commands"])
    assert other["problem"]["kind"] == "untrusted_commands"

    button(page, "Set up this project").click()
    button(page, "Show the commands").click()
    expect(question).to_contain_text("make test")
    assert not file.exists()
    button(question, "Accept").click()

    expect(page.get_by_role("dialog")).to_contain_text("The settings work")
    assert "make test" in file.read_text()
    expect(page.locator(".first-run")).to_have_count(0)


def test_the_verdict_has_a_line_for_each_test(machine, board, browser):
    finished_task(machine)
    page = board.visit(browser, "/task/t/verdict")

    expect(page.locator(".test-results dt")).to_have_text(["Fixed (1):"])
    expect(page.locator(".test-results dd")).to_contain_text(["test_add"])
    expect(page.locator(".test-results dd")).to_be_visible()


def test_a_task_starts_over_lands_is_undone_and_is_counted(machine, model, board, browser):
    folder = mended_task(machine, {"calc.py": MENDED, "first.txt": "1\n"})
    model.plays(Write("calc.py", MENDED), *report())
    page, calc = board.visit(browser, "/task/t/sessions"), machine.project / "calc.py"
    dialog = page.get_by_role("dialog")

    button(page, "More actions").click()
    button(dialog, "Start over").click()
    button(page.get_by_role("dialog", name="Start t over?"), "Start over").click()
    expect(page.locator(".figures tbody tr")).to_contain_text(["verified", "verified"])
    assert machine.onward("wait", "t").code == 0
    assert not (folder / "first.txt").exists()

    assert machine.onward("land", "t").code == 0
    button(page, "Undo landing").click()
    expect(dialog).to_contain_text("Take t back off main?")
    assert calc.read_text() == MENDED
    button(dialog, "Undo landing").click()
    expect(page.locator(".corner")).to_contain_text("Undo landing: done")
    assert calc.read_text() == BROKEN
    assert machine.onward("status", "t")["branch"] == "feature/t"
    go_to(page, "/task/t")
    expect(page.locator("[data-kind=undo]")).to_contain_text("was reverted on main")

    go_to(page, "/")
    button(page, "Usage").click()
    button(page, "7 days").click()
    button(page, "Runs").click()
    printed, given = machine.onward("usage"), board.api("GET", "usage/7").json()
    assert (given["total"], given["total"]["runs"]) == (printed["total"], 2)
    assert [each for each in given["days"] if each["runs"]] == printed["days"]
    expect(page.locator(".bars > div")).to_have_count(7)
    for each in printed["days"]:  # two, if midnight has passed
        day = date.fromisoformat(each["day"])
        bar = page.get_by_title(f"{day:%b} {day.day}: {each['runs']}").locator("i")
        expect(bar).to_have_css("height", "178px")
    expect(page.get_by_role("table", name="Agent")).to_contain_text("Claude Code")
    assert {board.api("GET", f"usage/{days}").status_code for days in (0, 367, "x")} == {400}
