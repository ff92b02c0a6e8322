"""What the page shows of a task's history, and what it offers to do next."""

import re
import runpy

import msgspec
import pytest
from playwright.sync_api import expect

from onward.model.errors import ErrorKind, Problem
from onward.model.remedies import Placeholder, Remedy
from tests.rig.board import button, card, go_to
from tests.rig.issues import TASK
from tests.rig.machine import MENDED, ROOT
from tests.rig.script import Hold, Say, Write, receipt, report
from tests.rig.team import hand_over
from tests.rig.worktrees import finished_task, tip

pytestmark = pytest.mark.stand_in_agents

CHECK = "grep -q 'a + b' calc.py"


def line(page, kind):
    return page.locator(f'.entry[data-kind="{kind}"]')


def test_the_page_s_types_are_those_of_the_models():
    script = runpy.run_path(str(ROOT / "scripts/page_types.py"))

    assert script["TARGET"].read_text() == script["source"](), "Run scripts/page_types.py."


def test_a_false_claim_stays_in_view_and_a_stale_verdict_is_checked(machine, model, board, browser):
    model.plays(*report(command="pytest -q"), hold := Hold(), Write("calc.py", MENDED), *report())
    machine.run("--detach", "--check", CHECK)
    hold.wait()
    page = board.visit(browser, "/task/t/verdict")
    sheet, false_claim = page.locator(".sheet"), re.compile("pytest -q.*never ran.*contradicted")

    expect(sheet).to_contain_text("Earlier verdict: contradicted")
    expect(page.get_by_role("row").nth(1)).to_contain_text(false_claim)
    hold.release()
    expect(sheet.locator(".callout strong")).to_have_text("verified")
    expect(sheet).not_to_contain_text("never ran")
    page.get_by_label("Which verdict to show").select_option(index=1)
    expect(page.get_by_role("row").nth(1)).to_contain_text(false_claim)
    expect(sheet.locator("details")).to_contain_text("still fails")

    go_to(page, "/")
    expect(card(page, "task:t")).to_contain_text("Ready")
    machine.write({"calc.py": f"{MENDED}# edited\n"})
    expect(card(page, "task:t")).to_contain_text(re.compile("Needs you.*stale.*files have changed"))
    expect(card(page, "task:t")).not_to_contain_text("Ready")
    button(card(page, "task:t"), "Check again").click()
    expect(card(page, "task:t")).to_contain_text(re.compile("Ready.*verified"))


def test_a_landing_s_conflict_and_its_question_last(machine, model, board, browser):
    finished_task(machine, check=CHECK)
    machine.write({"calc.py": "def add(a, b):\n    return int(a - b)\n"})
    machine.commit()
    model.plays(*report("NEEDS_USER_INPUT", question="Keep the int()?"))
    machine.onward("land", "t")
    page = board.visit(browser, "/task/t")
    model.plays(Write("calc.py", "def add(a, b):\n    return int(a + b)\n"), *report())

    page.get_by_label("Your answer").fill("yes")
    button(page, "Answer").click()
    expect(page.locator(".facts")).to_contain_text("Landed on main")
    page.reload()

    expect(line(page, "conflict")).to_contain_text(re.compile("with main: calc.py.*to resolve"))
    expect(line(page, "question")).to_contain_text("Keep the int()?")
    expect(line(page, "answer")).to_contain_text(re.compile(r"yes\s+In answer to: Keep the int"))
    go_to(page, "/task/t/sessions")
    expect(page.locator(".figures tbody tr").nth(1)).to_contain_text("Resolve a conflictClaude")


def test_a_failure_with_the_base_merged_in_leaves_the_run_verified(machine, board, browser):
    finished_task(machine, check="[ ! -e late ]")
    machine.write({"late": ""})
    machine.commit()
    machine.onward("land", "t")
    page, headline = board.visit(browser), "Passed on its own branch, but fails with main merged in"

    expect(card(page, "task:t")).to_contain_text(re.compile(f"Needs you.*{headline}"))
    card(page, "task:t").click()
    expect(page.locator(".heading")).to_contain_text(headline)
    expect(line(page, "verdict").last).to_contain_text(headline)
    go_to(page, "/task/t/sessions")
    expect(page.locator(".figures tbody tr")).to_contain_text(
        re.compile("ImplementClaude CodeFinished verified")
    )


def test_messages_during_a_review_and_landing_despite_its_findings(machine, model, board, browser):
    finished_task(machine, check=CHECK)
    model.plays(hold := Hold(), Say(receipt(issues=["calc.py:2 lacks a docstring"])))
    machine.onward("review", "t", "--detach")
    hold.wait()
    page = board.visit(browser, "/task/t")
    queued, dialog = page.locator(".entry.queued p"), page.get_by_role("dialog")

    expect(page.get_by_label("Agent", exact=True)).to_have_value("claude")
    page.get_by_label("A message for Claude Code, delivered after the review").fill("Delete it.")
    button(page, "Queue").click()
    expect(queued).to_have_attribute("data-who", "Queued · Implement")
    button(page, "Withdraw").click()
    expect(queued).to_have_count(0)
    hold.release()
    expect(line(page, "review")).to_contain_text("lacks a docstring")
    expect(page.locator(".heading")).to_contain_text("The review has 1 open finding")

    button(page, "Land").click()
    expect(dialog).to_contain_text(
        re.compile("findings.*lacks a docstring.*merges the base branch")
    )
    button(dialog, "Land anyway").click()
    expect(line(page, "landing")).to_contain_text("Landed on main")
    assert "Delete it." not in model.sent()


