"""The repository's git hooks, when a task lands."""

import pytest

from tests.rig.machine import MENDED
from tests.rig.script import Write, report
from tests.rig.worktrees import QUICK_CHECK, add_remote, finished_task, mended_task, tip

pytestmark = pytest.mark.stand_in_agents

COMMIT_HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"]
ADD_TRAILER = 'printf "\\nSigned-off-by: $GIT_AUTHOR_NAME\\n" >> "$1"'
FORMAT = "grep -q formatted calc.py && exit; echo '# formatted' >> calc.py"


def install(machine, hooks, folder=".git/hooks"):
    for name, script in hooks.items():
        machine.write({f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
        (machine.project / folder / name).chmod(0o755)


def install_husky(machine, scripts):
    """Husky 9: ignored stubs in `.husky/_` run the tracked script of the same name, if any."""
    machine.write({f".husky/{name}": script for name, script in scripts.items()})
    run = 's="$(dirname "$(dirname "$0")")/$(basename "$0")"; [ ! -f "$s" ] || sh -e "$s" "$@"'
    machine.write({".husky/_/.gitignore": "*", ".husky/_/h": run})
    machine.commit()
    install(
        machine, dict.fromkeys([*COMMIT_HOOKS, "pre-push"], '. "$(dirname "$0")/h"'), ".husky/_"
    )
    machine.git("config", "core.hooksPath", ".husky/_")


def move_main(machine, files):
    machine.write(files)
    machine.git("add", *files)
    machine.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Meanwhile")


def logged(machine):
    return (machine.home / "log").read_text().splitlines()


def message_on_main(machine):
    return machine.git("log", "-1", "--format=%B", "main")


def test_husky_s_hooks_run_and_find_the_worktree_from_their_own_path(machine):
    add_remote(machine)
    script = 'cd "$(dirname "$0")/.."; echo "$(basename "$0") $PWD" >> $HOME/log'
    install_husky(machine, {"pre-commit": script, "pre-push": script})
    machine.git("push", "-q", "--no-verify")
    worktree = mended_task(machine)

    assert machine.onward("land", "t", "--push").code == 0

    assert logged(machine) == [f"pre-commit {worktree}", f"pre-push {worktree}"]
    assert not (worktree / ".husky/_").exists()
    assert machine.git("diff", "--name-only", "main", "HEAD", cwd=worktree) == "calc.py\n"


@pytest.mark.parametrize("change", ["edit", "delete"])
def test_the_main_checkout_s_hook_runs_in_place_of_the_agent_s(machine, change):
    install_husky(machine, {"pre-commit": "git diff --cached --name-only >> $HOME/log"})
    worktree = mended_task(machine, {"calc.py": MENDED, ".husky/pre-commit": "touch $HOME/agent"})
    if change == "delete":
        (worktree / ".husky/pre-commit").unlink()

    assert machine.onward("land", "t").code == 0

    assert logged(machine) == [".husky/pre-commit", "calc.py"]
    assert not (machine.home / "agent").exists()


def test_a_hook_s_own_git_command_starts_no_hook_of_the_agent_s(machine):
    install(machine, {"pre-commit": "touch made; git add made"}, "hooks")
    machine.commit()
    machine.git("config", "core.hooksPath", "hooks")
    files = {"calc.py": MENDED, "hooks/post-index-change": "#!/bin/sh\ntouch $HOME/agent\n"}
    (mended_task(machine, files) / "hooks/post-index-change").chmod(0o755)

    assert machine.onward("land", "t").code == 0

    assert ((machine.project / "made").exists(), (machine.home / "agent").exists()) == (True, False)


def test_a_scratch_repository_that_any_hook_makes_is_its_own(machine):
    add_remote(machine)
    worktree = mended_task(machine)
    script = """set -e; cd "$(mktemp -d "$HOME/scratch-XXXX")"
        git init -q; git config scratch.mark 1; touch f; git add f
        git -c user.name=a -c user.email=a@b commit -qm Scratch
        echo "$(basename "$0") $(git ls-files)" >> $HOME/log"""
    install(machine, dict.fromkeys([*COMMIT_HOOKS, "pre-push"], script))

    assert machine.onward("land", "t", "--push").code == 0

    assert logged(machine) == [f"{name} f" for name in (*COMMIT_HOOKS, "pre-push")]
    settings = machine.git("config", "--local", "--list")
    assert ("core.bare=false" in settings, "scratch.mark" in settings) == (True, False)
    assert machine.git("status", "--porcelain", "-uno", cwd=worktree) == ""
    assert machine.git("diff", "--name-only", "main", "HEAD", cwd=worktree) == "calc.py\n"


@pytest.mark.parametrize("ending", ["exit 1", "exit 0", "git add calc.py"])
def test_what_a_formatting_hook_mends_is_checked_and_lands(machine, ending):
    finished_task(machine, check=f"{QUICK_CHECK} && tail -1 calc.py > $HOME/log")
    install(machine, {"pre-commit": f"{FORMAT}; {ending}"})

    assert machine.onward("land", "t").code == 0

    assert machine.git("show", "main:calc.py") == MENDED + "# formatted\n"
    assert logged(machine) == ["# formatted"]


def test_files_that_a_hook_breaks_after_the_checks_are_checked_again(machine):
    check = f"{QUICK_CHECK} && (test ! -e $HOME/landing || echo '# tidied' >> calc.py)"
    finished_task(machine, check=check)
    (machine.home / "landing").touch()
    install(machine, {"pre-commit": "grep -q tidied calc.py || exit 0; echo > calc.py; git add -u"})
    before = tip(machine)

    assert (machine.onward("land", "t").code, tip(machine)) == (4, before)


@pytest.mark.parametrize(
    ("script", "runs"),
    [("exit 1", 1), ("echo >> calc.py; exit 1", 2), ("echo >> calc.py", 2)],
)
def test_a_hook_that_is_never_content_stops_the_landing(machine, script, runs):
    mended_task(machine)
    install(machine, {"pre-commit": f"echo ran >> $HOME/log; {script}"})
    before = tip(machine)

    error = machine.onward("land", "t")["error"]

    assert (error["kind"], len(logged(machine)), tip(machine)) == ("commit_failed", runs, before)
    assert "TEXT" not in error["hint"]


@pytest.mark.parametrize(("flags", "source"), [(["--squash"], "message"), ([], "merge")])
def test_the_message_hooks_edit_the_commit_that_lands_once(machine, flags, source):
    mended_task(machine)
    move_main(machine, {"other.txt": ""})
    prepare = 'printf "\\nSource: $2\\n" >> "$1"'
    install(machine, {"prepare-commit-msg": prepare, "commit-msg": ADD_TRAILER})

    assert machine.onward("land", "t", *flags).code == 0

    author = machine.git("log", "-1", "--format=%an").strip()
    trailers = [line for line in message_on_main(machine).splitlines() if ": " in line]
    assert trailers == [f"Source: {source}", f"Signed-off-by: {author}"]


@pytest.mark.parametrize("flags", [["--squash"], []])
def test_a_refused_message_leaves_the_base_alone_until_another_is_given(machine, flags):
    machine.git("commit", "-qam", "The agent's", cwd=mended_task(machine))
    move_main(machine, {"other.txt": ""})
    install(machine, {"commit-msg": 'head -1 "$1" | grep -q ^fix: || ! echo Say fix:'})
    before = tip(machine)

    error = machine.onward("land", "t", *flags)["error"]

    assert (error["kind"], tip(machine)) == ("commit_failed", before)
    assert ("Say fix:" in error["message"], "TEXT" in error["hint"]) == (True, True)
    assert machine.onward("land", "t", *flags, "-m", "fix: add").code == 0
    assert message_on_main(machine).strip() == "fix: add"


def test_a_resolved_conflict_gets_the_given_message_if_git_s_own_is_refused(machine):
    mended_task(machine)
    move_main(machine, {"calc.py": "def add(a, b):\n    return int(a - b)\n"})
    install(machine, {"commit-msg": 'head -1 "$1" | grep -q ^fix:'})
    machine.model.plays(Write("calc.py", "def add(a, b):\n    return int(a + b)\n"), *report())

    assert machine.onward("land", "t", "-m", "fix: add").code == 0

    assert machine.git("log", "--merges", "--format=%s").splitlines() == ["fix: add"] * 2
