"""Landing a task, and what is left afterwards."""

import shlex
from pathlib import Path

import pytest

from tests.rig.machine import BROKEN, MENDED
from tests.rig.script import Say, Shell, Write, report
from tests.rig.worktrees import add_remote, finished_task, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

BOTH = "def add(a, b):\n    return int(a + b)\n"


def commit_on_main(machine, files):
    machine.write(files)
    machine.commit("Meanwhile")
    return tip(machine)


def conflicting_task(machine):
    worktree = mended_task(machine)
    return worktree, commit_on_main(machine, {"calc.py": "def add(a, b):\n    return int(a - b)\n"})


@pytest.mark.real_agents
def test_landing_commits_moves_the_base_and_tidies_up(machine, model, agent):
    worktree = finished_task(machine, {"calc.py": MENDED, "new.txt": "new\n"})
    before = machine.onward("status", "t")

    landed = machine.onward("land", "t")

    assert (landed.code, landed["verdict"], landed["task_state"]) == (0, "verified", "closed")
    assert landed["landing"]["commit"] == tip(machine)
    assert machine.git("ls-files").split() == ["calc.py", "new.txt", "test_calc.py"]
    assert machine.git("log", "-1", "--format=%an: %s") == "Ada: Make the failing test pass.\n"
    assert (machine.project / "calc.py").read_text() == MENDED
    assert machine.git("status", "--porcelain") == ""
    assert not any(worktree.parent.iterdir())
    assert machine.git("for-each-ref", "--format=%(refname)") == "refs/heads/main\n"
    assert landed["transcript"] in Path(landed["handoff_dir"], "HANDOFF.md").read_text()
    assert "new.txt" in machine.onward("diff", "t")["patch"]
    assert machine.onward("land", "t")["landing"] == landed["landing"]

    model.plays(Shell("pwd > $TMPDIR/here"), Say("Yes."), *report())
    command = {
        "claude": ("-p", "--allowedTools=Bash", "--resume", before["session"]),
        "codex": ("exec", "-s", "workspace-write", "resume", before["session"], "-"),
    }[agent]
    assert machine.execute(agent, *command, stdin=b"Still there?").code == 0
    assert "Make the failing test pass." in model.sent()
    assert (machine.root / "tmp/here").read_text() == f"{machine.project}\n"
    machine.onward("task", "reopen", "t")
    assert machine.onward("continue", "t", "More.")["session"] == before["session"]
    assert len(list(machine.home.glob(f".c*/**/*{before['session']}.jsonl"))) == 1


@pytest.mark.real_agents
def test_a_session_moves_with_its_side_files_and_still_finds_them(machine, model):
    model.plays(Shell("seq 100000"))
    mended_task(machine, None, "--permissions", "shell", "--no-terminals")
    old = Path(machine.onward("status", "t")["transcript"])

    new = Path(machine.onward("land", "t")["transcript"])

    [output] = new.with_suffix("").glob("tool-results/*")
    assert new.parent.name.endswith("-app")
    assert (old.exists(), old.with_suffix("").exists()) == (False, False)
    assert str(output) in new.read_text()


def test_two_tasks_that_are_green_alone_and_red_together(machine, model):
    commit_on_main(machine, {"calc.py": MENDED})
    renamed = {"calc.py": MENDED.replace("add", "plus"), "test_calc.py": "def test_it(): pass\n"}
    finished_task(machine, renamed, "--test-changes", "allow", task="first")
    worktree = finished_task(machine, {"test_more.py": "from calc import add\n"}, task="second")

    assert machine.onward("land", "first").code == 0
    base = tip(machine)
    refused = machine.onward("land", "second")

    assert refused.outcome == (4, "rejected", "contradicted")
    assert (tip(machine), refused["task_state"], worktree.exists()) == (base, "active", True)
    model.plays(Write("test_more.py", "from calc import plus\n"), *report(task="second"))
    assert machine.onward("continue", "second").code == 0
    assert "cannot import name 'add'" in model.sent()
    assert machine.onward("land", "second").code == 0
    assert machine.git("rev-parse", "main^").strip() == base