def test_unfinished_work_lands_only_when_that_is_agreed_to(machine, model, board, browser):
    model.plays(Write("calc.py", MENDED), *report("NEEDS_USER_INPUT", question="Floats too?"))
    machine.run("--worktree", "--check", CHECK)
    page, before = board.visit(browser), tip(machine)
    question = page.get_by_role("dialog", name="Continue with work that is not done?")

    def ask_to_land():
        card(page, "task:t").drag_to(page.locator('[data-column="done"]'))
        button(page.get_by_role("dialog"), "Land").click()
        expect(question).to_contain_text("Floats too?")

    ask_to_land()
    button(question, "Cancel").click()
    assert tip(machine) == before
    ask_to_land()
    button(question, "Land anyway").click()

    expect(card(page, "task:t", "done")).to_contain_text("Landed on main")
    assert machine.git("show", "main:calc.py") == MENDED


def test_an_issue_s_unfinished_work_is_asked_about_too(project, board_of, browser):
    alice = project.alice
    project.file_issue()
    alice.model.plays(Write("calc.py", MENDED), *report("BLOCKED", task=TASK, question="Floats?"))
    alice.onward("issue", "start", "1", "--check", CHECK)
    alice.model.plays(Say(receipt()))
    page = board_of(alice).visit(browser, "/issue/1")
    dialog = page.get_by_role("dialog")

    button(page, "Open a pull request and review").click()
    button(dialog, "Open a pull request and review anyway").click()
    expect(line(page, "review")).to_contain_text("no findings")
    button(page, "Merge").click()
    button(dialog, "Merge").click()
    button(dialog, "Merge anyway").click()

    expect(page.locator(".facts")).to_contain_text("Landed on main")
    assert alice.git("show", "main:calc.py") == MENDED


def test_a_sender_s_verdict_is_shown_as_theirs(alice, bob, board_of, browser):
    finished_task(alice, check=CHECK)
    hand_over(alice, bob)
    page = board_of(bob).visit(browser, "/task/t/verdict")

    expect(page.locator(".facts .badge")).to_have_text("alice's verdict: verified")
    expect(page.locator(".sheet")).to_contain_text(
        re.compile("alice's verdict: verified.*does not count here.*on alice's machine.*grep")
    )
    go_to(page, "/task/t")
    expect(line(page, "verdict")).to_contain_text("alice: After step 1: verified")
    expect(line(page, "handover").last).to_contain_text("Taken from alice")


def test_a_run_that_ran_out_goes_on_from_its_remedy(machine, model, board, browser):
    model.plays(*report("IN_PROGRESS"), Write("calc.py", MENDED), *report())
    machine.run("--max-steps", "1", "--check", CHECK)
    page = board.visit(browser)

    expect(card(page, "task:t")).to_contain_text("The limit of 1 step was reached.")
    card(page, "task:t").click()
    button(page.locator(".heading .callout"), "Continue with fresh limits").click()

    expect(page.locator(".facts")).to_contain_text("Finishedverified")


def test_a_remedy_is_a_button_or_a_command_to_copy(machine, board, browser):
    finished_task(machine, check=CHECK)
    outside = Remedy.outside("Look at the branch", "git", "log", "<b>`a`</b>; $(b)")
    problem = Problem.of(
        ErrorKind.TASK_BUSY,
        "It is busy.",
        "Choose one.",
        Remedy.retry("Use the other agent", agent="codex"),
        Remedy.retry("Name the owner", owner=Placeholder("NAME")),
        Remedy.onward("Close it", "task close", "t"),
        Remedy.onward("Land it", "land", "t", squash=True),
        Remedy.onward("List it", "gc", dry_run=True),
        Remedy.onward("Answer it", "continue", "t", prompt=Placeholder("ANSWER")),
        outside,
    )
    page = board.visit(browser, "/task/t", permissions=["clipboard-read", "clipboard-write"])
    refusal, alert = msgspec.json.encode({"error": problem}), page.get_by_role("alert")
    page.route("**/api/jobs", lambda route: route.fulfill(status=409, body=refusal))

    def posted_by(name):
        with page.expect_request("**/api/jobs") as request:
            button(page, name).click()
        return request.value.post_data_json

    button(page, "Review").click()
    expect(alert).to_contain_text(re.compile("It is busy.*Choose one.*Name the owner"))
    expect(alert).not_to_contain_text("--owner")
    expect(alert.locator(".remedies > button")).to_have_text(
        ["Try again", "Use the other agent", "Close it", "Land it", "Answer it"]
    )
    expect(alert.locator("code")).to_have_text(["onward gc --dry-run", outside.command_line()])
    button(alert, "Copy the command").last.click()
    assert page.evaluate("navigator.clipboard.readText()") == outside.command_line()
    task = machine.onward("status", "t")["id"]
    assert posted_by("Use the other agent") == {"verb": "review", "task": task, "agent": "codex"}
    button(alert, "Land it").click()
    expect(page.get_by_label("As one commit")).to_be_checked()
    page.keyboard.press("Escape")

    page.get_by_label("What next?").fill("More.")
    button(page, "Continue").click()
    again = posted_by("Use the other agent")
    assert (again["verb"], again["prompt"], again["agent"]) == ("continue", "More.", "codex")
    expect(button(alert, "Close it")).to_be_visible()
    page.unroute("**/api/jobs")
    button(alert, "Close it").click()
    expect(page.locator(".facts")).to_contain_text("Closed")
