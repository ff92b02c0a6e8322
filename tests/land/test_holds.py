"""Holds: nothing leaves that should not, nobody's work is undone, and a person can accept one."""

import pexpect
import pytest

from onward.evidence.holds import leaving
from onward.evidence.holds.likely_secrets import is_likely_real
from onward.redaction.scanning import find_secrets
from tests.rig.machine import MENDED
from tests.rig.script import Shell, Write, report
from tests.rig.team import hand_over, write_ssh_key
from tests.rig.worktrees import QUICK_CHECK, add_remote, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

# Made up, and put together here so that no scanner takes this file for a leak.
KEY = "sk-ant-" + "api03-" + "Zq7Lm2Xv9Rt4Kp8Wn3Yb6Hc1Jd5Fg0Ts" * 2
OTHER_KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PEM = "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----"
MEND = Write("calc.py", MENDED)
TEAMMATE_S = "def add(a, b):\n    return a - (b)\ndef subtract(a, b):\n    return a - b\n"


def work(machine, *turns, sent_back=(), flags=()):
    """Run a task in a worktree. If it is sent back, the agent plays `sent_back`."""
    machine.model.plays(*turns, *report(), *sent_back, *report())
    done = machine.run("--worktree", "--check", QUICK_CHECK, *flags)
    machine.model.turns.clear()
    return done


def kinds(result):
    return [hold["kind"] for hold in result["holds"]]


def assert_is_held(machine, kind, *flags):
    base = tip(machine)
    refused = machine.onward("land", "t", "--anyway", *flags)
    assert (refused.code, set(kinds(refused)), tip(machine)) == (3, {kind}, base)
    return refused


def commit_on_main(machine, files, message="Meanwhile"):
    machine.write(files)
    machine.commit(message)
    return tip(machine)


def test_a_secret_goes_back_once_then_holds_until_a_person_accepts_that_very_one(machine, model):
    add_remote(machine)
    write_ssh_key(machine.root / "deploy")
    files = Write(".env", f"API_KEY={KEY}\n"), Shell(f"cp {machine.root}/deploy deploy")

    done = work(machine, MEND, *files)

    assert (done.outcome, done["steps"], kinds(done)) == (
        (3, "done", "unverified"),
        2,
        ["secret"] * 2,
    )
    assert (".env seems to have a secret" in model.sent(), done["next"]) == (
        True,
        'onward continue t "WHAT TO CHANGE"',
    )
    assert "If the work is right: onward accept t" in machine.text("status", "t").out
    assert_is_held(machine, "secret", "--push")
    assert "feature/t" not in machine.git("ls-remote", "origin")
    assert machine.git("log", "--format=%s", "feature/t") == "Work\n", "Onward has committed it"

    accepted = machine.onward("accept", "t", "--owner", "ada")
    assert (accepted.outcome, accepted["holds"]) == ((0, "done", "verified"), [])
    assert ("+++ .env" in accepted.err, KEY in accepted.err) == (True, False)
    log = machine.onward("log", "t")
    assert (log.json[-1]["kind"], log.json[-1]["by"], KEY in log.out) == (
        "acceptance",
        "ada",
        False,
    )

    machine.write({".env": f"API_KEY={KEY}\nTOKEN={OTHER_KEY}\n"}, machine.root / done["folder"])
    model.plays(*report())
    assert len(assert_is_held(machine, "secret", "--push")["holds"]) == 1
    machine.onward("accept", "t")
    assert machine.onward("land", "t", "--push").code == 0


@pytest.mark.parametrize(
    ("path", "line", "is_held"),
    [
        (".env", "DB_PASSWORD=hunter", True),
        ("config/app.json", '"password": "correct horse"', True),
        ("settings.py", 'DB_PASSWORD = "Tr0ub4dor-3"', True),
        ("tests/test_api.py", f'TOKEN = "{OTHER_KEY}"', True),
        ("tests/test_api.py", 'DB_PASSWORD = "Tr0ub4dor-3"', False),
        ("logins.py", 'TOKEN_VARIABLE = "GITEA_TOKEN"', False),
        ("urls.py", r'URL = r"https://(?:\w+):(?:[^@/]+)@([\w.-]+)"', False),
        ("words/en.json", '"passphrase": "Passphrase"', False),
        ("words/en.json", '"forgot_password": "Forgot your password?"', False),
        (".env.example", "API_KEY=your-api-key-here\nDB_PASSWORD=changeme", False),
        ("auth.py", 'TOKEN_HEADER = "X-Auth-Token-V2"', False),
        ("tests/test_keys.py", PEM.format("MIIE"), False),
        ("tests/test_keys.py", PEM.format("MC4CAQAwBQYDK2Vw" * 4), True),
        ("offer.json", '"locked_key": "YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IHNjcnlwdCB1"', False),
    ],
)
def test_code_that_only_mentions_a_secret_is_not_held(path, line, is_held):
    found = list(find_secrets(line.encode(), thorough=False))

    assert any(is_likely_real(secret, path) for secret in found) is is_held


