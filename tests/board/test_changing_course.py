"""Mending a task from its page: its checks, its name, its reviewer, its worktree, its landing."""

import re
import shutil
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.rig.board import button, card, go_to
from tests.rig.machine import MENDED
from tests.rig.script import Hold, Refuse, Write, report, usage_limit
from tests.rig.worktrees import add_remote, finished_task, tip

pytestmark = pytest.mark.stand_in_agents

CHECK = "grep -q 'a + b' calc.py"
TWO_LINES = "true\ntrue"
GAPS_AFTER_TIMES = """times => times.map(time => {
    const text = document.createRange();
    text.selectNodeContents(time);
    const next = time.nextElementSibling;
    return next.getBoundingClientRect().left - text.getBoundingClientRect().right;
})"""


def choose(page, action):
    button(page, "More actions").click()
    button(page.get_by_role("dialog"), action).click()


def stored(machine, name="t"):
    with machine.registry() as registry:
        return registry.task(name)


def test_checks_are_changed_and_a_fresh_session_goes_on(machine, model, board, browser):
    machine.run("--worktree", "--check", "gerp x", "--check", TWO_LINES)
    page = board.visit(browser, "/task/t")
    facts, dialog = page.locator(".facts"), page.get_by_role("dialog")

    model.plays(Write("calc.py", MENDED), *report())
    button(page, "Change the checks").click()
    expect(page.get_by_label("Check 1")).to_have_value("gerp x")
    page.get_by_label("Check 1").fill(CHECK)
    button(page, "Save and continue").click()
    expect(facts).to_contain_text("Finishedverified")
    assert stored(machine).options.checks == (CHECK, TWO_LINES)

    choose(page, "Change the checks")
    page.get_by_label("Check 3").fill("ture")
    button(page, "Save and check again").click()
    expect(dialog).to_contain_text("cannot start")
    for number in (1, 2, 3):
        page.get_by_label(f"Check {number}").fill("")
    button(page, "Save and check again").click()
    expect(facts).to_contain_text("unverified")
    button(page, "Land").click()
    expect(dialog).to_contain_text("This task has no checks")
    expect(dialog).not_to_contain_text("runs the checks")
    button(dialog, "Cancel").click()

    [first] = stored(machine).sessions
    model.plays(*report(summary="Begun anew."))
    choose(page, "Continue in a fresh session")
    dialog.get_by_role("textbox").fill("Look again.")
    button(dialog, "Continue").click()
    expect(page.get_by_role("log")).to_contain_text(re.compile(r"Look again\..*Finished", re.S))
    assert [each.id == first.id for each in stored(machine).sessions] == [True, False]

    page.locator(".entry time").evaluate_all("all => all.map(it => it.style.fontSize = '24px')")
    assert min(page.locator(".entry time").evaluate_all(GAPS_AFTER_TIMES)) > 0


def test_a_new_task_takes_nothing_from_a_namesake_that_never_began(machine, model, board, browser):
    machine.run("--worktree", "--check", "gerp x", prompt="A first try")
    machine.run(prompt="A second try")
    old = stored(machine)
    assert old.description == "A second try"
    page = board.visit(browser)

    model.plays(*report())
    page.keyboard.press("n")
    page.get_by_label("What should the agent do?").fill("Something else")
    page.get_by_label("Name").fill("t")
    page.get_by_label("in a worktree").uncheck()
    button(page, "Start").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("Something else")
    expect(page.locator(".facts")).to_contain_text("Finished")
    new = stored(machine)
    assert (new.options.checks, new.worktree, new.folder) == ((), None, str(machine.project))
    assert (stored(machine, old.id).is_open, Path(old.folder).exists()) == (False, False)
    assert "A second try" not in model.sent()


def test_a_chosen_reviewer_is_stopped_and_a_stall_needs_you(machine, model, board, browser):
    finished_task(machine, check=CHECK)
    page = board.visit(browser, "/task/t")

    model.plays(hold := Hold())
    page.get_by_label("Reviewer").select_option("claude")
    button(page, "Review").click()
    hold.wait()
    go_to(page, "/")
    expect(card(page, "task:t", "review")).to_contain_text(re.compile("Reviewing.*Claude Code"))
    expect(page.locator(".card progress")).to_have_count(0)
    card(page, "task:t").drag_to(page.locator('[data-column="todo"]'))
    expect(card(page, "task:t", "todo")).to_contain_text("Review stopped")
    hold.drop()

    model.plays(hold := Hold())
    board.api("POST", "jobs", json={"verb": "fix", "task": "t"})
    hold.wait()
    expect(card(page, "task:t", "review")).to_contain_text("Codex")
    button(page, "Interrupt it").click()
    expect(card(page, "task:t", "todo")).to_contain_text("Review stopped")
    hold.drop()

    go_to(page, "/task/t")  # Codex was the last to have it, but Claude Code did the work
    button(page, "More actions").click()
    expect(button(page, "Open in Claude Code")).to_be_visible()
    button(page, "Start over").click()
    expect(page.get_by_role("dialog").get_by_role("combobox")).to_have_value("claude")
    button(page, "Cancel").click()
    go_to(page, "/")

    model.plays(usage_limit("claude", int(time.time()) + 7200))
    machine.run("--detach", "--on-limit", "wait", task="late")
    expect(card(page, "task:late")).to_contain_text(re.compile("Needs you.*waits at a usage limit"))


