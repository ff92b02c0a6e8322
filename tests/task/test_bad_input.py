"""Bad input gets one clear message with a hint, starts nothing and loses nothing."""

import os
import pty
import sqlite3
import sys

import pytest

from tests.conftest import need
from tests.rig import stand_in
from tests.rig.machine import VENV_BIN
from tests.rig.script import report


def refused(machine, *arguments, code=1, **options):
    """The error, once it is known to reach both people and scripts."""
    shown, result = (machine.text(*arguments, *flag, **options) for flag in ((), ("--json",)))
    error = result["error"]
    assert (shown.code, result.code, shown.out) == (code, code, "")
    hint = error["hint"].replace("\n", "\n      ")  # its later lines stand under the first
    assert shown.err == f"error: {error['message']}\nhint: {hint}\n"
    assert machine.model.requests == []
    return error


def on_a_terminal(machine, *arguments, typed):
    ours, theirs = pty.openpty()
    process = machine.spawn("onward", *arguments, stdin=theirs, stdout=theirs)
    os.write(ours, typed)
    _, err = process.communicate(timeout=60)
    os.close(ours)
    os.close(theirs)
    return process.returncode, err


@pytest.mark.parametrize(
    "command", ["status", "watch", "wait", "stop", "check", "continue", "audit"]
)
def test_an_unknown_task(bare_machine, command):
    assert "There is no task" in refused(bare_machine, command, "nope")["message"]


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        (("-C", "missing"), "folder_missing"),
        (("-C", "~no-such-user"), "folder_missing"),
        (("--charter", "~no-such-user/c.json"), "bad_charter"),
        (("-C", "calc.py"), "folder_unusable"),
        (("--handoff-dir", "calc.py/inside"), "handoff_dir"),
        (("--task", "../escape"), "bad_task_name"),
        (("--task", "x" * 65), "bad_task_name"),
        (("--charter", "missing.json"), "bad_charter"),
        (("--charter", "calc.py"), "bad_charter"),
        (("--profile", "calc.py"), "bad_profile"),
        (("--profile", "calc.py", "--agent", "codex"), "bad_profile"),
        (("--allow", "ruff check"), "bad_allow_rule"),
        (("--allow", "Bash(ruff *)", "--agent", "codex"), "bad_allow_rule"),
        (("--max-cost", "1", "--agent", "codex"), "no_cost"),
    ],
)
def test_a_run_that_cannot_start_leaves_no_task(machine, flags, kind):
    assert refused(machine, "run", "Go", *flags)["kind"] == kind
    assert machine.onward("status").json == []
    assert not (machine.project / "missing").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("two", "words"),
        ("Go", "--chekc", "true"),
        ("Go", "--check", " "),
        ("Go", "-C", ""),
        ("Go", "--timeout", "nan"),
        ("Go", "--max-steps", "0"),
        ("Go", "--agent", "gemini"),
    ],
)
def test_wrong_usage(bare_machine, arguments):
    assert refused(bare_machine, "run", *arguments, code=2)["kind"] == "usage"


@pytest.mark.parametrize(
    ("typed", "kind"),
    [(b" \n", "empty_prompt"), (b"x" * 900_001, "prompt_too_long"), (b"caf\xe9", "bad_text")],
    ids=["empty", "long", "latin-1"],
)
def test_an_unusable_prompt(bare_machine, typed, kind):
    assert refused(bare_machine, "run", "-", stdin=typed)["kind"] == kind


def test_an_agent_that_is_not_installed(bare_machine):
    bare = {"PATH": f"{bare_machine.bin}:{VENV_BIN}"}

    assert "npm install -g @anthropic" in refused(bare_machine, "run", "Go", env=bare)["hint"]
    doctor = bare_machine.onward("doctor", env=bare)
    assert (doctor.code, doctor["ok"]) == (1, False)
    assert "npm install -g @openai/codex" in doctor["checks"][-1]["hint"]


def test_a_name_that_is_another_folder_s_in_the_same_repository(machine):
    (machine.project / "sub").mkdir()
    stand_in.install(machine, "finish()")
    first = machine.run()

    error = refused(machine, "run", "Go", "--task", "T", "-C", machine.project / "sub")

    assert (error["kind"], str(machine.project) in error["message"]) == ("task_conflict", True)
    assert machine.run()["session"] == first["session"] == "s1"
    assert "Did you mean t?" in refused(machine, "status", "tt")["hint"]


def test_tasks_without_a_name_get_their_own(machine):
    stand_in.install(machine, "")

    names = [
        machine.onward("run", prompt)["task"] for prompt in ("Fix the bug!",) * 2 + ("修复 测试",)
    ]

    assert names == ["fix-bug", "fix-bug-2", "修复-测试"]


def test_a_handoff_directory_that_is_a_link_to_elsewhere(machine):
    (machine.project / ".onward").symlink_to(machine.home)

    assert refused(machine, "run", "Go", "--task", "t")["kind"] == "handoff_dir"
    assert not (machine.home / "t").exists()


