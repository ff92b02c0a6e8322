"""`init`: asking, proving, writing and trusting, and its offer by `run`."""

import signal
from pathlib import Path

import pexpect
import pytest

from onward.system import processes
from tests.conftest import need
from tests.rig.machine import MENDED, eventually
from tests.rig.script import Write, report

pytestmark = pytest.mark.stand_in_agents

PASSING = "setup:\n\ttouch built\ntest:\n\ttest -e built\n"


@pytest.fixture
def file(machine):
    need(machine.execute("sh", "-c", "command -v make").code == 0, "make")
    return machine.project / ".onward.toml"


def commit_makefile(machine, text):
    machine.git("rm", "-q", "--ignore-unmatch", "test_calc.py")
    machine.write({"Makefile": text, ".gitignore": "built\n.env\n"})
    machine.commit()


def is_cleaned_up(machine):
    branches, worktrees = machine.git("branch"), machine.git("worktree", "list")
    left = list(machine.state.glob("init/*/worktree/*"))
    return (branches, worktrees.count("\n"), left) == ("* main\n", 1, [])


def test_it_proves_writes_and_trusts_and_a_task_lands_with_the_file_uncommitted(
    machine, model, file
):
    commit_makefile(machine, f"{PASSING}\ttest -e .env\nlint:\n\techo >> calc.py\n")
    machine.write({".env": "A=1\n"})

    result = machine.onward("init", "--yes")

    contract = [result[name] for name in ("file", "checks", "setup", "copy", "proved", "written")]
    assert contract == [str(file), ["make test"], ["make setup"], [".env"], True, True]
    assert "`make lint`, which changes calc.py" in result.findings["check_left_out"]
    assert (result.code, is_cleaned_up(machine)) == (0, True)
    assert machine.git("status", "--porcelain", "--ignored") == "?? .onward.toml\n!! .env\n"

    model.plays(Write("calc.py", MENDED), *report())
    done = machine.run("--worktree")
    assert done.outcome == (0, "done", "verified")
    assert not {"stays_behind", "no_settings"} & set(done.findings)
    assert machine.onward("land", "t").code == 0
    assert machine.git("status", "--porcelain") == "?? .onward.toml\n"


def test_nothing_runs_until_the_user_agrees(machine, file):
    commit_makefile(machine, f"$(shell touch {machine.root}/ran)\n{PASSING}")

    result = machine.onward("init")

    assert (result.code, result["proved"], result["written"]) == (3, False, False)
    assert (result["checks"], result["problem"]["hint"][-5:]) == (["make test"], "--yes")
    assert (file.exists(), (machine.root / "ran").exists()) == (False, False)


def test_a_file_of_the_users_is_proved_and_replaced_only_when_asked(machine, file):
    commit_makefile(machine, PASSING)
    file.write_text(own := 'base = "main"  # mine\nchecks = "true"\n')

    kept = machine.onward("init", "--yes")
    assert (kept.code, kept["checks"], kept["proved"], kept["written"]) == (
        0,
        ["true"],
        True,
        False,
    )
    assert file.read_text() == own

    assert machine.onward("init", "--yes", "--replace")["written"] is True
    assert 'base = "main"' in file.read_text()
    assert [each.read_text() for each in machine.state.glob("backups/*.toml")] == [own]


def test_a_file_that_appears_during_the_proof_stays(machine, file):
    commit_makefile(machine, f"test:\n\techo '# mine' > {file}\n")

    assert machine.onward("init", "--yes")["error"]["kind"] == "path_taken"
    assert file.read_text() == "# mine\n"


@pytest.mark.parametrize(
    ("makefile", "code", "kind"),
    [
        ("setup:\n\tfalse\ntest:\n", 1, "setup_failed"),
        ("setup:\n\techo >> calc.py\ntest:\n", 1, "setup_failed"),
        ("test:\n\tpython -c 'import absent'\n", 4, "not_proved"),
    ],
)
def test_settings_that_do_not_work_are_written_only_on_request(machine, file, makefile, code, kind):
    commit_makefile(machine, makefile)

    result = machine.onward("init", "--yes")

    assert (result.code, result["problem"]["kind"], result["written"]) == (code, kind, False)
    assert (file.exists(), is_cleaned_up(machine)) == (False, True)
    forced = machine.onward("init", "--yes", "--anyway")
    assert (forced.code, forced["proved"], file.exists()) == (0, False, True)