def test_a_failed_review_needs_you_and_lost_work_leaves_the_size(machine, model, board, browser):
    worktree = finished_task(machine, check=CHECK)
    model.plays(Refuse(400))
    machine.onward("review", "t", "--agent", "claude")
    page = board.visit(browser)
    failed = re.compile("Needs you.*Review failed.*The review did not finish")
    expect(card(page, "task:t", "review")).to_contain_text(failed)
    expect(card(page, "task:t")).not_to_contain_text("Ready")

    go_to(page, "/task/t")
    expect(page.locator(".facts")).to_contain_text("Files: 1, +1")
    shutil.rmtree(worktree)  # the work was never committed
    button(page, "Bring the worktree back").click()
    button(page.get_by_role("dialog"), "Bring the worktree back").click()
    expect(page.locator(".facts")).to_contain_text("No change")
    assert machine.onward("status", "t")["size"] == {"files": 0, "added": 0, "removed": 0}


def test_interrupting_a_landing_stops_its_resolving_run(machine, model, board, browser):
    finished_task(machine, check=CHECK)
    machine.write({"calc.py": "def add(a, b):\n    return int(a - b)\n"})
    machine.commit()
    page, before = board.visit(browser, "/task/t"), tip(machine)
    model.plays(hold := Hold())
    board.api("POST", "jobs", json={"verb": "land", "task": "t"})
    hold.wait()

    button(page, "Interrupt it").click()

    expect(page.locator(".facts")).to_contain_text("Stopped")
    hold.drop()
    expect(page.get_by_role("log")).to_contain_text("It was interrupted.")
    assert tip(machine) == before
    model.plays(Write("calc.py", "def add(a, b):\n    return int(a + b)\n"), *report())
    assert machine.onward("land", "t").code == 0


def test_a_pushed_task_gets_its_worktree_back_and_asks_where_to_land(machine, board, browser):
    add_remote(machine)
    worktree = finished_task(machine, check=CHECK)
    machine.onward("land", "t", "--push")
    page, before = board.visit(browser), tip(machine)
    dialog = page.get_by_role("dialog")

    shutil.rmtree(worktree)
    expect(card(page, "task:t")).to_contain_text(re.compile("Needs you.*worktree was deleted"))
    button(page, "Bring the worktree back").click()
    button(dialog, "Bring the worktree back").click()
    expect(page.locator(".corner")).to_contain_text("done")
    assert (worktree / "calc.py").read_text() == MENDED

    machine.write({"more.txt": "More.\n"}, worktree)
    go_to(page, "/task/t")
    button(page, "Land").click()
    expect(dialog).to_contain_text("t was pushed to origin")
    button(dialog, "Push again").click()
    expect(page.locator("[data-kind=landing]")).to_have_count(2)
    assert (machine.git("show", "origin/feature/t:more.txt"), tip(machine)) == ("More.\n", before)

    button(page, "Land").click()
    button(dialog, "Merge here").click()
    button(dialog, "Land").click()
    expect(page.locator(".facts")).to_contain_text("Landed on main")


def test_removed_work_comes_back_and_the_preview_says_what_changed(machine, board, browser):
    add_remote(machine)
    worktree = finished_task(machine, {"calc.py": MENDED, "new.py": "x = 1\n"}, check=CHECK)
    (worktree / "test_calc.py").unlink()
    machine.onward("task", "close", "t", "--remove")
    machine.onward("task", "reopen", "t")
    page = board.visit(browser, "/task/t")

    button(page, "Bring the worktree back").click()
    button(page, "Hand over").click()
    page.get_by_label("Their login").fill("bob")
    machine.execute("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", machine.root / "bob")
    page.get_by_label("Their public key").fill((machine.root / "bob.pub").read_text().strip())
    button(page, "Preview").click()

    listed = page.get_by_label("What will be sent").get_by_role("listitem")
    expect(listed).to_contain_text(["Changed: calc.py", "Added: new.py", "Deleted: test_calc.py"])