@pytest.mark.parametrize(("typed", "made"), [(b"y\n", True), (b"\n", False)])
def test_a_terminal_is_offered_the_missing_folder(machine, typed, made):
    stand_in.install(machine, "finish()")

    code, err = on_a_terminal(machine, "run", "Go", "--task", "t", "-C", "../new", typed=typed)

    assert "Create it?" in err
    assert ((machine.root / "new").exists(), code) == (made, 0 if made else 1)


def test_broken_settings(bare_machine):
    bare_machine.configure("max_step = 3\n")

    error = refused(bare_machine, "run", "Go")

    assert "config.toml cannot be used: unknown setting `max_step`" in error["message"]
    assert "max_steps" in error["hint"]
    assert bare_machine.onward("doctor").code == 1


def test_a_repository_s_checks_are_accepted_once_and_again_when_they_change(machine):
    stand_in.install(machine, "finish()")
    machine.write({".onward.toml": 'checks = ["touch ../first"]'})

    assert "touch ../first" in refused(machine, "run", "Go", code=3)["message"]
    assert not (machine.root / "first").exists()
    assert machine.run("--trust")["verdict"] == "verified"
    assert machine.run("--detach", task="again").code == 0

    machine.write({".onward.toml": 'checks = ["touch ../second"]'})
    assert machine.onward("continue", "t", "More")["checks"][0]["command"] == "touch ../first"
    assert refused(machine, "run", "Go", code=3)["kind"] == "untrusted_commands"
    assert not (machine.root / "second").exists()
    on_a_terminal(machine, "run", "Go", typed=b"y\n")
    assert (machine.root / "second").exists()


def test_a_repository_cannot_choose_permissions(machine):
    machine.write({".onward.toml": 'permissions = "full"'})

    assert refused(machine, "run", "Go", "--trust")["kind"] == "bad_settings"


def test_a_damaged_database_is_left_as_it_is(machine):
    damage = b"not a database " * 500
    machine.write({"onward.db": damage}, machine.state)

    for arguments in (("status",), ("run", "Go")):
        assert refused(machine, *arguments)["kind"] == "database_damaged"
    assert machine.onward("doctor").code == 1
    assert (machine.state / "onward.db").read_bytes() == damage


def test_a_database_from_a_newer_onward(bare_machine):
    bare_machine.onward("status")
    with sqlite3.connect(bare_machine.state / "onward.db") as database:
        database.execute("PRAGMA user_version = 99")

    assert refused(bare_machine, "status")["kind"] == "database_newer"
    assert bare_machine.state.stat().st_mode & 0o777 == 0o700


def test_a_full_disk_is_named_and_the_task_goes_on_afterwards(machine, model):
    """In a mount namespace of its own, with the state on a small tmpfs."""
    unshare = ("unshare", "--map-root-user", "--mount")
    need(machine.execute(*unshare, "true").code == 0, "mount namespaces")
    model.plays(*report("NEEDS_USER_INPUT", question="Which?"), *report())
    script = """
        mkdir ../small && mount -t tmpfs -o size=2m tmpfs ../small || exit 9
        export ONWARD_HOME=$PWD/../small/state
        onward run Go --task t >/dev/null 2>&1
        cat /dev/zero > ../small/ballast 2>/dev/null
        onward continue t 'The first.'
        echo "exit $?" >&2
        rm ../small/ballast
        onward continue t 'The first.' --json 2>/dev/null
    """

    result = machine.execute(*unshare, "sh", "-c", script)

    assert "Traceback" not in result.err
    assert "disk is" in result.err
    assert result.err.endswith("exit 1\n")
    assert (result["state"], model.sent().count("The first.")) == ("done", 1)


def test_text_from_an_agent_cannot_steer_the_terminal(machine):
    stand_in.install(
        machine,
        r"""
        trick = "\x1b]0;title\x07 \x9b2J \u202e [bold]x[/bold] \ud83d"
        emit(type="assistant", message={"content": [{"type": "text", "text": trick}]})
        finish(trick)
        """,
    )

    shown = machine.text("run", "Go", "--task", "t")

    for text in (shown.out, shown.err):
        assert r"\x1b]0;title\x07 \x9b2J \u202e [bold]x[/bold] ?" in text


def test_ctrl_c_while_the_command_loads_prints_no_traceback(bare_machine):
    interrupted_at_an_import = (
        "import signal, sys;"
        "sys.addaudithook(lambda event, about: event == 'import' and about[0] == 'click'"
        " and signal.raise_signal(signal.SIGINT));"
        "from onward.cli.main import main; main()"
    )

    result = bare_machine.execute(sys.executable, "-c", interrupted_at_an_import, "status")

    assert (result.code, result.err.splitlines()[0]) == (130, "error: Interrupted.")
