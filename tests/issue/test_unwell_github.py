"""On a GitHub that refuses, fails, hangs or loses answers, nothing is made twice."""

import contextlib
import itertools

import httpx2
import pytest

from onward.forges.tracker import Tracker
from onward.model.errors import OnwardError
from onward.model.pull import CheckState
from tests.rig.following import DOCUMENTED, kill_job
from tests.rig.forges import forge_of
from tests.rig.github import faults
from tests.rig.issues import TASK, listed, refusal, started
from tests.rig.machine import eventually
from tests.rig.script import Say, Write, receipt, report

pytestmark = pytest.mark.stand_in_agents

# Each with whether the write takes effect in the end.
FAULTS = {
    "403": (faults.forbidden, False),
    "403 for a limit": (faults.secondary_limit(403, 0), True),
    "429": (faults.secondary_limit(429, 0), True),
    "502": (faults.bad_gateway, False),
    "dropped": (faults.dropped, False),
    "502 after the effect": (faults.after_effect(faults.bad_gateway), True),
    "lost answer": (faults.lost_answer, True),
}
WRITE = "(POST|PUT) .*"


class Writes:
    """One write of each kind that must not happen twice."""

    def __init__(self, hub):
        self._hub, forge = hub, forge_of(hub.alice)
        heads = {branch: hub.push(branch, {branch: ""}) for branch in ("direct", "queued", "new")}
        hub.push("stable", {"stable": ""})
        hub.protect("stable", queue=True)
        hub.open_pull("direct")
        hub.open_pull("queued", base="stable")
        self._thread = hub.review_comment(1, "Why?")
        for number in (1, 2):
            hub.api("GET", f"/pulls/{number}")  # so that GitHub knows whether it can be merged
        self.all = [
            lambda: forge.comment(1, "Hello"),
            lambda: forge.reply(1, forge.review_comments(1)[-1], "Because."),
            lambda: forge.post_status(heads["new"], "lint", CheckState.PASSED, "Fine"),
            lambda: forge.create_pull("new", "stable", "New", ""),
            lambda: forge.merge(1, heads["direct"], "merge"),
            lambda: forge.merge(2, heads["queued"], "merge"),
        ]

    def counts(self):
        """Returns how many times each has taken effect."""
        hub, repo = self._hub, self._hub.repo
        posted = hub.comments(1), hub.replies(self._thread), repo.statuses, repo.pulls()[2:]
        return [len(each) for each in (*posted, repo.merges, repo.merge_requests)]


def succeeds(write):
    with contextlib.suppress(OnwardError):
        write()
        return True
    return False


@pytest.mark.parametrize(("fault", "takes_effect"), FAULTS.values(), ids=FAULTS)
def test_a_write_takes_effect_once_or_raises(hub, fault, takes_effect):
    writes = Writes(hub)

    for write in writes.all:
        struck = hub.github.fail(WRITE, fault)
        assert (succeeds(write), len(struck)) == (takes_effect, 1)

    assert writes.counts() == [int(takes_effect)] * 6


def test_a_write_that_hangs_is_not_sent_again(hub, monkeypatch):
    writes, send = Writes(hub), httpx2.Client.request

    def impatient_with_writes(client, method, url, **options):
        return send(client, method, url, **options | ({} if method == "GET" else {"timeout": 0.2}))

    monkeypatch.setattr(httpx2.Client, "request", impatient_with_writes)
    hub.github.fail(WRITE, faults.after_effect(faults.hang), times=99)

    for index, write in enumerate(writes.all):
        succeeds(write)
        eventually(lambda index=index: writes.counts()[index])

    assert writes.counts() == [1] * 6
    assert sum(each.command != "GET" for each in hub.github.requests) == 6


def test_a_refused_read_is_not_taken_to_mean_that_nothing_is_there(hub):
    hub.file_issue()

    def post(machine):
        forge = forge_of(machine)
        Tracker(forge, "origin").update(1, branch="fix")
        forge.post_status(hub.head(), "lint", CheckState.PASSED, "Fine")

    post(hub.join("bob"))
    for nth in itertools.count(1):
        hub.alice.env["GH_ENTERPRISE_TOKEN"] = hub.github.token("alice")  # with nothing cached
        struck = hub.github.fail("GET .*", faults.forbidden, nth=nth)
        succeeds(lambda: post(hub.alice))
        assert (len(hub.comments(1)), len(hub.repo.statuses)) == (1, 1), struck
        if not struck:
            break
    assert nth > 4


