"""A Gitea that is silent or slow, or whose answers are lost."""

import socket
import threading

import httpx2
import pytest

from tests.rig.issues import TASK, board_state, refusal, started
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents

IMPATIENT = {"ONWARD_REMOTE_TIMEOUT": "0.3"}


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_server_that_never_answers_is_given_up_by_the_api_and_by_git(machine, scheme):
    finished_task(machine, check=None)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"
        machine.git("remote", "add", "origin", f"{site}/alice/app.git")
        for words in (("issue", "list"), ("inbox",), ("land", "t", "--push")):
            result = machine.onward(*words, env=IMPATIENT | {"GITEA_TOKEN": "made-up"})

            kind, said = refusal(result)
            assert (kind, "does not answer" in said) == ("forge_unreachable", True), words


@pytest.mark.slow
def test_an_upload_goes_on_for_as_long_as_the_site_lives(project):
    """The upload's answer waits for eight probes, which take longer than the timeout."""
    alice, probes = project.alice, threading.Semaphore(0)
    started(project)

    def hold_the_upload(request):
        if request.path.endswith("/user"):
            probes.release()
        if request.command == "POST" and request.path.endswith("/assets"):
            assert all(probes.acquire(timeout=60) for _ in range(9))

    project.proxy.meddle = hold_the_upload

    sent = alice.onward("send", TASK, "--to", "bob")

    assert (sent.code, len(project.visible_state(1)[2])) == (0, 1), sent.out


def test_a_lost_answer_to_any_write_makes_nothing_twice(project):
    alice, lost = project.alice, set()

    def lose_each_answer_once(request):
        if request.command != "GET" and request.path not in lost and request.forward().is_success:
            lost.add(request.path)
            return httpx2.Response(502)
        return None

    def until_it_works(*words):
        project.proxy.meddle, failures = lose_each_answer_once, []
        while (result := alice.onward("issue", *words)).code:
            failures.append(refusal(result)[1])
            assert len(failures) < 5, failures
        project.proxy.meddle = lambda _: None
        return failures

    started(project)
    failures = until_it_works("new", "Other", "--body", "Text")
    assert [each.startswith("The issue 2 is filed") for each in failures] == [False, True]
    assert (len(project.api("GET", "/issues")), len(project.comments(2))) == (2, 1)
    assert alice.onward("issue", "new", "Other", "--body", "Text")["number"] == 3

    until_it_works("done", "1")

    pulls = project.api("GET", "/pulls?state=all")
    assert [(each["number"], each["merged"]) for each in pulls] == [(4, True)]
    assert any(path.endswith("/merge") for path in lost)
    assert board_state(project)["prMerged"] is True
    assert alice.onward("status", TASK)["task_state"] == "closed"