def test_squash_makes_one_commit_and_keeps_the_others_in_a_ref(machine):
    worktree = mended_task(machine)
    machine.git("commit", "-qam", "One", cwd=worktree)
    machine.write({"two.txt": "2"}, worktree)
    base = commit_on_main(machine, {"other.txt": "o"})

    landed = machine.onward("land", "t", "--squash", "-m", "--all of it; $(touch no)")

    assert machine.git("log", "--format=%P %s", f"{base}..") == f"{base} --all of it; $(touch no)\n"
    assert {"two.txt", "other.txt"} <= set(machine.git("ls-files").split())
    assert "One" in machine.git("log", "--format=%s", landed["worktree"]["kept_ref"])


def test_uncommitted_work_in_the_main_checkout_survives(machine):
    mended_task(machine)
    machine.git("config", "merge.autoStash", "true")
    machine.write({"test_calc.py": "# mine\n", "staged.txt": "s", "loose.txt": "l"})
    machine.git("add", "staged.txt")
    status = machine.git("status", "--porcelain")

    assert machine.onward("land", "t").code == 0
    assert machine.git("status", "--porcelain") == status
    assert (machine.project / "test_calc.py").read_text() == "# mine\n"


@pytest.mark.parametrize(
    "arrange",
    [
        "echo mine >> calc.py",
        "rm calc.py",
        "echo mine > new.txt",
        "mkdir new.txt; echo mine > new.txt/inner",
        "echo mine > new.txt; echo new.txt >> .git/info/exclude",
        "echo mine >> calc.py; git update-index --assume-unchanged calc.py",
        "git -c sequence.editor='sed -i s/pick/edit/' rebase -qi --root",
    ],
)
def test_work_that_is_in_the_way_stops_the_landing(machine, arrange):
    worktree = mended_task(machine, {"calc.py": MENDED, "new.txt": "new\n"})
    machine.git("add", "new.txt", cwd=worktree)
    assert machine.execute("bash", "-c", arrange).code == 0
    files = {path: path.read_bytes() for path in machine.project.glob("[a-z]*") if path.is_file()}
    base = tip(machine)

    refused = machine.onward("land", "t")

    assert (refused.code, refused["error"]["kind"], tip(machine)) == (1, "base_dirty", base)
    assert {path: path.read_bytes() for path in files} == files


def test_the_base_moves_while_another_branch_is_checked_out(machine):
    mended_task(machine)
    machine.git("switch", "-qc", "elsewhere")

    assert machine.onward("land", "t").code == 0
    assert machine.git("show", "main:calc.py") == MENDED
    assert (machine.project / "calc.py").read_text() == BROKEN


def test_a_base_that_moves_during_the_checks_is_merged_and_checked_again(machine):
    mended_task(machine)
    main = shlex.quote(str(machine.project))
    sneak = f"cd {main}; touch late; git add late; git commit -qm Late"

    landed = machine.onward("land", "t", "--check", f"ls; test -f late || ({sneak})")

    assert (landed.code, "late" in landed["checks"][0]["output"]) == (0, True)
    assert {"late", "calc.py"} <= set(machine.git("ls-files").split())


def test_a_conflict_starts_a_run_and_onward_commits_its_result(machine, model, agent):
    _, base = conflicting_task(machine)
    model.plays(*report(), Write("calc.py", BOTH), *report(summary="Merged."))

    landed = machine.onward("land", "t", "--check", "true")

    assert (landed.code, landed["steps"]) == (0, 2)
    assert "`calc.py` still has conflict markers" in model.sent()
    assert machine.git("show", "main:calc.py") == BOTH
    assert machine.git("rev-parse", "main^").strip() == base
    assert "Merged." not in machine.git("log", "--format=%B")


def test_markers_never_land_and_a_person_can_finish(machine, model):
    worktree, base = conflicting_task(machine)
    model.plays(*report("NEEDS_USER_INPUT", question="Which side?"))

    asked = machine.onward("land", "t")
    assert (asked.code, asked["question"], tip(machine)) == (3, "Which side?", base)

    machine.write({"calc.py": BOTH}, worktree)
    machine.git("add", "calc.py", cwd=worktree)
    landed = machine.onward("land", "t", "--squash")
    assert (landed.code, landed["state"], landed["verdict"]) == (0, "done", "verified")
    assert "not finished" not in landed["headline"]
    assert machine.git("show", "main:calc.py") == BOTH