def test_tests_that_run_and_fail_are_written_but_not_called_proved(machine):
    result = machine.onward("init", "--yes")

    assert (result.code, result["proved"], result["written"]) == (0, False, True)
    assert "tests_failing" in result.findings


def test_checks_that_import_the_main_checkout_are_not_proved(machine, file):
    check = "cd /; python -c 'import calc'"
    file.write_text(f'checks = "export PYTHONPATH={machine.project}; {check}"\n')

    result = machine.onward("init", "--yes", env={"PYTHONPATH": str(machine.project)})

    assert (result.code, result["proved"], result["trusted"]) == (4, False, False)
    assert str(machine.project) in result["problem"]["message"]


def test_no_repository_no_commit_and_nothing_recognised(machine):
    (folder := machine.root / "new").mkdir()
    assert machine.onward("init", "-y", cwd=folder)["error"]["kind"] == "no_repository"
    machine.git("init", "-q", cwd=folder)
    assert "no commit yet" in machine.onward("init", "-y", cwd=folder)["error"]["message"]
    machine.git("commit", "-qm", "Empty", "--allow-empty", cwd=folder)

    result = machine.onward("init", "-y", cwd=folder)

    assert (result.code, result["problem"]["kind"]) == (1, "nothing_recognised")
    assert [each.name for each in folder.iterdir()] == [".git"]


def test_a_git_hook_that_leads_to_the_throwaway_worktree_is_taken_back(machine, file):
    hooks = machine.project / ".git/hooks"
    machine.write({"pre-commit": "mine"}, hooks)
    commit_makefile(machine, f"test:\n\tpwd | tee {hooks}/pre-commit {hooks}/pre-push\n")

    assert machine.onward("init", "--yes")["proved"] is True
    assert ((hooks / "pre-commit").read_text(), (hooks / "pre-push").exists()) == ("mine", False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_proof_leaves_nothing(machine, file, number):
    mark = machine.root / "pid"
    commit_makefile(
        machine, f"test:\n\ttest -e {mark} || {{ echo $$$$ > {mark}; exec sleep 99; }}\n"
    )
    child = machine.spawn("onward", "init", "--yes")
    check = processes.identify(int(eventually(lambda: mark.exists() and mark.read_text())))
    eventually(lambda: list(machine.state.glob("init/*/*.process")))

    child.send_signal(number)
    child.wait()

    assert not file.exists()
    if number == signal.SIGKILL:  # the next one clears up
        assert machine.onward("init", "--yes")["proved"] is True
    assert (is_cleaned_up(machine), processes.is_alive(check)) == (True, False)


def test_run_names_init_when_a_check_cannot_start(machine, file):
    commit_makefile(machine, PASSING)

    error = machine.run("--worktree", "--check", "./built")["error"]

    assert error["kind"] == "check_cannot_start"
    assert f"onward init -C {machine.project}" in error["hint"]
    assert "onward init" in machine.onward("status", "t").findings["no_settings"]


@pytest.mark.parametrize("answer", ["y", "n"])
def test_run_offers_init_on_a_terminal(machine, model, file, answer):
    commit_makefile(machine, PASSING)
    model.plays(Write("calc.py", MENDED), *report())
    words = ["run", "Mend it", "--task", "t", "--worktree"]
    options = {"cwd": machine.project, "env": machine.env, "timeout": 90, "encoding": "utf-8"}

    with pexpect.spawn("onward", words, **options) as person:
        person.expect(r"(?s)make test.*\[y/N\]")
        person.sendline(answer)
        person.expect(pexpect.EOF)

    status, agreed = machine.onward("status", "t"), answer == "y"
    assert status["verdict"] == ("verified" if agreed else "unverified")
    assert file.exists() == Path(status["worktree"]["path"], "built").exists() == agreed
