"""`land --pr`: pushing, and opening or updating the pull request."""

import pytest

from tests.rig.github import faults
from tests.rig.issues import TASK, listed, refusal, started
from tests.rig.machine import BROKEN, MENDED
from tests.rig.plans import Plans
from tests.rig.script import Write, report
from tests.rig.worktrees import QUICK_CHECK, finished_task, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

PASSED = [("onward/verdict", "success")]


def opened(machine, *flags, task="t"):
    done = machine.onward("land", task, "--pr", *flags)
    assert done.code == 0, done.out
    return done


def test_it_opens_a_draft_from_the_bases_template_and_later_updates_it(hub):
    alice, token = hub.alice, hub.alice.env["GH_ENTERPRISE_TOKEN"]
    before = tip(alice)
    summary = f"@bob this fixes #9 with {token}"
    edits = Write("calc.py", MENDED), Write("pull_request_template.md", "The agent's own")
    alice.model.plays(*edits, *report(summary=summary))
    alice.run("--worktree", "--hidden-check", f"{QUICK_CHECK} # zebra")
    hub.push("main", {"docs/pull_request_template.md": "## Summary\n\n- [ ] I read it\n"})

    first = opened(alice, "--draft")

    pull = hub.api("GET", "/pulls/1")
    assert (pull["draft"], pull["head"]["sha"]) == (True, first["landing"]["commit"])
    assert (first["pull_request"]["url"], first["next"]) == (pull["html_url"], "onward pr follow t")
    assert (hub.statuses("feature/t"), tip(alice)) == (PASSED, before)
    assert pull["body"].startswith("## Summary\n\n- [ ] I read it")
    assert "hidden check 1: passed" in pull["body"]
    assert [each for each in ("zebra", token, "fixes #9", "'s own") if each in pull["body"]] == []
    hub.api("PATCH", "/pulls/1", body=pull["body"].replace("[ ]", "[x]") + "\nBy hand.")
    theirs = hub.push("feature/t", {"bob.txt": "Bob's\n"})
    base = hub.push("main", {"other.txt": "Later\n"})

    commit = opened(alice)["landing"]["commit"]

    body = hub.api("GET", "/pulls/1")["body"]
    assert all(each in body for each in ("[x] I read it", "By hand.", f"Checked at {commit}"))
    assert all(hub.repo.bare.contains(commit, each) for each in (theirs, base))
    assert (hub.statuses(commit), hub.statuses(theirs), len(hub.repo.pulls())) == (PASSED, [], 1)
    assert alice.onward("status", "t")["pull_request"]["number"] == 1
    assert alice.onward("land", "t", "--pr", "--check", "false").code == 4
    assert hub.statuses(commit)[-1] == ("onward/verdict", "failure")
    body = hub.api("GET", "/pulls/1")["body"]
    assert ("Verdict: contradicted" in body, "zebra" in body, token in body) == (True, False, False)


def test_nothing_is_pushed_without_a_token_a_base_or_passing_checks(hub):
    alice = hub.alice
    worktree = mended_task(alice)
    alice.git("branch", "local")

    for token in ("", "made-up-and-wrong"):
        refused = alice.onward("land", "t", "--pr", env={"GH_ENTERPRISE_TOKEN": token})
        assert (refused.code, "token" in refusal(refused)[1]) == (1, True)
    assert refusal(alice.onward("land", "t", "--pr", "--base", "local"))[0] == "bad_base"
    for flags in (("--draft",), ("--pr", "--squash")):
        assert alice.onward("land", "t", *flags).code == 2
    alice.write({"calc.py": BROKEN + "# again\n"}, worktree)
    assert alice.onward("land", "t", "--pr").code == 4

    assert (list(hub.repo.bare.branches()), hub.repo.statuses) == (["main"], [])


def test_unverified_work_gets_no_success_and_push_alone_asks_the_forge_nothing(hub):
    finished_task(hub.alice, check=None)

    pushed = hub.alice.text("land", "t", "--push")

    assert ("onward land t --pr" in pushed.err, "gh pr create" in pushed.out) == (True, True)
    assert hub.github.requests == []
    assert opened(hub.alice)["verdict"] == "unverified"
    assert f"/{hub.name}/pull/1" in hub.alice.text("land", "t", "--pr").err
    assert hub.statuses("feature/t") == [("onward/verdict", "pending")]


def test_a_closed_pull_request_is_replaced_and_a_merged_one_finishes_the_task(hub):
    alice = hub.alice
    worktree = mended_task(alice)
    opened(alice)
    hub.api("PATCH", "/pulls/1", state="closed")

    assert "1 is closed" in opened(alice).findings["new_pull_request"]

    hub.api("PUT", "/pulls/2/merge", merge_method="squash")
    alice.write({"more.txt": "More\n"}, worktree)
    hub.github.fail("POST .*/pulls", faults.forbidden)
    assert "The work is pushed" in refusal(alice.onward("land", "t", "--pr"))[1]

    assert "2 is merged" in opened(alice).findings["new_pull_request"]

    hub.push("feature/t", {"bob.txt": "Bob's\n"})
    hub.api("PUT", "/pulls/3/merge", merge_method="squash")

    assert (opened(alice)["task_state"], worktree.exists()) == ("closed", False)
    assert (tip(alice), len(hub.repo.pulls())) == (hub.head(), 3)
    assert opened(alice)["task_state"] == "closed"