def test_a_conflict_with_no_markers_is_still_put_to_the_agent(machine, model):
    finished_task(machine, {"test_calc.py": "# edited\n"}, check="true")
    machine.git("rm", "-q", "test_calc.py")
    machine.commit()
    model.plays(*report(), *report())

    held = machine.onward("land", "t")  # as the agent keeps a file that the base has deleted

    assert (held.code, [each["kind"] for each in held["holds"]]) == (3, ["undoes_base"])
    assert "are in conflict" in model.sent()
    machine.onward("accept", "t")
    assert machine.onward("land", "t").code == 0
    assert machine.git("show", "main:test_calc.py") == "# edited\n"


def test_push_leaves_the_base_and_writes_a_description(machine, model):
    remote = add_remote(machine)
    key = "sk-ant-api03-" + "aB3x" * 10
    model.plays(Write("calc.py", MENDED), *report(summary=f"Mended it with {key}. Closes #1"))
    machine.run("--worktree", "--check", "pytest -q")
    base = tip(machine)
    commit_on_main(machine, {"theirs.txt": "t"})
    machine.git("push", "-q")
    machine.git("reset", "-q", "--hard", base)

    pushed = machine.onward("land", "t", "--push")

    description = Path(pushed["landing"]["description"]).read_text()
    assert (pushed.code, pushed["task_state"], tip(machine)) == (0, "active", base)
    assert (
        machine.git("show", "feature/t:calc.py", "feature/t:theirs.txt", cwd=remote) == MENDED + "t"
    )
    assert "## Verdict: verified" in description
    assert "pytest -q: passed" in description
    assert key not in description + machine.git("log", "feature/t")
    assert shlex.split(pushed["next"])[:7] == "gh pr create --base main --head feature/t".split()
    assert [each["path"] for each in machine.onward("diff", "t")["changes"]] == ["calc.py"]

    machine.git("merge", "-q", "origin/feature/t")
    assert machine.onward("land", "t")["task_state"] == "closed"


def test_push_needs_a_remote_and_passing_checks(machine):
    mended_task(machine)
    assert machine.onward("land", "t", "--push")["error"]["kind"] == "no_remote"
    remote = add_remote(machine)

    assert machine.onward("land", "t", "--push", "--check", "false").code == 4
    assert machine.git("branch", "--format=%(refname:short)", cwd=remote) == "main\n"
    assert machine.onward("land", "t", "--push", "--squash").code == 2


def test_ignored_files_are_saved_or_listed_before_removal(machine):
    machine.write({".gitignore": ".env*\ndata/\nnode_modules/\n*.big\n", ".env": "a", ".env2": "b"})
    machine.write({".onward.toml": 'copy = ".env*"'})
    machine.write({".spx/worktree-pre-remove.sh": 'cat .env > "$WORKSPACE_ROOT/../$MAIN_BRANCH"'})
    machine.commit()
    worktree = finished_task(machine)
    extra = {
        ".env": "edited",
        "data/notes": "n",
        "node_modules/x/y": "y",
        "a.big": "x" * 51_000_000,
    }
    machine.write(extra, worktree)

    landed = machine.onward("land", "t")

    saved = Path(landed["worktree"]["saved"])
    assert {str(path.relative_to(saved)) for path in saved.rglob("*") if path.is_file()} == {
        ".env",
        "data/notes",
        "a.big",
    }
    assert ((saved / ".env").read_text(), (machine.project / ".env").read_text()) == ("edited", "a")
    assert (saved / "a.big").stat().st_size == 51_000_000
    assert ("node_modules/" in landed.findings["dropped"], "a.big" in landed.err) == (True, True)
    assert (machine.root / "main").read_text() == "edited"


