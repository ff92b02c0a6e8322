"""Editing `.onward.toml` after a task has begun, and typing a setting in the wrong place."""

import json
from pathlib import Path

import pytest

from onward.model.errors import OnwardError
from onward.settings.charter import read_charter
from onward.settings.files import read_people, read_project_settings
from tests.rig.script import Write, report
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents

MAKE_TOOL = "setup = 'cp /bin/true tool'"


def settings(machine, *lines):
    machine.write({".onward.toml": "\n".join(lines)})


def commands(result):
    return [check["command"] for check in result["checks"]]


def test_a_set_up_that_is_added_for_a_check_that_cannot_start_is_run(machine, model):
    settings(machine, "checks = './tool'")
    assert machine.run("--worktree", "--trust")["error"]["kind"] == "check_cannot_start"
    settings(machine, "checks = './tool'", MAKE_TOOL)
    model.plays(Write("a.txt", "a\n"), *report())

    assert machine.onward("continue", "t")["error"]["kind"] == "untrusted_commands"
    done = machine.onward("continue", "t", "--trust")

    assert done.outcome == (0, "done", "verified")
    assert [change["path"] for change in done["changes"]] == ["a.txt"]


def test_edited_checks_are_reported_and_taken_only_when_asked(machine, model):
    settings(machine, "checks = 'true'")
    machine.commit()
    finished_task(machine, {"a.txt": "a\n", ".onward.toml": "checks = 'echo agent'"}, check=None)
    assert "settings_differ" not in machine.onward("check", "t").findings
    settings(machine, "checks = './tool'", MAKE_TOOL)
    model.plays(*report())

    for kept in (machine.onward("check", "t"), machine.onward("continue", "t", "Go on.")):
        assert commands(kept) == ["true"]
        assert "`./tool` and the task has `true`" in kept.findings["settings_differ"]
    assert machine.onward("check", "t", "--refresh-settings").code == 3
    taken = machine.onward("check", "t", "--refresh-settings", "--trust")

    assert (taken.outcome, commands(taken)) == ((0, "done", "verified"), ["./tool"])
    assert "settings_differ" not in taken.findings
    assert {change["path"] for change in taken["changes"]} <= {"a.txt", ".onward.toml"}


def test_a_landing_takes_edited_settings_and_keeps_the_work(machine):
    settings(machine, "checks = 'false || true'")
    finished_task(machine, {"a.txt": "a\n"}, check=None)
    settings(machine, "checks = './tool && test $MODE = ci'", MAKE_TOOL, "env.MODE = 'ci'")

    landed = machine.onward("land", "t", "--refresh-settings", "--trust")

    assert (landed.code, commands(landed)) == (0, ["./tool && test $MODE = ci"])
    assert machine.git("show", "--format=", "--name-only").split() == ["a.txt"]


def test_a_landing_reports_edited_checks(machine):
    finished_task(machine, check="true")
    settings(machine, "checks = 'false'")

    assert "--refresh-settings" in machine.onward("land", "t").findings["settings_differ"]


@pytest.mark.parametrize("flags", [(), ("--worktree",)])
def test_an_agents_edit_in_the_main_checkout_is_never_taken(machine, model, flags):
    settings(machine, "checks = 'true'")
    model.plays(Write(str(machine.project / ".onward.toml"), "checks = 'echo agent'"), *report())
    machine.run("--trust", "--permissions", "full", *flags)

    refused = machine.onward("check", "t", "--refresh-settings", "--trust")
    assert "Onward never uses settings that an agent edited" in refused["error"]["message"]
    assert commands(machine.onward("check", "t")) == ["true"]

    settings(machine, "checks = 'echo mine'")
    assert commands(machine.onward("check", "t", "--refresh-settings", "--trust")) == ["echo mine"]


def test_a_setting_below_a_table_stops_a_run_and_fails_doctor(machine):
    settings(machine, "[env]", "A = '1'", "checks = 'pytest -q'")

    refused, health = machine.run("--trust", "--check", "true"), machine.onward("doctor")

    assert "move it above [env]" in refused["error"]["message"]
    [found] = [each for each in health["checks"] if each["name"] == "project"]
    assert (health["ok"], "move it above [env]" in found["message"]) == (False, True)


def saved(folder, text):
    Path(folder, "file").write_bytes(text.encode())
    return folder / "file"


@pytest.mark.parametrize(
    ("read", "text", "said"),
    [
        (read_project_settings, "\ufeff[ Env ]\r\nSetup = ['a']\r\n", r"move it above \[Env\]"),
        (read_project_settings, "[env]\ncheck = 'a'", r"above \[env\], as `checks`"),
        (read_project_settings, "[env]\npermissions = 'read'", r"`permissions` is below \[env\]"),
        (read_people, "[people]\npermissions = 'read'", r"move it above \[people\]"),
        (read_people, "[codex]\nmax-steps = 2", r"move it above \[codex\]"),
        (read_charter, json.dumps({"task_id": "t", "permissions": "read"}), "'permissions' is not"),
        (
            read_charter,
            json.dumps({"autonomy_rules": {"when": "status==DONE", "action": "RETRY", "max": 1}}),
            "'max' is not a field of a rule",
        ),
    ],
)
def test_a_key_that_would_have_no_effect_is_refused(tmp_path, read, text, said):
    with pytest.raises(OnwardError, match=said):
        read(saved(tmp_path, text))


def test_variables_and_people_may_be_named_like_settings(tmp_path):
    variables = read_project_settings(saved(tmp_path, "[env]\nTIMEOUT = 5\nhttp_proxy = ''")).env
    assert variables == {"TIMEOUT": "5", "http_proxy": ""}
    assert read_project_settings(saved(tmp_path, "env.base = 'x'")).env == {"base": "x"}
    people = read_people(saved(tmp_path, "[people]\nagent = 'ssh-ed25519 A'")).people
    assert people == {"agent": ("ssh-ed25519 A",)}