def test_a_secret_that_the_agent_removes_holds_nothing(machine):
    done = work(machine, MEND, Write(".env", f"API_KEY={KEY}\n"), sent_back=[Shell("rm .env")])

    assert (done.outcome, machine.onward("land", "t").code) == ((0, "done", "verified"), 0)


def test_a_secret_in_an_earlier_commit_holds_unless_the_commits_are_squashed(machine):
    commits = "git add -A; git commit -qm Add; git rm -q keys.txt; git commit -qm Remove"
    work(machine, MEND, Write("keys.txt", OTHER_KEY), Shell(commits))

    assert_is_held(machine, "secret")
    assert machine.onward("land", "t", "--squash").code == 0
    assert OTHER_KEY not in machine.git("log", "-p", "main")


def test_a_secret_that_a_landing_is_the_first_to_find_goes_back_to_the_agent(machine, model):
    machine.write({"keys.txt": OTHER_KEY}, mended_task(machine))
    model.plays(Shell("rm keys.txt"), *report())

    assert machine.onward("land", "t").code == 0
    assert "keys.txt seems to have a secret" in model.sent()
    assert machine.git("ls-files").split() == ["calc.py", "test_calc.py"]


@pytest.mark.parametrize(
    "env", [{"CLAUDE_CODE_SESSION_ID": "s"}, {"CODEX_THREAD_ID": "s"}, {"ONWARD_TASK": "t"}]
)
def test_an_agent_cannot_accept(machine, env):
    work(machine, MEND, Write("keys.txt", OTHER_KEY))

    assert machine.onward("accept", "t", env=env)["error"]["kind"] == "not_allowed"
    assert kinds(machine.onward("status", "t")) == ["secret"]


def test_on_a_terminal_each_hold_is_asked_about(machine):
    work(machine, MEND, Write("a.txt", OTHER_KEY), Write("b.txt", f"API_KEY={KEY}\n"))
    options = {"cwd": machine.project, "env": machine.env, "encoding": "utf-8", "timeout": 60}

    with pexpect.spawn("onward", ["accept", "t"], **options) as child:
        for name, answer in (("a.txt", "y"), ("b.txt", "n")):
            child.expect_exact(f"+++ {name}")
            child.expect_exact("Accept this?")
            child.sendline(answer)
        child.expect(pexpect.EOF)

    [left] = machine.onward("status", "t")["holds"]
    assert left["message"].startswith("b.txt")


@pytest.mark.parametrize(
    "making",
    [
        f"truncate -s {leaving.MAX_FILE_BYTES + 1} dump.sql",
        f"mkdir out; cd out; seq {leaving.MAX_NEW_FILES + 1} | xargs touch",
    ],
    ids=["one large file", "many files"],
)
def test_bulk_is_held(machine, making):
    assert kinds(work(machine, MEND, Shell(making))) == ["bulk"]
    assert_is_held(machine, "bulk")


def test_a_commit_of_the_agent_s_that_would_close_another_issue_is_held(machine):
    commit = "git commit -qam 'Mend add. This fixes #1, and does not fix #2'"
    machine.model.plays(MEND, Shell(commit), *report(), *report())

    done = machine.run("--worktree", "--check", QUICK_CHECK, prompt="Fix #1.")

    assert [hold["message"].split()[5] for hold in done["holds"]] == ["#2,"]
    assert_is_held(machine, "closes_issue")
    assert machine.onward("land", "t", "--squash").code == 0