def test_work_after_a_squash_may_change_and_delete_what_was_merged(hub):
    alice = hub.alice
    worktree = mended_task(alice)
    alice.write({"scratch.txt": "For now\n", "notes.txt": "One\n"}, worktree)
    opened(alice)
    hub.api("PUT", "/pulls/1/merge", merge_method="squash")
    (worktree / "scratch.txt").unlink()
    alice.write({"notes.txt": "Two\n"}, worktree)

    opened(alice)

    changed = alice.git("diff", "--name-status", "origin/main...origin/feature/t")
    assert changed.split() == ["M", "notes.txt", "D", "scratch.txt"]
    hub.api("PUT", "/pulls/2/merge", merge_method="squash")
    assert opened(alice)["task_state"] == "closed"
    assert alice.onward("undo", "t").code == 0
    assert (alice.project / "notes.txt").read_text() == "One\n"


@pytest.mark.parametrize("how", ["squash", "rebase"])
@pytest.mark.parametrize("flags", [(), ("--push",)])
def test_a_deletion_after_a_squash_lands_without_the_forge_too(hub, how, flags):
    alice = hub.alice
    worktree = mended_task(alice)
    alice.write({"scratch.txt": "For now\n"}, worktree)
    opened(alice)
    hub.push("main", {"bob.txt": "Bob's\n"})
    hub.api("PUT", "/pulls/1/merge", merge_method=how)
    if not flags:
        alice.git("pull", "-q")
    (worktree / "scratch.txt").unlink()

    landed = alice.onward("land", "t", *flags)

    files = alice.git("ls-tree", "--name-only", landed["landing"]["commit"]).split()
    assert files == ["bob.txt", "calc.py", "test_calc.py"]


def test_after_a_retry_the_new_attempt_gets_its_own_pull_request(hub):
    alice = hub.alice
    mended_task(alice)
    opened(alice)
    before = hub.api("GET", "/pulls/1")["body"]
    alice.model.plays(Write("calc.py", f"{MENDED}# Again.\n"), *report())

    retried = alice.onward("retry", "t")
    again = opened(alice)

    assert "pull request 1 has the earlier attempt" in retried.findings["pull_request"]
    assert hub.api("GET", "/pulls/2")["head"]["sha"] == again["landing"]["commit"]
    assert hub.api("GET", "/pulls/1")["body"] == before


def test_work_that_the_base_has_already_gets_no_pull_request(hub):
    mended_task(hub.alice)
    hub.push("main", {"calc.py": MENDED})

    refused = hub.alice.onward("land", "t", "--pr")

    assert (refusal(refused)[0], hub.repo.pulls()) == ("nothing_to_land", [])


def test_it_resumes_after_a_question_about_a_conflict(hub):
    alice = hub.alice
    mended_task(alice)
    hub.push("main", {"calc.py": "def add(a, b):\n    return int(a - b)\n"})
    alice.model.plays(*report("NEEDS_USER_INPUT", question="Which side?"))
    assert (alice.onward("land", "t", "--pr", "--draft").code, hub.repo.pulls()) == (3, [])
    alice.model.plays(Write("calc.py", "def add(a, b):\n    return int(a + b)\n"), *report())

    resumed = alice.onward("continue", "t", "Both.")

    assert (resumed.code, resumed["pull_request"]["number"]) == (0, 1)
    assert (hub.api("GET", "/pulls/1")["draft"], hub.statuses("feature/t")) == (True, PASSED)


def test_the_task_follows_a_base_that_a_person_changed_on_the_forge(hub):
    mended_task(hub.alice)
    opened(hub.alice)
    release = hub.push("release", {"release.txt": "1\n"})
    hub.api("PATCH", "/pulls/1", base="release")

    landing = opened(hub.alice)["landing"]

    assert (landing["base"], landing["onto"]) == ("release", release)


def test_an_issues_task_closes_its_issue_and_moves_it_to_review(hub):
    started(hub)

    opened(hub.alice, task=TASK)

    pull, card = hub.api("GET", "/pulls/2"), listed(hub.alice)[1]
    assert (pull["title"], pull["body"].startswith("Closes #1\n")) == ("Mend add", True)
    assert (card["column"], card["pr"]) == ("review", 2)


def test_a_plan_gets_one_pull_request(hub):
    plans = Plans(hub.alice)
    plans.write("- [ ] one\n")
    hub.alice.git("push", "-q")
    plans.does("one")
    assert plans.run().code == 0

    assert plans.command("land", "--pr").code == 0

    pull = hub.api("GET", "/pulls/1")
    assert (pull["head"]["ref"], "- one" in pull["body"]) == ("plan/night", True)
    hub.api("PUT", "/pulls/1/merge")
    assert (plans.command("land", "--pr")["state"], tip(hub.alice)) == ("landed", hub.head())


def test_on_gitea_it_opens_a_draft_with_its_status(project):
    alice = project.alice
    alice.write({".gitea/pull_request_template.md": "## Testing\r\n"})
    alice.commit()
    alice.git("push", "-q")
    mended_task(alice)

    commit = opened(alice, "--draft")["landing"]["commit"]
    opened(alice)

    [pull], [status] = project.api("GET", "/pulls"), project.api("GET", f"/statuses/{commit}")
    assert (pull["draft"], "## Testing\n\n<!-- onward-verdict -->" in pull["body"]) == (True, True)
    assert (status["context"], status["status"]) == PASSED[0]
