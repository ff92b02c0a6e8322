"""An issue's whole life on Giteas as they are really hosted."""

from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.conftest import need
from tests.rig.gitea import GITEA
from tests.rig.hosting import SSH, Authority, DirectProject, HttpsGitea, SshGitea, SubPathGitea
from tests.rig.issues import TASK, listed, refusal, reviewed
from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Write, report
from tests.rig.worktrees import QUICK_CHECK

pytestmark = [pytest.mark.stand_in_agents, pytest.mark.slow]


@pytest.fixture
def project_on(machine, tmp_path_factory):
    """Makes a project on a running Gitea, or on a new one of the given class."""
    need(GITEA.exists(), "Gitea, which scripts/test installs from conda-forge")
    with ExitStack() as stack:

        def make(gitea):
            if isinstance(gitea, type):
                gitea = stack.enter_context(closing(gitea()))
            return stack.enter_context(closing(DirectProject(gitea, machine, tmp_path_factory)))

        yield make


def succeeds(machine, *command):
    done = machine.onward(*command)
    assert done.code == 0, done.out
    return done


def reviewed_by_bob(project):
    """Alice files, starts and hands over issue 1, and Bob has it reviewed. Returns his machine."""
    alice, bob = project.alice, project.join("bob")
    succeeds(alice, "issue", "new", "Mend add")
    alice.model.plays(Write("calc.py", MENDED), *report(task=TASK))
    succeeds(alice, "issue", "start", "1", "--check", QUICK_CHECK)
    sent = succeeds(alice, "send", TASK, "--to", "bob")
    assert project.visible_state(1)[::2] == (["bob"], [f"onward-{sent['parcel']}.zip"])
    assert succeeds(bob, "take", "1", "--trust")["warnings"] == []
    link = f"Its pull request: {project.gitea.url}/{project.name}/pulls/2\n"
    assert reviewed(bob).findings["pull_request"] == link
    return bob


def assert_bob_merges(project, bob):
    done = succeeds(bob, "issue", "done", "1")
    assert (done["task_state"], project.api("GET", "/pulls/2")["merged"]) == ("closed", True)
    assert (bob.project / "calc.py").read_text() == MENDED
    issue, link = listed(project.alice)[1], f"{project.gitea.url}/{project.name}/issues/1"
    assert (issue["column"], issue["url"]) == ("done", link)
    assert succeeds(project.alice, "tidy").json[0]["tidied"] is True


def test_under_a_sub_path(project_on):
    project = project_on(SubPathGitea)
    assert_bob_merges(project, reviewed_by_bob(project))


def test_over_ssh(project_on):
    need(SSH, "ssh, which scripts/test --all installs with apt-get")
    project = project_on(SshGitea)
    assert_bob_merges(project, reviewed_by_bob(project))

    for remote in ("ssh://git@work", "git@127.0.0.1:"):
        project.alice.git("remote", "set-url", "origin", f"{remote}/{project.name}.git")
        assert list(listed(project.alice)) == [1]
    project.alice.git("remote", "set-url", "origin", f"elsewhere.invalid:{project.name}.git")
    assert refusal(project.alice.onward("issue", "list"))[0] == "no_forge"


def test_over_https_with_a_private_authority(project_on):
    project = project_on(HttpsGitea)
    assert_bob_merges(project, reviewed_by_bob(project))

    alice, url = project.alice, project.gitea.url
    saved_on_windows = "\ufeff" + project.gitea.authority.pem.replace("\n", "\r\n")
    files = {"other.pem": Authority("Other").pem, "junk.pem": "?", "windows.pem": saved_on_windows}
    alice.write(files, alice.home)
    ours, other, junk, windows, gone = (
        str(alice.home / f"{name}.pem") for name in ("our-ca", "other", "junk", "windows", "gone")
    )

    def outcome(**env):
        found = alice.onward("issue", "list", env=env)
        return refusal(found) if found.code else ("listed", "")

    assert outcome(SSL_CERT_FILE=other)[0] == "listed"
    alice.git("config", "--global", "--rename-section", f"http.{url}", "http.https://a.invalid")
    kind, words = outcome()
    assert (kind, "certificate" in words) == ("forge_unreachable", True)
    assert f"git config --global http.{url}.sslCAInfo" in words
    for variable in ("GIT_SSL_CAINFO", "SSL_CERT_FILE"):
        kinds = [outcome(**{variable: file})[0] for file in (ours, windows, other)]
        assert kinds == ["listed", "listed", "forge_unreachable"]
    for file in (junk, gone):
        kind, words = outcome(SSL_CERT_FILE=file)
        assert (kind, file in words) == ("bad_settings", True)
        assert outcome(SSL_CERT_FILE=ours, GIT_SSL_CAINFO=file)[0] == "listed"
    assert outcome(GIT_SSL_NO_VERIFY="1")[0] == "forge_unreachable"
    alice.write(
        {".config/tea/config.yml": f"logins:\n- url: {url}\n  insecure: true\n"}, alice.home
    )
    assert outcome()[0] == "listed"


def test_with_a_protected_branch(project_on, gitea):
    project = project_on(gitea)
    rules = {"required_approvals": 1, "dismiss_stale_approvals": True}
    checks = {"enable_status_check": True, "status_check_contexts": ["ci"]}
    project.api("POST", "/branch_protections", rule_name="main", **rules, **checks)
    bob = reviewed_by_bob(project)
    worktree, head = (
        Path(bob.onward("status", TASK)["folder"]),
        project.api("GET", "/pulls/2")["head"],
    )

    def assert_refused(reason):
        refused = bob.onward("issue", "done", "1")
        kind, words = refusal(refused)
        assert (kind, reason in words, "/pulls/2" in words) == ("merge_refused", True, True), words
        assert refused["error"]["remedies"], words
        assert (listed(bob)[1]["column"], worktree.exists()) == ("review", True)
        assert (bob.project / "calc.py").read_text() == BROKEN

    assert_refused("status checks")
    project.api("POST", f"/statuses/{head['sha']}", context="ci", state="success")
    assert_refused("approvals")
    project.api("POST", "/pulls/2/reviews", event="APPROVED")
    assert_bob_merges(project, bob)
