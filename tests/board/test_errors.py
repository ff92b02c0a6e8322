"""Errors on the page: in its language, with a button for each remedy that it can carry out."""

from pathlib import Path

import msgspec
import pytest
from playwright.sync_api import expect

from onward.model.errors import ErrorKind, Problem
from onward.model.remedies import Placeholder, Remedy
from tests.errors.test_words_on_the_page import words
from tests.rig.board import button
from tests.rig.worktrees import finished_task, mended_task

pytestmark = pytest.mark.stand_in_agents

JA = words("ja")
# Each remedy of a failed check: its button, what the person types, and what the order gains.
RETRIES = [
    ({}, "retry", None, {}),
    ({"refresh_settings": True}, "remedy.refresh_settings", None, {"refresh_settings": True}),
    ({"this_branch": True}, "remedy.this_branch", None, {"this_branch": True}),
    ({"baseline": False}, "remedy.baseline", None, {"baseline": False}),
    ({"owner": "bob"}, "remedy.owner", None, {"owner": "bob"}),
    ({"checks": Placeholder("COMMAND")}, "remedy.checks", " a b ", {"checks": ["a b"]}),
    ({"max_steps": Placeholder("N")}, "remedy.max_steps", "7", {"max_steps": 7}),
]
# Presses the button for each kind, and waits for its error. From Python, this takes a minute.
SHOW_EACH = """async ([button, kinds]) => {
  const shown = {}, text = () => document.querySelector(".corner").textContent;
  const until = async (isSo) => { while (!isSo()) await new Promise((go) => setTimeout(go)); };
  for (const kind of kinds) {
    button.click();
    await until(() => text().includes(`refused (${kind})`));
    shown[kind] = text();
    document.querySelector(".corner .outcome > button").click();
    await until(() => !text() && button.ariaDisabled !== "true");
  }
  return shown;
}"""


def test_every_kind_is_told_in_the_page_s_language_with_its_remedies(machine, board, browser):
    mended_task(machine)
    page, kinds = board.visit(browser, "/task/t", locale="ja"), iter(ErrorKind)
    remedies = [Remedy.retry("In English", **arguments) for arguments, *_ in RETRIES]
    remedies.append(Remedy.retry("Write it to a file", file=Placeholder("PATH")))

    def refuse(route):
        kind = next(kinds, ErrorKind.GIT)
        problem = Problem.of(kind, f"[Errno 111] Connection refused ({kind})", "", *remedies)
        route.fulfill(status=409, body=msgspec.json.encode({"error": problem}))

    page.route("**/api/jobs", refuse)
    review = button(page, JA["do.review"])
    shown = page.evaluate(SHOW_EACH, [review.element_handle(), list(map(str, ErrorKind))])

    labels = "".join(JA[label] for _, label, *_ in RETRIES)
    for kind in ErrorKind:
        assert f"{JA[f'error.{kind}']}Connection refused ({kind}){labels}" in shown[kind]
        assert "--" not in shown[kind]

    review.click()
    for _, label, typed, gained in RETRIES:
        with page.expect_request("**/api/jobs") as request:
            button(page.get_by_role("alert"), JA[label]).click()
            if typed:
                page.get_by_role("dialog").get_by_role("textbox").fill(typed)
                page.keyboard.press("Enter")
        assert gained.items() <= request.value.post_data_json.items()


def test_a_check_that_cannot_start_is_mended_with_the_new_settings(machine, board, browser):
    machine.write({".onward.toml": 'checks = ["./tool"]\n', "tool": "#!/bin/sh\n"})
    (machine.project / "tool").chmod(0o755)
    machine.commit()
    Path(finished_task(machine, check=None), "tool").unlink()
    machine.write({".onward.toml": 'checks = ["echo mended"]\n'})
    page = board.visit(browser, "/task/t/verdict")
    alert = page.get_by_role("alert")

    button(page.locator(".actions"), "Check again").click()
    expect(alert).to_contain_text("A check cannot start.")
    expect(alert).not_to_contain_text("--")
    button(alert, "Use .onward.toml as it is now").click()
    button(page.get_by_role("dialog", name="Accept these commands?"), "Accept").click()

    expect(page.locator("details summary")).to_contain_text("echo mended")


def test_a_missing_key_is_asked_for(alice, bob, board_of, browser):
    finished_task(alice, check=None)
    page = board_of(alice).visit(browser, "/task/t")
    button(page, "Hand over").click()
    page.get_by_label("Their login").fill("nobody")
    button(page, "Preview").click()

    expect(page.get_by_role("alert")).to_contain_text("The receiver, or their key, is not known.")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    button(page, "Give their key").click()
    page.get_by_label("Public key", exact=True).fill(bob.key)
    button(page, "OK").click()
    expect(page.get_by_label("What will be sent")).to_contain_text("calc.py")
    button(page.get_by_role("dialog"), "Hand over").click()

    expect(page.locator(".facts")).to_contain_text("alice → nobody")
