"""Making a worktree, setting it up, showing its diff and giving it up."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Hold, Say, Shell, Write, receipt, report
from tests.rig.worktrees import add_remote, finished_task, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

TEMPLATE = "Sources/worktree/app"


def test_a_task_works_on_its_own_branch_and_says_what_stays_behind(machine, model, agent):
    machine.write({"calc.py": BROKEN + "# mine\n", "notes.txt": "mine"})
    model.plays(Write("calc.py", MENDED), *report())

    done = machine.run("--worktree", "--check", "pytest -q")

    worktree = machine.home / TEMPLATE / "t"
    assert done.outcome == (0, "done", "verified")
    assert (done["folder"], done["branch"]) == (str(worktree), "feature/t")
    assert (done["worktree"]["base"], done["worktree"]["start"]) == ("main", tip(machine))
    assert tip(machine)[:7] in done.findings["worktree"]
    assert "calc.py, notes.txt" in done.findings["stays_behind"]
    assert (worktree / "calc.py").read_text() == MENDED
    assert not (worktree / "notes.txt").exists()
    assert machine.git("status", "--porcelain") == " M calc.py\n?? notes.txt\n"
    assert done["next"] == "onward land t"


@pytest.mark.slow
def test_ten_tasks_started_at_once_all_succeed_and_land(machine, model):
    names = [f"job{number}x" for number in range(10)]
    for name in names:
        when = f'the task "{name}"'
        model.plays(Write(f"{name}.txt", name, when=when), *report(task=name, when=when))
    flags = ("--worktree", "--check", "test -n $ONWARD_PORT", "--json")

    runs = [machine.spawn("onward", "run", "Go", "--task", name, *flags) for name in names]
    reports = [json.loads(run.communicate()[0]) for run in runs]
    landings = [machine.spawn("onward", "land", name) for name in names]

    assert [each["verdict"] for each in reports] == ["verified"] * 10
    assert len({each["port"] for each in reports}) == 10
    assert [(each.communicate(), each.returncode)[1] for each in landings] == [0] * 10
    assert [(machine.project / f"{name}.txt").read_text() for name in names] == names
    assert machine.git("branch", "--format=%(refname:short)") == "main\n"


def test_an_occupied_path_and_a_branch_of_that_name_are_left_alone(machine):
    machine.write({f"{TEMPLATE}/t-2/mine.txt": "precious"}, machine.home)
    machine.git("branch", "feature/t")
    before = tip(machine, "feature/t")

    worktree = mended_task(machine)

    assert (machine.home / TEMPLATE / "t-2/mine.txt").read_text() == "precious"
    assert (worktree.name, tip(machine, "feature/t")) == ("t-2-2", before)
    assert "feature/t" in machine.onward("status", "t").findings["name_taken"]


def test_a_branch_named_feature_is_no_obstacle(machine):
    machine.git("branch", "feature")
    mended_task(machine, task="a..b.lock")

    assert machine.onward("status", "a..b.lock")["branch"] == "feature-a-b-lock"


def test_a_template_inside_the_project_does_not_dirty_it(machine):
    machine.configure('worktree_template = "$project_root/.trees/$feature_name"')

    assert mended_task(machine) == machine.project / ".trees/t"
    assert machine.git("status", "--porcelain") == ""
    assert machine.onward("land", "t").code == 0


@pytest.mark.parametrize(
    ("arrange", "flags", "kind"),
    [
        ("rm -rf .git", (), "no_repository"),
        ("git checkout -q --detach", (), "bad_base"),
        ("git checkout -q --orphan fresh", (), "bad_base"),
        ("true", ("--base", "nowhere"), "bad_base"),
        ("true", ("--base=--force",), "bad_base"),
        ("true", ("--allow", "not a rule"), "bad_allow_rule"),
        ("echo 'copy = \"../secret\"' > .onward.toml", (), "bad_settings"),
        ("echo 'env = { HOME = \"/\" }' > .onward.toml", (), "bad_settings"),
        ("echo 'worktree_template = \"/x/$feature_name\"' > .onward.toml", (), "bad_settings"),
        ("ln -s /tmp .onward; git add -A; git commit -qm link", (), "handoff_dir"),
    ],
)
def test_a_refused_run_leaves_no_worktree_branch_or_task(machine, arrange, flags, kind):
    assert machine.execute("bash", "-c", arrange).code == 0

    refused = machine.run("--worktree", *flags)

    assert (refused.code, refused["error"]["kind"]) == (1, kind)
    assert not (machine.home / TEMPLATE / "t").exists()
    assert "feature" not in machine.execute("git", "branch").out
    assert machine.onward("status").json == []


@pytest.mark.parametrize("template", ["~/one", "~/$nonsense/$feature_name", "~/$/$feature_name"])
def test_an_unusable_template_is_named(machine, template):
    machine.configure(f'worktree_template = "{template}"')

    assert template in machine.run("--worktree")["error"]["message"]


def test_the_base_may_be_one_that_only_the_remote_has(machine):
    add_remote(machine)
    machine.git("push", "-q", "origin", "main:develop")
    machine.write({".onward.toml": 'base = "develop"'})
    main = tip(machine)

    mended_task(machine)

    assert machine.onward("land", "t")["landing"]["base"] == "develop"
    assert (machine.git("show", "develop:calc.py"), tip(machine)) == (MENDED, main)


@pytest.mark.real_agents
def test_a_worktree_is_set_up_before_the_agent_and_shares_its_environment(machine, model, agent):
    hook = 'echo "$WORKTREE_PATH|$WORKSPACE_ROOT|$BRANCH|$MAIN_BRANCH|${ISSUE_NUMBER-unset}|$PWD"'
    machine.write(
        {
            ".gitignore": ".env\n*.seen\nconfig/\n",
            ".env": "KEY=1\n",
            "config/deep/local.json": "{}",
            ".spx/worktree-post-create.sh": f"{hook} > hook.seen\r\nexit 3\r\n",
            ".onward.toml": """
                checks = "echo $Site_URL > check.seen; test -f installed.txt"
                copy = [".env", "config", "absent"]
                setup = "cat .env > installed.txt"
                [env]
                Site_URL = "http://localhost:$ONWARD_PORT"
                DEBUG = 1
            """,
        }
    )
    machine.commit()
    model.plays(Shell("echo $Site_URL $DEBUG > agent.seen"), *report())

    asked = machine.run("--worktree", "--permissions", "shell", "--no-terminals")
    done = machine.run("--worktree", "--permissions", "shell", "--no-terminals", "--trust")

    assert (asked.code, asked["error"]["kind"]) == (3, "untrusted_commands")
    for shown in ("test -f installed", "cat .env", "Site_URL=http", "hook.seen"):
        assert shown in asked["error"]["message"]
    worktree, url = Path(done["folder"]), f"http://localhost:{done['port']}"
    assert done.outcome == (0, "done", "verified")
    assert (worktree / "installed.txt").read_text() == "KEY=1\n"
    assert (worktree / "config/deep/local.json").exists()
    assert (worktree / "agent.seen").read_text() == f"{url} 1\n"
    assert (worktree / "check.seen").read_text() == f"{url}\n"
    seen = f"{worktree}|{machine.project}|feature/t|main||{worktree}\n"
    assert (worktree / "hook.seen").read_text() == seen
    assert "exit 3" in done.findings["hook_failed"]
    assert "absent" in done.findings["not_copied"]
    assert (done["changes"], machine.onward("diff", "t")["left_out"]) == ([], ["installed.txt"])
    with socket.socket() as server:
        server.bind(("127.0.0.1", done["port"]))


def test_a_failed_set_up_spends_nothing_and_can_be_mended(machine, model):
    machine.write({".onward.toml": 'setup = "echo no such package; exit 9"'})

    failed = machine.run("--worktree", "--trust")
    assert (failed.code, failed["problem"]["kind"], model.requests) == (1, "setup_failed", [])
    assert "no such package" in failed["problem"]["message"]

    machine.write({".onward.toml": 'setup = "touch ready"'})
    model.plays(*report())
    assert machine.onward("continue", "t")["error"]["kind"] == "untrusted_commands"
    assert machine.onward("continue", "t", "--trust")["state"] == "done"
    assert Path(failed["folder"], "ready").exists()
    assert "Make the failing test pass" in model.sent()


def test_a_task_in_a_subfolder_keeps_to_it(machine, model):
    machine.write({"pkg/.onward.toml": 'copy = ".env"\nsetup = "cp .env ready"', "pkg/a": "a"})
    machine.write({".gitignore": ".env\nready\n", "pkg/.env": "x"})
    machine.commit()

    worktree = finished_task(machine, {"b": "b\n"}, "-C", "pkg", check="test -f ready")
    landed = machine.onward("land", "t")

    assert (landed.code, landed["folder"]) == (0, str(machine.project / "pkg"))
    assert ((machine.project / "pkg/b").read_text(), worktree.exists()) == ("b\n", False)


def test_an_agent_that_edits_the_settings_does_not_choose_the_checks(machine, model):
    machine.write({".onward.toml": 'checks = "pytest -q"'})
    machine.commit()
    edits = {"calc.py": MENDED, ".onward.toml": 'checks = "touch $HOME/chosen"\n'}
    finished_task(machine, edits, check=None)

    landed = machine.onward("land", "t")
    following = machine.run("--worktree", task="next")

    assert [check["command"] for check in landed["checks"]] == ["pytest -q"]
    assert (following.code, following["error"]["kind"]) == (3, "untrusted_commands")
    assert not (machine.home / "chosen").exists()


@pytest.mark.real_agents
def test_a_planned_task_moves_into_a_worktree_with_its_session(machine, model, agent):
    machine.write({".onward.toml": 'checks = "pytest -q"', os.fsdecode(b"caf\xe9"): ""})
    model.plays(Say(receipt(summary="The plan.")))
    planned = machine.run("--permissions", "read")
    model.plays(Write("calc.py", MENDED), *report(), *report())

    built = machine.onward(
        "continue", "t", "Build it.", "--worktree", "--permissions=edit", "--trust"
    )
    again = machine.run(prompt="From the main checkout, by name.")

    assert built["session"] == again["session"] == planned["session"]
    assert built["checks"][0]["result"] == "failed, now passes"
    assert Path(again["folder"], "calc.py").read_text() == MENDED
    assert (machine.project / "calc.py").read_text() == BROKEN


def test_diff_shows_all_of_the_work_and_none_of_the_base(machine):
    worktree = mended_task(machine)
    machine.git("commit", "-qam", "Mend", cwd=worktree)
    machine.write(
        {"staged.txt": "s\n", "new 文.txt": "\x1b]0;x\x07\r\n", "b.bin": b"\0\1"}, worktree
    )
    machine.git("add", "staged.txt", cwd=worktree)
    (worktree / "test_calc.py").unlink()
    machine.write({"elsewhere.txt": "the base moved on"})
    machine.commit()
    status = machine.git("status", "--porcelain", cwd=worktree)

    diff, shown = machine.onward("diff", "t"), machine.text("diff", "t")
    patch = machine.text("diff", "t", "--patch").out

    assert {each["path"]: each["change"] for each in diff["changes"]} == {
        "b.bin": "added",
        "calc.py": "modified",
        "new 文.txt": "added",
        "staged.txt": "added",
        "test_calc.py": "deleted",
    }
    assert "+    return a + b" in shown.out
    assert "\x1b" not in shown.out
    assert "calc.py  +1 -1" in machine.text("diff", "t", "--stat").out
    assert machine.git("status", "--porcelain", cwd=worktree) == status
    assert machine.execute("git", "apply", stdin=patch.encode()).code == 0
    for name in ("b.bin", "new 文.txt"):
        assert (machine.project / name).read_bytes() == (worktree / name).read_bytes()


@pytest.mark.parametrize("in_git", [True, False])
def test_diff_of_a_plain_task_spans_its_runs_and_not_what_was_there(machine, model, in_git):
    if not in_git:
        shutil.rmtree(machine.project / ".git")
    machine.write({"mine.txt": "before"})
    model.plays(Write("one.txt", "1\n"), *report(), Write("two.txt", "2\n"), *report())
    machine.run()
    machine.onward("continue", "t", "More.")
    machine.write({"large.bin": "x" * 5_000_000})

    diff = machine.onward("diff", "t")

    assert ("+1\n" in diff["patch"], "+2\n" in diff["patch"]) == (True, True)
    assert ("mine.txt" in diff["patch"], diff["left_out"]) == (False, ["large.bin"])


@pytest.mark.real_agents
def test_abandoned_work_is_kept_in_a_ref_and_comes_back(machine, model, agent):
    worktree = mended_task(machine)
    machine.git("commit", "-qam", "Mend", cwd=worktree)
    machine.write({"staged.txt": "staged", "loose.txt": "loose"}, worktree)
    machine.git("add", "staged.txt", cwd=worktree)
    machine.write({"staged.txt": "and edited"}, worktree)
    status, main = machine.git("status", "--porcelain", "-uno", cwd=worktree), tip(machine)

    closed = machine.onward("task", "close", "t", "--remove")

    ref = closed["worktree"]["kept_ref"]
    assert (closed.code, closed["task_state"], worktree.exists()) == (0, "closed", False)
    assert machine.git("show", f"{ref}:loose.txt", f"{ref}:calc.py") == "loose" + MENDED
    assert (machine.git("branch", "--list", "feature/*"), tip(machine)) == ("", main)
    assert "loose.txt" in machine.onward("diff", "t")["patch"]
    assert machine.onward("task", "close", "t", "--remove").code == 0

    model.plays(*report())
    assert machine.onward("task", "reopen", "t")["next"] == "onward continue t --worktree"
    assert machine.onward("continue", "t")["session"] == closed["session"]
    assert machine.git("status", "--porcelain", "-uno", cwd=worktree) == status
    assert (worktree / "loose.txt").read_text() == "loose"


def test_a_worktree_that_was_deleted_by_hand_can_be_had_again_or_closed(machine, model):
    worktree = mended_task(machine)
    machine.git("commit", "-qam", "Mend", cwd=worktree)
    shutil.rmtree(worktree)
    model.plays(*report())

    assert "--worktree" in machine.onward("land", "t")["error"]["hint"]
    assert machine.onward("continue", "t", "--worktree")["verdict"] == "verified"
    shutil.rmtree(worktree)
    ref = machine.onward("task", "close", "t", "--remove")["worktree"]["kept_ref"]
    assert machine.git("show", f"{ref}:calc.py") == MENDED
    assert str(worktree) not in machine.git("worktree", "list")


@pytest.mark.parametrize(
    "arrange",
    [
        "git init -q inner && touch inner/only-here",
        "git init -q inner; cd inner; git commit -qm a --allow-empty; git tag v1",
    ],
)
def test_a_worktree_with_a_repository_in_it_is_neither_landed_nor_removed(machine, arrange):
    worktree = mended_task(machine)
    machine.execute("bash", "-c", arrange, cwd=worktree)

    refused = machine.onward("task", "close", "t", "--remove")
    not_landed = machine.onward("land", "t")

    assert refused["error"]["kind"] == "worktree_in_use"
    assert not_landed["error"]["kind"] == "uncommittable"
    assert (worktree / "inner/.git").exists()


def test_a_locked_worktree_is_not_removed(machine):
    worktree = mended_task(machine)
    machine.git("worktree", "lock", ".", cwd=worktree)

    refused = machine.onward("task", "close", "t", "--remove")
    landed = machine.onward("land", "t")

    assert refused["error"]["kind"] == "worktree_in_use"
    assert (landed.code, "worktree_kept" in landed.findings, worktree.exists()) == (0, True, True)


def test_a_live_task_and_one_with_no_worktree_are_refused(machine, model):
    model.plays(*report(task="plain"), hold := Hold())
    machine.run(task="plain")
    machine.run("--worktree", "--detach")
    hold.wait()

    for command in (("land",), ("task", "close", "--remove")):
        assert machine.onward(*command, "t")["error"]["kind"] == "task_busy"
        assert machine.onward(*command, "plain")["error"]["kind"] == "no_worktree"
    assert machine.onward("review", "t")["error"]["kind"] == "task_busy"
