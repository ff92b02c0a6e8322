"""The board's main paths, in Firefox."""

from contextlib import ExitStack, closing

import pytest

from tests.conftest import need
from tests.rig.firefox import CONTROL, ENTER, FIREFOX, RIGHT, SHIFT, Firefox, Tab
from tests.rig.issues import TASK, board_state
from tests.rig.machine import MENDED
from tests.rig.script import Say, Write, receipt, report

pytestmark = [pytest.mark.stand_in_agents, pytest.mark.slow]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    need(FIREFOX, "Firefox, which scripts/test --all installs with apt-get")
    with closing(Firefox(tmp_path_factory.mktemp("firefox"))) as firefox:
        yield firefox


@pytest.fixture
def visit(firefox, board_of):
    with ExitStack() as stack:
        yield lambda board: stack.enter_context(closing(Tab(firefox, board)))


def move_right(page):
    page.focus(".card:not(:has(progress)) [data-card]")
    page.type(RIGHT, holding=SHIFT)


def test_a_task_is_started_answered_reviewed_and_landed(machine, model, board, visit):
    model.plays(*report("NEEDS_USER_INPUT", task="mend-add", question="Floats too?"))
    page = visit(board)
    page.type("n")
    page.click("dialog textarea[required]")
    page.type("Mend add")
    page.type(ENTER, holding=CONTROL)
    page.shows("[role=log]", "Mend add.*Floats too")

    model.plays(Write("calc.py", MENDED), *report(task="mend-add"))
    page.click("main textarea")
    page.type("Yes, floats.")
    page.press("Answer")
    page.shows("[role=log]", "Yes, floats.*Finished")
    page.click("nav a[href$=diff]")
    page.shows(".diff .added", r"return a \+ b")

    model.plays(Say(receipt()))
    page.click("[aria-label=Board]")
    page.shows('[data-column="in-progress"]', "Finished")
    move_right(page)
    page.shows('[data-column="review"]', "Findings: 0")
    page.click(".card:not(:has(progress))")
    page.press("Land")
    page.press("Land", within="dialog")
    page.shows(".facts", "Landed on main")
    assert machine.git("show", "main:calc.py") == MENDED


def test_a_terminal_takes_keys_and_outlives_a_reload_and_the_board(board, visit):
    page = visit(board)
    page.type("t")
    page.press("New terminal")
    page.shows(".xterm-rows", r"\$")
    page.type(f"echo $((6 * 7))nd; cat{ENTER}")
    page.shows(".xterm-rows", "42nd")

    page.reload()
    page.shows(".xterm-rows", "42nd")
    board.kill()
    page.shows("[role=alert]", "cannot be reached")
    board.start()
    page.shows("body", r"\A(?!.*cannot be reached)")
    page.reload()
    page.shows(".xterm-rows", "42nd")
    page.click("[role=tabpanel]")
    page.type("d", holding=CONTROL)
    page.type(f"echo $((7 * 9))rd{ENTER}")
    page.shows(".xterm-rows", "63rd")


def test_an_issue_is_filed_started_handed_over_and_merged(project, board_of, visit):
    alice, bob = project.alice, project.join("bob")
    page = visit(board_of(alice))
    page.press("New issue")
    page.click("dialog input[required]")
    page.type("Mend add")
    page.press("File the issue")
    page.shows('[data-column="todo"]', "Mend add")
    alice.model.plays(Write("calc.py", MENDED), *report(task=TASK))
    move_right(page)
    page.shows('[data-column="in-progress"]', "Finished")

    page.click(".card:not(:has(progress))")
    page.press("Hand over")
    page.click("dialog label", "bob")
    page.shows("dialog", r"calc\.py")
    page.press("Hand over", within="dialog")
    page.shows("dialog[open]", r"\A\Z")
    page.shows(".facts", "alice → bob")

    his = visit(board_of(bob))
    his.press("Take over")
    his.press("Take over", within="dialog")
    his.press("Open the task")
    bob.model.plays(Say(receipt()))
    his.click("[aria-label=Board]")
    move_right(his)
    his.shows('[data-column="review"]', "Findings: 0")
    his.click(".card:not(:has(progress))")
    his.press("Merge")
    his.shows("dialog", "merges only verified work")
    his.press("Merge", within="dialog")
    his.press("Give it a check")
    his.click("dialog input[required]")
    his.type(f"pytest -q{ENTER}")
    his.shows("dialog[open]", r"\AUpdate the pull request(?!.*no checks)")
    his.press("Update the pull request", within="dialog")
    his.shows(".facts", r"(?<!un)verified")
    his.press("Merge")
    his.press("Merge", within="dialog")
    his.shows(".facts", "Landed on main")
    assert (board_state(project)["prMerged"], bob.git("show", "main:calc.py")) == (True, MENDED)