def test_the_user_s_unpushed_commit_holds_a_push_and_not_a_landing(machine, model):
    add_remote(machine)
    commit_on_main(machine, {"notes.txt": "private"}, "WIP")
    mended_task(machine)

    refused = assert_is_held(machine, "foreign_commits", "--push")

    assert "(WIP)" in refused["holds"][0]["message"]
    assert "feature/t" not in machine.git("ls-remote", "origin")
    model.plays(*report())
    assert machine.onward("continue", "t", "More.").outcome == (3, "done", "unverified")
    assert machine.onward("land", "t").outcome == (0, "done", "verified")


def test_a_soft_reset_onto_a_newer_base_is_held_here_and_after_a_send(alice, bob):
    mended_task(alice)
    commit = commit_on_main(alice, {"billing.py": "RATE = 3\n"}, "Add billing")
    alice.git("push", "-q")
    squash = "git add -A; git commit -qm Mend; git reset --soft main; git commit -qm Squashed"
    alice.model.plays(Shell(squash), *report(), *report())

    done = alice.onward("continue", "t", "Squash your commits.")

    assert (done.code, kinds(done)) == (3, ["undoes_base"])
    assert f"{commit[:7]} (Add billing)" in done["holds"][0]["message"]
    assert "-RATE = 3" in alice.model.sent()
    handoff = (alice.root / done["handoff_dir"] / "HANDOFF.md").read_text()
    assert ("It is held (undoes_base)" in handoff, "is verified" in handoff) == (True, False)
    preview = alice.onward("send", "t", "--key", bob.key, "--dry-run")
    assert "held" in [each["kind"] for each in preview["warnings"]]
    assert alice.onward("accept", "t").code == 0
    bob.git("pull", "-q")
    hand_over(alice, bob, "--trust")
    assert kinds(bob.onward("status", "t")) == ["undoes_base"]
    assert_is_held(bob, "undoes_base")


@pytest.mark.parametrize(
    "resolving",
    [Shell("git checkout --ours calc.py"), Write("calc.py", f"# Merged.\n{MENDED}")],
    ids=["ours", "rewritten"],
)
def test_a_resolution_that_drops_the_teammate_s_function_is_held(machine, model, resolving):
    mended_task(machine)
    base = commit_on_main(machine, {"calc.py": TEAMMATE_S}, "Add subtract\n\nRefunds need it.")
    model.plays(resolving, *report(), *report())

    refused = machine.onward("land", "t")

    assert (refused.code, kinds(refused), tip(machine)) == (3, ["undoes_base"], base)
    assert "Refunds need it." in model.sent()
    model.plays(Write("calc.py", f"{MENDED}def subtract(x, y):\n    return x - y\n"), *report())
    assert machine.onward("continue", "t", "Keep it.").code == 0
    assert machine.onward("land", "t").code == 0


@pytest.mark.parametrize(
    "edit",
    [
        "git mv billing.py money.py",
        "sed -i 's/3/4/' billing.py",
        "cat billing.py >> calc.py; git rm -q billing.py",
    ],
    ids=["renamed", "changed", "moved into another file"],
)
def test_building_on_what_the_base_has_gained_is_not_held(machine, model, edit):
    mended_task(machine)
    commit_on_main(machine, {"billing.py": "def rate():\n    return 3\n"})
    model.plays(Shell(f"git commit -qam Mend; git merge -q --no-edit main; {edit}"), *report())

    assert machine.onward("continue", "t", "Tidy up.").outcome == (0, "done", "verified")


@pytest.mark.parametrize("giving_up", ["git checkout --theirs calc.py", "git reset -q --hard main"])
def test_taking_the_base_s_side_leaves_nothing_to_land(machine, model, giving_up):
    mended_task(machine)
    commit_on_main(machine, {"calc.py": "def add(a, b):\n    return b + a\n"})
    model.plays(Shell(giving_up), *report())

    for _ in range(2):
        assert "Nothing is left to land" in machine.onward("land", "t")["error"]["message"]
    assert machine.onward("status", "t")["task_state"] == "active"


def stash_an_edit(machine):
    commit_on_main(machine, {"notes.txt": "one\n"})
    machine.write({"notes.txt": "one\nhalf done\n"})
    machine.git("stash", "push", "-qm", "mine")
    return machine.git("stash", "list", "--format=%H %gs")


