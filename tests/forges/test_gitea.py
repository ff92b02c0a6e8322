"""What only Gitea does with checks and reviews."""

import pytest

from onward.model.pull import CheckState, MergeOutcome
from tests.forges.test_contract_pulls import merged, opened
from tests.rig.forges import forge_of
from tests.rig.gitea_runner import WORKFLOW, WORKFLOW_PATH, Runner

pytestmark = pytest.mark.stand_in_agents


def test_required_checks_are_patterns_and_are_judged_as_gitea_does(project):
    project.protect(checks=("CI / {unit,lint} *", r"odd\[1\]"))
    forge = forge_of(project.alice)
    pull = opened(project, forge)
    states = {"CI / unit (push)": "skipped", "odd[1]": "warning", "CI / docs (push)": "error"}
    for name, state in states.items():
        project.status(pull.head, name, state)
    assert [(each.state, each.is_required) for each in forge.checks(pull.head, "main")] == [
        (CheckState.PASSED, True),
        (CheckState.PASSED, True),
        (CheckState.FAILED, False),
    ]
    assert merged(forge, pull.number, pull.head) is MergeOutcome.MERGED


def test_an_answer_outlives_its_line_and_publishes_no_unfinished_review(project):
    forge = forge_of(project.alice)
    number = opened(project, forge).number
    project.review_comment(number, "Delete this file.", path="new.py")
    [comment] = (each for each in forge.review_comments(number) if each.path)
    blob = project.api("GET", "/contents/new.py?ref=work/ü")["sha"]
    project.api("DELETE", "/contents/new.py", branch="work/ü", sha=blob)
    forge.reply(number, comment, "Deleted.")

    unfinished = [{"path": "calc.py", "new_position": 1, "body": "Unsure"}]
    project.api("POST", f"/pulls/{number}/reviews", event="PENDING", body="x", comments=unfinished)
    forge.reply(number, comment, "Again.")
    shown = [(each.body, each.thread) for each in forge.review_comments(number) if each.body]
    assert shown == [("Delete this file.", comment.id), ("Deleted.", comment.id)]
    assert project.comments(number) == ["Again."]


def test_a_log_that_only_the_owner_may_look_up_is_no_error(project):
    commit = project.push("work", {WORKFLOW_PATH: WORKFLOW})
    Runner(project).finish_job("It broke.", passes=False)
    forge = forge_of(project.join("bob"))
    [failed] = (each for each in forge.checks(commit) if each.state is CheckState.FAILED)
    assert forge.log_of(failed, 1000) is None
