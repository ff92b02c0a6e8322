"""A day's work on tasks, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from onward.system import processes
from tests.rig.board import button, card
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Hold, Say, Shell, Write, receipt, report
from tests.rig.worktrees import finished_task, tip

pytestmark = pytest.mark.stand_in_agents

CHECK = "grep -q 'a + b' calc.py"


def tab(page, name):
    page.locator("nav").get_by_role("link", name=name).click()


def gated(machine):
    """A command that passes once the test lets it."""
    gate = machine.home / "gate"
    return f"until [ -e {gate} ]; do sleep 0.05; done", gate.touch


def task_whose_landing_runs(machine, command):
    """Its check does so only once the base is merged in."""
    finished_task(machine, check=f"[ ! -e late ] || ({command})")
    machine.write({"late": ""})
    machine.commit()


def test_delegating_and_watching_to_verified(machine, model, board, browser):
    waits, release = gated(machine)
    model.plays(*report(command="pytest -q", summary="All tests pass."), Shell(waits))
    model.plays(Write("calc.py", MENDED), *report(artifacts=["calc.py"]))
    page = board.visit(browser)
    expect(page.get_by_text("No tasks yet")).to_be_visible()

    page.keyboard.press("n")
    page.get_by_label("What should the agent do?").fill("Make the failing test pass.")
    page.get_by_label("Checks").fill(f"{CHECK}\n\n")
    page.get_by_label("Permissions").select_option("shell")
    page.get_by_label("Name").fill("t")
    page.keyboard.press("Control+Enter")

    log = page.get_by_role("log")
    expect(log).to_contain_text(re.compile("Make the failing test pass.*sent back.*Bash until"))
    page.get_by_label("Board").click()
    expect(card(page, "task:t", "in-progress")).to_contain_text(re.compile("In a tool.*Bash until"))
    release()
    expect(card(page, "task:t")).to_contain_text(re.compile("Ready.*Finishedverified.*Claude Code"))
    card(page, "task:t").click()
    expect(log).to_contain_text(f"{CHECK} passed")
    assert board.api("GET", "tasks").json() == machine.onward("status").json


@pytest.mark.real_agents
def test_the_page_shows_claims_the_diff_the_handoff_and_the_cost(machine, model, board, browser):
    notes = Write(".onward/t/HANDOFF.md", "## Learnings\n\n- It **subtracted**.\n")
    model.plays(Write("calc.py", MENDED), notes, *report(command="pytest -q"))
    done = machine.run("--max-steps", "1")
    page = board.visit(browser, "/task/t/verdict")

    expect(page.get_by_role("row").nth(1)).to_contain_text(
        re.compile("pytest -q.*never ran.*contra")
    )
    tab(page, "Diff")
    expect(page.locator(".diff .added")).to_have_text("+    return a + b")
    machine.write({"new.py": ""})
    machine.commit("Somebody else's commit")
    tab(page, "Handoff")
    expect(page.locator(".markdown li strong")).to_have_text("subtracted")
    expect(page.get_by_label("Drift")).to_contain_text("commit")
    tab(page, "Sessions and cost")
    expect(page.get_by_role("row", name=done["session"])).to_contain_text("Implement")
    expect(page.locator("tfoot")).to_contain_text(f"{sum(done['tokens'].values()):,}$0.0")
    expect(page.get_by_text("has changed since the verdict")).to_be_visible()


def test_a_question_comes_first_and_is_answered(machine, model, board, browser):
    model.plays(*report("NEEDS_USER_INPUT", question="Tabs or spaces?"), *report(task="newer"))
    machine.run(prompt="Format it.")
    machine.run(task="newer")
    page = board.visit(browser)

    expect(page).to_have_title("(1) Format it. · Onward")
    expect(page.locator(".card").first).to_contain_text(re.compile("Needs you.*Tabs or spaces"))
    card(page, "task:t").click()
    page.get_by_label("Your answer").fill("Spaces, four.")
    page.reload()
    model.plays(*report())
    button(page, "Answer").click()

    expect(page).to_have_title("Onward")
    answered = re.compile("Spaces, four.*In answer to: Tabs or spaces.*Finished", re.S)
    expect(page.get_by_role("log")).to_contain_text(answered)
    assert "Spaces, four." in model.sent()
    expect(page.get_by_label("What next?")).to_be_empty()


def test_queueing_stopping_continuing_and_switching_agent(machine, model, board, browser):
    model.plays(Write("a.py", ""), hold := Hold())
    machine.run("--detach")
    hold.wait()
    page = board.visit(browser, "/task/t")
    facts = page.locator(".facts")

    page.get_by_label("A message for its next step").fill("Mind the docs.")
    button(page, "Queue").click()
    expect(page.locator(".entry.queued p")).to_have_text("Mind the docs.")
    button(page, "Stop").click()
    expect(facts).to_contain_text("Stopped")
    hold.drop()
    model.plays(*report())
    button(page, "Continue").click()
    expect(facts).to_contain_text("Finished")
    assert "Mind the docs." in model.sent()

    model.plays(*report())
    page.get_by_label("Agent", exact=True).select_option("codex")
    button(page, "Switch to Codex").click()
    expect(facts).to_contain_text(re.compile("Finished.*Codex"))
    assert "input" in model.requests[-1]


def test_the_page_reviews_sends_findings_back_and_lands(machine, model, board, browser):
    finished_task(machine, check=CHECK)
    page = board.visit(browser, "/task/t/verdict")

    model.plays(Say(receipt(issues=["calc.py:2 lacks a docstring"])))
    button(page, "Review").click()
    expect(page.locator(".scroller")).to_contain_text(re.compile("by Codex.*lacks a docstring"))
    model.plays(*report(summary="It needs none."))
    button(page, "Send the findings back").click()
    expect(page.get_by_text("It needs none.")).to_be_visible()
    expect(page.locator(".facts")).to_contain_text("Finished")
    button(page, "Land").click()
    page.get_by_label("As one commit").check()
    button(page.get_by_role("dialog"), "Land").click()

    expect(page.locator(".facts")).to_contain_text("Landed on main")
    assert machine.git("show", "main:calc.py") == MENDED


def test_moving_a_card_by_mouse_and_keyboard(machine, model, board, browser):
    model.plays(hold := Hold())
    machine.run("--detach", "--worktree", "--check", CHECK)
    hold.wait()
    page, before = board.visit(browser), tip(machine)

    card(page, "task:t").drag_to(page.locator('[data-column="todo"]'))
    expect(card(page, "task:t", "todo")).to_contain_text("Stopped")
    expect(page.locator(".card progress")).to_have_count(0)
    hold.drop()
    model.plays(Write("calc.py", MENDED), *report(), Say(receipt()))
    card(page, "task:t").drag_to(page.locator('[data-column="in-progress"]'))
    expect(card(page, "task:t", "in-progress")).to_contain_text(re.compile("Ready.*verified"))

    card(page, "task:t").get_by_role("link").press("Shift+ArrowRight")
    expect(card(page, "task:t", "review")).to_contain_text("Findings: 0")
    page.keyboard.press("Shift+ArrowRight")
    expect(page.get_by_role("dialog")).to_contain_text("Merge t?")
    page.keyboard.press("Escape")
    expect(card(page, "task:t").get_by_role("link")).to_be_focused()
    assert (tip(machine), "land" in board.api("GET", "jobs").text.split('"')) == (before, False)
    page.keyboard.press("Shift+ArrowRight")
    button(page, "Land").press("Enter")

    expect(card(page, "task:t", "done")).to_contain_text("Landed on main")
    assert machine.git("show", "main:calc.py") == MENDED


def test_a_landing_outlives_the_board_happens_once_and_tells_why_it_failed(machine, board, browser):
    waits, release = gated(machine)
    task_whose_landing_runs(machine, f"{waits}; false")
    page, before = board.visit(browser, "/task/t"), tip(machine)
    button(page, "Land").click()
    button(page.get_by_role("dialog"), "Land").click()
    expect(page.locator(".corner")).to_contain_text("until")

    expect(button(page, "Land")).to_be_disabled()
    again = board.api("POST", "jobs", json={"verb": "land", "task": "t"})
    assert (again.status_code, again.json()["error"]["kind"]) == (409, "job_busy")
    board.kill()
    expect(page.get_by_role("alert")).to_contain_text("The board cannot be reached.")
    board.start()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.reload()
    expect(page.locator(".corner")).to_contain_text("until")
    release()

    expect(page.get_by_role("alert")).to_contain_text(re.compile("Not landed.*failed", re.S))
    assert tip(machine) == before


def test_a_repository_s_commands_run_only_once_they_are_accepted(machine, model, board, browser):
    machine.write({".onward.toml": 'checks = ["touch ~/ran"]\n'})
    model.plays(*report(task="look"))
    page = board.visit(browser)
    page.keyboard.press("n")
    page.get_by_label("What should the agent do?").fill("Look")
    question = page.get_by_role("dialog", name="Accept these commands?")

    button(page, "Start").click()
    expect(question).to_contain_text("touch ~/ran")
    machine.write({".onward.toml": 'checks = ["touch ~/swapped"]\n'})
    button(question, "Accept").click()
    expect(question).to_contain_text("touch ~/swapped")
    button(question, "Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done.")
    assert machine.onward("status").json == []
    button(page, "Start").click()
    button(question, "Accept").click()

    expect(page.locator(".facts")).to_contain_text("Finished")
    assert [(machine.home / name).exists() for name in ("ran", "swapped")] == [False, True]


def test_a_run_that_dies_unseen_shows_as_lost(machine, model, board, browser):
    model.plays(hold := Hold())
    machine.run("--detach")
    hold.wait()
    page = board.visit(browser)
    expect(card(page, "task:t")).to_contain_text("Working")
    run = eventually(lambda: (run := machine.stored_run()).progress.processes and run)

    for process in (run.progress.keeper, run.progress.supervisor):
        processes.send(process, 9)

    expect(card(page, "task:t")).to_contain_text(re.compile("Needs you.*Lost"))


def test_stop_ends_a_landing_before_it_merges(machine, board, browser):
    waits, _ = gated(machine)
    task_whose_landing_runs(machine, waits)
    page, before = board.visit(browser, "/task/t"), tip(machine)
    landing = board.api("POST", "jobs", json={"verb": "land", "task": "t"}).json()
    expect(page.locator(".corner")).to_contain_text("until")

    button(page, "More actions").click()
    button(page, "Stop").click()

    assert board.ended(landing["id"])["problem"]["kind"] == "interrupted"
    expect(page.locator(".corner")).to_contain_text("Stop: done")
    assert tip(machine) == before


def test_a_job_is_interrupted_from_its_notice(machine, board, browser):
    waits, _ = gated(machine)
    machine.model.plays(*report())
    machine.run()
    page = board.visit(browser)
    board.api("POST", "jobs", json={"verb": "check", "task": "t", "checks": [waits]})
    expect(card(page, "task:t")).to_contain_text("until")

    button(page, "Interrupt it").click()

    expect(page.get_by_role("alert")).to_contain_text("It was interrupted.")
    assert machine.onward("check", "t", "--check", "true")["verdict"] == "verified"


def test_a_draft_goes_only_once_its_order_has_worked(machine, model, board, browser):
    model.plays(*report(), *report())
    machine.run()
    page = board.visit(browser, "/task/t")
    page.keyboard.press("n")
    page.get_by_label("What should the agent do?").fill("Another job")
    page.get_by_label("Name").fill("t")
    button(page, "Start").click()
    expect(page.get_by_role("alert")).to_contain_text("There is a task named t already.")
    expect(button(page, "Start")).to_be_focused()
    page.keyboard.press("Escape")

    page.get_by_label("What next?").fill("More.")
    with page.expect_response("**/api/jobs"):
        button(page, "Continue").click()
    page.reload()

    expect(page.get_by_role("log")).to_contain_text(re.compile(r"More\..*Finished"))
    expect(page.get_by_label("What next?")).to_be_empty()
    page.keyboard.press("n")
    expect(page.get_by_label("What should the agent do?")).to_have_value("Another job")