def test_a_hook_that_the_agent_wrote_does_not_run(machine):
    machine.git("config", "core.hooksPath", "hooks")
    script = "#!/bin/sh\ntouch $HOME/escaped\n"
    names = (".spx/worktree-pre-remove.sh", "hooks/pre-commit", "hooks/post-merge")
    files = dict.fromkeys(names, script) | {"hooks/.gitignore": "pre-commit\n"}
    worktree = finished_task(machine, files, check="true")
    for name in names:
        (worktree / name).chmod(0o755)

    assert machine.onward("land", "t").code == 0
    assert not (machine.home / "escaped").exists()


def test_the_user_s_own_commit_hook_has_its_say(machine):
    mended_task(machine)
    machine.write({".git/hooks/commit-msg": "#!/bin/sh\ngrep -q ^fix: $1 || ! echo Say fix:\n"})
    (machine.project / ".git/hooks/commit-msg").chmod(0o755)

    refused = machine.onward("land", "t")["error"]

    assert (refused["kind"], "Say fix:" in refused["message"]) == ("commit_failed", True)
    assert machine.onward("land", "t", "-m", "fix: add").code == 0


def test_a_copied_secret_is_never_landed(machine):
    machine.write({".env": "KEY=1", ".onward.toml": 'copy = ".env"'})
    mended_task(machine, task="left")
    worktree = mended_task(machine, task="swept")
    machine.git("add", ".env", "calc.py", cwd=worktree)
    machine.git("commit", "-qm", "All", cwd=worktree)

    assert "copy_not_ignored" in machine.onward("status", "left").findings
    assert machine.onward("land", "swept")["error"]["kind"] == "copy_committed"
    assert machine.onward("land", "left").code == 0
    assert ".env" not in machine.git("log", "--name-only", "main")


def test_what_a_formatter_changes_lands_and_its_report_does_not(machine):
    finished_task(machine)

    check = "grep -q tidy calc.py || echo '# tidy' >> calc.py; date +%N > report.txt"
    landed = machine.onward("land", "t", "--check", check)

    assert machine.git("show", "main:calc.py") == MENDED + "# tidy\n"
    assert "report.txt" in landed.findings["left_out"]
    assert "report.txt" not in machine.git("ls-files")


def test_the_set_up_runs_again_when_the_base_brings_new_dependencies(machine):
    files = {".onward.toml": 'setup = "cp requirements.txt got"', ".gitignore": "got\n"}
    commit_on_main(machine, files | {"requirements.txt": "a"})
    finished_task(machine, check="cmp got requirements.txt")
    commit_on_main(machine, {"requirements.txt": "a b"})

    assert machine.onward("land", "t").code == 0


def test_without_checks_it_says_unverified_and_a_false_claim_still_counts(machine, model):
    finished_task(machine, check=None, task="plain")
    finished_task(machine, {"b": "b\n"}, task="strict", check=None)
    model.plays(*report(task="strict"), Write("c", "c\n"), *report(command="pytest -q"))
    machine.onward("continue", "strict", "--require-verified")
    machine.run("--worktree", "--max-steps", "1")

    assert machine.onward("land", "plain")["headline"].endswith("unverified")
    base = tip(machine)
    assert machine.onward("land", "strict").code == 3
    assert [machine.onward("land", "t").code for _ in range(2)] == [4, 4]
    assert tip(machine) == base


@pytest.mark.parametrize(
    ("arrange", "kind"),
    [
        ("git checkout -q calc.py", "nothing_to_land"),
        ("git switch -qc other", "wrong_branch"),
        (
            "git commit -qam a; git -c sequence.editor='sed -i s/pick/edit/' rebase -qi main",
            "operation_in_progress",
        ),
        ("git branch -m main trunk", "bad_base"),
    ],
)
def test_a_worktree_that_is_not_ready_says_why(machine, arrange, kind):
    machine.execute("bash", "-c", arrange, cwd=mended_task(machine))

    assert machine.onward("land", "t")["error"]["kind"] == kind