def outlast(hub, machine, *words):
    """Runs a command until it works, and returns the writes whose answers were lost.

    Each different write takes effect and gets a 502, once. The rest of that attempt's requests are
    refused, so Onward cannot look whether the write arrived.
    """
    lost, is_down = [], False

    def meddle(request):
        nonlocal is_down
        line = f"{request.command} {request.path.rpartition('/')[2]}"
        if is_down:
            return faults.forbidden(request)
        if request.command == "GET" or line in lost:
            return None
        lost.append(line)
        is_down = True
        return faults.after_effect(faults.bad_gateway)(request)

    hub.github.meddle = meddle
    while True:
        is_down = False
        if (result := machine.onward(*words)).code == 0:
            hub.github.recover()
            return lost
        assert is_down, f"it failed by itself: {result.out}"


def test_an_issue_is_filed_once_after_a_lost_answer_or_a_hang(hub):
    alice = hub.alice
    assert "POST issues" in outlast(hub, alice, "issue", "new", "One")

    hub.github.fail("POST .*/issues", faults.after_effect(faults.hang))
    hung = alice.onward("issue", "new", "Two", env={"ONWARD_REMOTE_TIMEOUT": "1"})
    assert refusal(hung)[0] == "forge_unreachable"
    assert alice.onward("issue", "new", "Two")["number"] == 2

    assert [each.title for each in hub.repo.issues.values()] == ["One", "Two"]


@pytest.mark.slow
def test_a_pull_request_is_opened_reviewed_and_merged_once(hub):
    started(hub)
    hub.alice.model.plays(Say(receipt()))

    lost = outlast(hub, hub.alice, "issue", "review", "1")
    lost += outlast(hub, hub.alice, "issue", "done", "1")

    assert {"POST pulls", "POST comments", "PUT merge"} <= set(lost)
    assert [each.state for each in hub.repo.issues.values()] == ["closed", "closed"]
    assert (len(hub.comments(1)), len(hub.comments(2)), len(hub.repo.statuses)) == (1, 1, 1)
    assert (hub.repo.merges, hub.alice.onward("status", TASK)["task_state"]) == ([2], "closed")


@pytest.mark.slow
def test_a_task_is_sent_and_taken_once(hub):
    started(hub)
    bob = hub.join("bob")

    assert outlast(hub, hub.alice, "send", TASK, "--to", "bob")
    assert len(bob.onward("inbox", "--via", "github").json) == 1
    assert outlast(hub, bob, "take", "1", "--trust")
    # A take that could not tell the issue still works, and the next one closes the offer.
    assert bob.onward("take", "1").code == 0

    assignees, comments, refs = hub.visible_state(1)
    assert (assignees, len(comments), len(refs)) == (["bob"], 1, 1)
    assert listed(bob)[1]["takeover"] is None
    with bob.registry() as registry:
        assert [each.name for each in registry.tasks()] == [TASK]


@pytest.mark.slow
def test_a_review_comment_is_fixed_and_answered_once(hub, request):
    started(hub)
    assert hub.alice.onward("land", TASK, "--pr").code == 0
    thread = hub.review_comment(2, "Add a docstring.")
    request.addfinalizer(lambda: kill_job(hub.alice))
    hub.alice.model.plays(Write("calc.py", DOCUMENTED), *report(task=TASK))
    lost = hub.github.fail("POST .*/replies", faults.lost_answer)
    hub.github.meddle = _refuse_the_read_after(lost)

    merged = hub.alice.onward("pr", "follow", TASK, "--merge", "--ci-wait", "0")

    assert (merged.code, merged["follow"]["rounds"], len(lost)) == (0, 1, 1), merged.out
    assert (len(hub.replies(thread)), hub.repo.merges) == (1, [2])


def _refuse_the_read_after(struck):
    refusals = [faults.forbidden]
    return lambda request: refusals.pop()(request) if struck and refusals else None