@pytest.mark.parametrize("command", ["git stash; true; git stash pop", "git stash apply"])
def test_the_user_s_stash_is_kept_and_its_edit_holds_the_work(machine, command):
    stashes = stash_an_edit(machine)

    done = work(machine, Shell(command), MEND)

    assert (done.code, kinds(done), done["steps"]) == (3, ["stash"], 1)
    assert machine.git("stash", "list", "--format=%H %gs") == stashes
    assert_is_held(machine, "stash")
    machine.git("checkout", "notes.txt", cwd=done["folder"])
    assert machine.onward("land", "t").code == 0


def test_a_stash_that_an_unfinished_run_dropped_is_put_back(machine, model):
    stashes = stash_an_edit(machine)
    model.plays(Shell("git stash clear"), *report("NEEDS_USER_INPUT"))

    assert machine.run()["holds"] == []
    assert machine.git("stash", "list", "--format=%H %gs") == stashes


def test_an_agent_s_own_stash_and_pop_holds_nothing(machine):
    stashes = stash_an_edit(machine)

    done = work(machine, MEND, Shell("git stash; true; git stash pop"))

    assert (done.code, machine.git("stash", "list", "--format=%H %gs")) == (0, stashes)


def test_a_stash_s_edit_that_was_taken_out_again_still_holds_its_commit(machine):
    commit_on_main(machine, {"notes.md": "Notes.\n"})
    machine.write({"notes.md": "Notes.\nA half-done idea.\n"})
    machine.git("stash")
    done = work(machine, Shell("git stash; git stash pop; git commit -qam Mine"), MEND)
    machine.git("checkout", "main", "--", "notes.md", cwd=done["folder"])

    assert "The branch's commit" in assert_is_held(machine, "stash")["holds"][0]["message"]
    assert machine.onward("land", "t", "--squash").code == 0
    assert "half-done" not in machine.git("log", "-p", "main")


@pytest.mark.parametrize("merging", ["git merge -q private", "git merge -q --no-ff private -m In"])
def test_an_unpushed_commit_of_another_branch_holds_a_push(machine, merging):
    add_remote(machine)
    machine.git("switch", "-qc", "private")
    commit_on_main(machine, {"idea.md": "Private.\n"}, "WIP private")
    machine.git("switch", "-q", "main")
    work(machine, Shell(merging), MEND, Shell("git commit -qam Mine; git branch backup"))

    [hold] = assert_is_held(machine, "foreign_commits", "--push")["holds"]

    assert "1 commit of another branch" in hold["message"]
    assert "WIP private" in hold["message"]


def test_a_secret_in_the_caller_s_message_is_refused(machine):
    mended_task(machine)

    refused = machine.onward("land", "t", "-m", f"Use {OTHER_KEY}")

    assert (refused.code, refused["error"]["kind"]) == (3, "secret_in_source")
    assert OTHER_KEY not in refused.out + machine.git("log", "--all")


def test_without_a_terminal_a_hold_that_nobody_was_shown_is_not_accepted(machine):
    done = work(machine, MEND, Write(".env", f"API_KEY={KEY}\n"))
    machine.write({"ci.yml": f"token: {OTHER_KEY}\n"}, machine.root / done["folder"])

    unseen = machine.onward("accept", "t")

    assert (unseen.code, kinds(unseen)) == (3, ["secret"] * 2)
    assert kinds(machine.onward("accept", "t")) == []


def test_a_soft_reset_that_undoes_only_a_file_s_mode_is_held(machine, model):
    mended_task(machine)
    (machine.project / "test_calc.py").chmod(0o755)
    machine.commit()
    model.plays(Shell("git reset --soft main; git commit -qam Squashed"), *report(), *report())

    assert kinds(machine.onward("continue", "t", "Squash.")) == ["undoes_base"]


def test_editing_a_line_after_merging_the_base_s_change_to_it_is_not_held(machine, model):
    commit_on_main(machine, {"limits.py": "TIMEOUT = 30\n"})
    work(machine, MEND, Shell("git commit -qam Mine"))
    commit_on_main(machine, {"limits.py": "TIMEOUT = 45\n"})
    model.plays(Shell("git merge -q main -m In"), Write("limits.py", "TIMEOUT = 60\n"), *report())

    assert machine.onward("continue", "t", "Make it 60.").outcome == (0, "done", "verified")
