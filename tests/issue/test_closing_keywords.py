"""An agent's words close no issue."""

import pytest

from onward.model.closing_keywords import closing_nothing
from tests.rig.issues import TASK, reviewed
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Write, report
from tests.rig.worktrees import QUICK_CHECK, mended_task

pytestmark = pytest.mark.stand_in_agents


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("This does not fix #2.", "This does not fix the issue #2."),
        (
            "CLOSES: o/r.js#2, reopened !3",
            "CLOSES: the issue o/r.js#2, reopened the pull request !3",
        ),
        ("(resolves\nGH-2)", "(resolves\nthe issue GH-2)"),
        ("**Fixes:**#2", "**Fixes:** the issue #2"),
        ("fixed <http://h:1/o/r/issues/2>", "fixed the issue <http://h:1/o/r/issues/2>"),
        ("fix [it](https://h/o/r/pull/2)", "fix the pull request [it](https://h/o/r/pull/2)"),
        ("A prefix #2, fixture#2, fix: add, see #2", "A prefix #2, fixture#2, fix: add, see #2"),
    ],
)
def test_a_closing_phrase_is_reworded_once(said, written):
    assert (closing_nothing(said), closing_nothing(written)) == (written, written)


def test_the_user_s_own_message_is_left_as_typed(machine):
    mended_task(machine)

    assert machine.onward("land", "t", "-m", "Fixes #2").code == 0
    assert machine.git("log", "-1", "--format=%s") == "Fixes #2\n"


def test_merging_closes_only_the_task_s_own_issue(project):
    alice = project.alice
    project.file_issue()
    for _ in range(5):
        project.file_issue("Another")
    project.api("PATCH", "/issues/5", state="closed")
    url = project.api("GET", "/issues/4")["html_url"]
    repository = project.api("GET")["full_name"]
    summary = f"This does not fix #2 or close: {repository}#3 or resolve {url} or reopen #5"
    alice.model.plays(Write("calc.py", MENDED), *report(task=TASK, summary=summary))
    assert alice.onward("issue", "start", "1", "--check", QUICK_CHECK).code == 0
    project.api("PATCH", "/issues/1", title="Mend add, but do not fix #2 yet")
    reviewed(alice, "It does not fix #3")

    assert alice.onward("issue", "done", "1").code == 0

    # Gitea reads pushed commits in the background, in order. So this one is read last.
    alice.git("commit", "-q", "--allow-empty", "-m", "Fixes #6")
    alice.git("push", "-q")
    eventually(lambda: project.api("GET", "/issues/6")["state"] == "closed")
    states = [project.api("GET", f"/issues/{number}")["state"] for number in range(1, 6)]
    assert states == ["closed", "open", "open", "open", "closed"]
    assert "does not fix the issue #2" in project.api("GET", "/pulls/7")["body"]
