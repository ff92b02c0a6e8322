"""Merging a pull request: only the commit that was checked, and only as the base's rules allow."""

import pytest

from tests.rig.github import faults
from tests.rig.issues import TASK, listed, refusal, started
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Shell, Write, report
from tests.rig.worktrees import tip

pytestmark = pytest.mark.stand_in_agents

BRANCH = f"feature/{TASK}"


def done(hub):
    return hub.alice.onward("issue", "done", "1")


def test_it_waits_for_required_checks_required_reviews_and_the_end_of_a_draft(hub):
    started(hub)
    hub.protect(checks=("ci", "onward/verdict"), reviews=1)
    hub.alice.onward("land", TASK, "--pr", "--draft")

    def why():
        kind, words = refusal(done(hub))
        assert (kind, hub.repo.merges) == ("merge_refused", [])
        return words

    assert "ci (pending)" in why()
    hub.check_run(BRANCH, "ci", "success")
    assert "It is a draft" in why()
    hub.mark_ready(2)
    assert "required review" in why()
    hub.review(2)

    assert (done(hub)["task_state"], hub.repo.merges, tip(hub.alice)) == ("closed", [2], hub.head())


def test_queued_is_not_merged_and_the_same_command_finishes_it(hub):
    worktree = started(hub)
    hub.protect(queue=True)

    queued, head = done(hub), hub.head(BRANCH)

    assert (queued.code, queued["task_state"], worktree.exists()) == (8, "active", True)
    assert (queued["next"], listed(hub.alice)[1]["column"]) == ("onward issue done 1", "review")
    assert "is in the merge queue" in hub.alice.onward("status", TASK)["headline"]
    hub.push("main", {"other.txt": "Later\n"})
    assert (done(hub).code, hub.head(BRANCH), hub.queued()) == (8, head, [2])
    hub.run_queue()

    finished = done(hub)

    assert (finished.code, finished["task_state"], worktree.exists()) == (0, "closed", False)
    assert (hub.repo.merges, listed(hub.alice)[1]["column"]) == ([2], "done")


def test_a_commit_pushed_just_before_the_merge_is_checked_first(hub):
    started(hub)

    def push_first(request):
        if request.command == "PUT":
            hub.github.recover()
            hub.push(BRANCH, {"calc.py": BROKEN + "# by Bob\n"})

    hub.github.meddle = push_first

    assert (done(hub).code, hub.repo.merges, hub.statuses(BRANCH)) == (4, [], [])


@pytest.fixture
def unchecked(hub):
    hub.file_issue()
    hub.alice.model.plays(Write("calc.py", MENDED), *report(task=TASK))
    hub.alice.onward("issue", "start", "1")


def test_a_task_without_checks_is_merged_only_once_it_has_one(hub, unchecked):
    hub.alice.onward("land", TASK, "--pr")
    hub.status(BRANCH, "lint", "success")

    refused = done(hub)

    assert (refused.code, refusal(refused)[0], hub.repo.merges) == (3, "unverified", [])
    assert "--check COMMAND" in refused["error"]["hint"]
    merged = hub.alice.onward("issue", "done", "1", "--check", "pytest -q")
    assert (merged["verdict"], hub.repo.merges) == ("verified", [2])


def test_work_that_nothing_can_check_is_merged_by_hand_and_then_cleaned_up(hub, unchecked):
    assert "/pull/2 and then try again" in done(hub)["error"]["hint"]
    hub.api("PUT", "/pulls/2/merge", "bob")

    cleaned = done(hub)

    assert (cleaned.code, cleaned["task_state"], cleaned["verdict"]) == (0, "closed", "unverified")


def test_a_required_check_that_the_token_cannot_read_is_named(hub):
    started(hub)
    hub.github.fail("GET .*/check-runs", faults.forbidden, times=1000)
    hub.protect(checks=("ci",))

    assert "check runs that the token may not read" in refusal(done(hub))[1]
    assert hub.repo.merges == []


def test_following_a_task_without_checks_ends_with_how_to_give_it_one(hub, unchecked):
    hub.alice.onward("land", TASK, "--pr")

    ended = hub.alice.onward("pr", "follow", TASK, "--merge", "--ci-wait", "0")

    assert (ended.code, hub.repo.merges) == (3, [])
    assert ended["next"] == f'onward land {TASK} --pr --check "COMMAND"'


def test_the_agent_s_own_test_run_does_not_vouch_for_a_newer_base(hub):
    hub.file_issue()
    claim = report(task=TASK, command="pytest -q")
    hub.alice.model.plays(Write("calc.py", MENDED), Shell("pytest -q"), *claim)
    work = hub.alice.onward("issue", "start", "1", "--permissions", "shell")
    assert work["verdict"] == "verified"
    hub.push("main", {"other.txt": "Later\n"})

    kind, words = refusal(done(hub))

    assert (kind, "have changed since the agent's test run" in words) == ("unverified", True)


def test_a_failure_names_the_branch_that_brought_it(hub):
    started(hub)
    hub.alice.onward("land", TASK, "--pr")
    hub.push(BRANCH, {"calc.py": BROKEN + "# by Bob\n"})

    assert f"fails with origin/{BRANCH} merged in" in done(hub)["headline"]
