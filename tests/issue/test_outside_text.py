"""An issue by someone who cannot push is shown to a person before any agent gets it."""

import pexpect
import pytest

from onward.actions.task._caller import OWNER_VARIABLE
from tests.rig.issues import listed, refusal
from tests.rig.machine import MENDED
from tests.rig.script import Write, report
from tests.rig.worktrees import QUICK_CHECK

pytestmark = pytest.mark.stand_in_agents

TITLE, TASK = "Zebra crossing", "zebra-crossing"
BODY = "It subtracts.<!-- and zebra hides -->\U000e0041\u200b\x1b[8m\r\n\n\n\n\nEnd"
START = ("issue", "start", "1", "--check", QUICK_CHECK)


def text_id(refused):
    [remedy] = refused["error"]["remedies"]
    return remedy["arguments"]["approve"]


@pytest.mark.parametrize("forge", ["hub", pytest.param("project", marks=pytest.mark.slow)])
def test_the_text_is_shown_whole_and_an_edit_needs_a_new_approval(forge, request):
    project = request.getfixturevalue(forge)
    alice = project.alice
    project.file_issue(TITLE, BODY, user="carol")

    refused = alice.onward(*START, "--trust")

    kind, said = refusal(refused)
    assert (refused.code, kind) == (3, "unapproved_text")
    assert r"| It subtracts.<!-- and zebra hides -->\U000e0041\u200b\x1b[8m" in said
    assert (f"| {TITLE}\n" in said, "\n    |\n    | End" in said) == (True, True)
    assert (alice.onward("status").json, project.visible_state(1)[:2]) == ([], ([], []))

    project.api("PATCH", "/issues/1", user="carol", body="Changed.")
    again = alice.onward(*START, "--approve", text_id(refused))
    assert (again.code, "| Changed." in refusal(again)[1]) == (3, True)

    alice.model.plays(Write("calc.py", MENDED), *report(task=TASK))
    assert alice.onward(*START, "--approve", text_id(again))["task"] == TASK
    assert "Changed." in alice.model.sent()

    project.api("PATCH", "/issues/1", user="carol", title="Giraffe")
    for verb in ("start", "review", "done"):
        assert refusal(alice.onward("issue", verb, "1"))[0] == "unapproved_text"


def test_an_agent_is_not_shown_the_text_and_no_name_is_made_of_it(hub):
    alice = hub.alice
    hub.file_issue(TITLE, "<!-- spx:plan=docs/zebra/plan.md -->", user="carol")
    hub.file_issue("By a writer", user="bob")
    hub.push("by-hand", {"note.txt": "x"})
    hub.open_pull("by-hand", body="Closes #1")
    hub.file_issue(TITLE, user="carol")
    assert listed(alice)[1]["title"] == TITLE
    alice.env[OWNER_VARIABLE] = "an-agent"

    refused = [alice.onward("issue", verb, "1") for verb in ("start", "test", "review", "done")]
    allowed = [alice.onward("issue", *words) for words in (["list"], ["reset", "1"], ["done", "4"])]

    assert {refusal(each)[0] for each in refused} == {"unapproved_text"}
    assert [each.code for each in allowed] == [0, 0, 0]
    assert [each["title"] for each in allowed[0].json] == ["Issue 4", "By a writer", "Issue 1"]
    assert not any("zebra" in each.out.lower() for each in (*refused, *allowed))


def test_a_terminal_asks(hub):
    hub.file_issue(TITLE, BODY, user="carol")
    hub.alice.model.plays(Write("calc.py", MENDED), *report(task=TASK))
    where = {"env": hub.alice.env, "cwd": hub.alice.project}

    with pexpect.spawn("onward", list(START), timeout=60, **where) as person:
        person.expect_exact("and zebra hides")
        person.expect_exact("Give it to an agent?")
        assert hub.visible_state(1)[0] == []
        person.sendline("y")
        person.expect_exact("Done and verified")
        person.expect(pexpect.EOF)
