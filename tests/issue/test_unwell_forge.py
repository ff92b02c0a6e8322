"""A Gitea that is silent or slow, or whose answers are lost."""

import socket
import threading

import httpx2
import pytest

from onward.system import silence
from onward.system.git_ssh import with_time_limits
from tests.conftest import need
from tests.rig.hosting import SSH
from tests.rig.issues import TASK, board_state, listed, refusal, started
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents

IMPATIENT = {"ONWARD_REMOTE_TIMEOUT": "0.3"}


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_server_that_never_answers_is_given_up_by_the_api_and_by_git(machine, scheme):
    finished_task(machine, check=None)
    send = ("send", "t", "--via", "git", "--to", "bob")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"
        machine.git("remote", "add", "origin", f"{site}/alice/app.git")
        for words in (("issue", "list"), ("inbox",), ("land", "t", "--push"), send):
            result = machine.onward(*words, env=IMPATIENT | {"GITEA_TOKEN": "made-up"})

            kind, said = refusal(result)
            assert (kind, "does not answer" in said) == ("forge_unreachable", True), words


@pytest.mark.parametrize("way", ["PATH", "GIT_SSH", "GIT_SSH_COMMAND", "core.sshCommand"])
def test_a_silent_ssh_server_is_given_up_through_the_user_s_own_ssh(machine, way):
    need(SSH, "ssh")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        # ssh ignores HOME. Only this program knows the server's port.
        own = f"{SSH} -F /dev/null -o HostName=127.0.0.1 -p {silent.getsockname()[1]}"
        name = "ssh" if way == "PATH" else "my-ssh"
        machine.program(name, f'#!/bin/sh\nexec {own} "$@"\n')
        if way != "PATH":
            machine.program("ssh", "#!/bin/sh\nexit 1\n")
        if way == "core.sshCommand":
            machine.git("config", way, name)
        machine.git("remote", "add", "origin", "git@localhost:alice/app.git")
        env = IMPATIENT | ({way: name} if way.startswith("GIT") else {})

        result = machine.onward("inbox", "--via", "git", env=env)

    assert refusal(result)[0] == "forge_unreachable"


@pytest.mark.parametrize(
    ("program", "added"),
    [
        ("", " -o ConnectTimeout=5 -o ServerAliveInterval=15"),
        (" -o ConnectTimeout=40", " -o ServerAliveInterval=15"),
        (" -o ServerAliveInterval=9 -o ProxyCommand=false", " -o ConnectTimeout=120"),
        (" --not-openssh", None),
    ],
)
def test_ssh_keeps_the_limits_that_its_user_has_set(program, added, monkeypatch):
    need(SSH, "ssh")
    monkeypatch.setattr(silence, "patience", lambda: 5)
    command = f"{SSH} -F /dev/null{program}"
    env = {"GIT_SSH_COMMAND": command, "PATH": "/usr/bin:/bin"}

    limited = with_time_limits("ssh://git@127.0.0.1:22/a/b.git", env, lambda *_: None)

    assert limited == ({"GIT_SSH_COMMAND": command + added} if added else {})


def hold_for_seven_probes(proxy, *ends):
    """Holds the first request for each end of a path for longer than the timeout, in probes."""
    probes, waiting = threading.Semaphore(0), set(ends)

    def meddle(request):
        path = request.path.partition("?")[0]
        if request.is_probe or "onward-probe" in path:
            probes.release()
        elif end := next((end for end in list(waiting) if path.endswith(end)), None):
            waiting.remove(end)
            while probes.acquire(blocking=False):
                pass
            assert all(probes.acquire(timeout=60) for _ in range(7))

    proxy.meddle = meddle
    return waiting


def test_a_slow_request_of_any_kind_goes_on_for_as_long_as_the_site_lives(project):
    alice, bob, proxy = project.alice, project.join("bob"), project.proxy
    started(project)
    waiting = hold_for_seven_probes(proxy, "/assets")
    assert (alice.onward("send", TASK, "--to", "bob").code, waiting) == (0, set())

    parcel = project.api("GET", "/issues/1/assets")[0]["uuid"]
    waiting = hold_for_seven_probes(proxy, parcel)
    assert (bob.onward("take", "1").code, waiting) == (0, set())

    waiting = hold_for_seven_probes(proxy, "/info/refs")
    bob.git("remote", "add", "slow", f"{proxy.url}/{project.name}.git")
    found = bob.onward("inbox", "--via", "git", "--remote", "slow")
    assert (found.code, waiting) == (0, set()), found.out


def test_a_host_that_fails_is_not_said_to_lack_the_keys(project):
    alice = project.alice
    finished_task(alice, check=None)
    alice.configure(f'keys_url = "{project.proxy.url}/$login.keys"\n')
    project.proxy.meddle = lambda _: httpx2.Response(502)
    send = ("send", "t", "--via", "git", "--to", "bob")

    kind, said = refusal(alice.onward(*send))

    assert (kind, "bob.keys answers 502" in said) == ("forge_refused", True)
    assert alice.onward(*send, "--passphrase", env={"ONWARD_PASSPHRASE": "a long one"}).code == 0


def test_the_list_tells_an_offer_from_a_hand_over_that_was_not_delivered(project):
    alice, bob, send = project.alice, project.join("bob"), ("send", "1", "--to", "bob")
    to_bob = {"sender": "alice", "to": "bob", "format": "onward"}
    started(project)

    def seen_by(machine, *flags):
        issue = listed(machine, *flags)[1]
        return issue["takeover"], issue["not_delivered"]

    alice.killed("onward.forges.gitea_attachments:GiteaAttachments.attach", *send)
    assert (seen_by(alice), seen_by(bob)) == ((None, to_bob), (None, None))
    alice.killed("onward.forges.gitea:Gitea.comment", *send)
    assert seen_by(alice) == seen_by(bob) == (None, to_bob)
    assert "[not delivered: alice → bob]" in bob.text("issue", "list").out
    assert "The issue 1 is not on offer" in refusal(bob.onward("take", "1"))[1]

    alice.onward(*send)
    project.api("PATCH", "/issues/1", assignees=[])
    assert seen_by(alice) == seen_by(bob, "--mine") == (to_bob, None)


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