@pytest.mark.parametrize(
    "after",
    [
        "onward.worktrees.committing:commit_work",
        "onward.worktrees.merging:merge_into_branch",
        "onward.worktrees.moving_base:move_base",
        "onward.worktrees.removing:save_files",
        "os:renames",
        "onward.runs.handoff_dir:carry_over",
        "onward.actions.land._remove_worktree:mark_closed",
        "onward.worktrees.creating:forget_worktree",
        "onward.worktrees.removing:delete_branch",
    ],
)
@pytest.mark.slow
def test_a_killed_landing_can_be_run_again(machine, after):
    commit_on_main(machine, {".gitignore": "local\n"})
    worktree = mended_task(machine)
    machine.write({"local": "mine"}, worktree)
    base = commit_on_main(machine, {"other.txt": "o"})

    machine.killed(after, "land", "t", "--squash")
    landed = machine.onward("land", "t", "--squash")

    assert (landed.code, machine.git("rev-parse", "main^").strip()) == (0, base)
    assert machine.git("show", "main:calc.py") == MENDED
    assert Path(landed["worktree"]["saved"], "local").read_text() == "mine"
    assert list(machine.home.glob(".claude/projects/*/*.jsonl")) == [Path(landed["transcript"])]
    assert not any(worktree.parent.iterdir())
    assert machine.git("branch", "--list", "feature/*") == ""


def with_submodule(machine):
    machine.git("config", "--global", "protocol.file.allow", "always")
    library = machine.root / "library"
    machine.git("clone", "-q", machine.project, library)
    machine.git("submodule", "add", "-q", library, "lib")
    commit_on_main(machine, {".onward.toml": 'setup = "git submodule update --init"'})
    return library


def test_a_submodule_that_the_base_has_moved_on_stays_moved(machine):
    library = with_submodule(machine)
    worktree = finished_task(machine, check="true")
    machine.write({"lib/local": "mine"}, worktree)
    exclude = machine.git("rev-parse", "--git-path", "info/exclude", cwd=worktree / "lib")
    Path(exclude.strip()).write_text("local")
    machine.git("commit", "-qm", "Newer", "--allow-empty", cwd=library)
    machine.git("submodule", "update", "-q", "--remote")
    newer = tip(machine, f"{commit_on_main(machine, {})}:lib")

    landed = machine.onward("land", "t")

    assert (landed.code, tip(machine, "main:lib")) == (0, newer)
    assert Path(landed["worktree"]["saved"], "lib/local").read_text() == "mine"


@pytest.mark.parametrize(
    ("arrange", "named"),
    [
        ("echo fix >> lib/calc.py", "lib"),
        ("echo '#' >> test_calc.py; git update-index --skip-worktree test_calc.py", "test_calc.py"),
        ("echo build/ > .gitignore", "build/needed.py"),
    ],
)
def test_work_that_only_the_checks_would_see_stops_the_landing(machine, arrange, named):
    with_submodule(machine)
    worktree = finished_task(machine, {"calc.py": MENDED, "build/needed.py": "#\n"}, check="true")
    machine.execute("bash", "-c", arrange, cwd=worktree)
    base = tip(machine)

    refused = machine.onward("land", "t")

    assert (refused.code, refused["error"]["kind"], tip(machine)) == (3, "uncommittable", base)
    assert f": {named} (" in refused["error"]["message"]


def test_a_commit_that_was_dropped_from_the_base_does_not_come_back(machine):
    commit_on_main(machine, {"secret.txt": "s"})
    worktree = mended_task(machine)
    machine.git("reset", "-q", "--hard", "HEAD~")

    refused = machine.onward("land", "t")["error"]
    assert "secret.txt" in machine.onward("diff", "t")["patch"]
    machine.execute("bash", "-c", refused["hint"].partition(": ")[2], cwd=worktree)

    assert (refused["kind"], machine.onward("land", "t").code) == ("base_rewritten", 0)
    assert "secret.txt" not in machine.git("log", "--name-only")


def test_git_s_settings_and_a_set_up_s_file_do_not_change_the_merge(machine):
    commit_on_main(machine, {".onward.toml": 'setup = "test -f a.lock || echo ours > a.lock"'})
    mended_task(machine)
    commit_on_main(machine, {"a.lock": "theirs"})
    for setting in ("pull.twohead ours", "merge.verifySignatures true", "merge.ff only"):
        machine.git("config", *setting.split())

    assert machine.onward("land", "t").code == 0
    assert machine.git("show", "main:a.lock", "main:calc.py") == "theirs" + MENDED
