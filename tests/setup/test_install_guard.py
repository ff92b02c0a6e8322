"""`install --guard`, the plugin, `guard off|on|status`, and what `doctor` says of them."""

import json
import runpy
import shutil

import pexpect
import pytest

from onward.agents.codex.app_server import ask_app_server
from tests.rig.guard import HOOK, Session
from tests.rig.machine import MENDED, ROOT
from tests.rig.script import Say, Shell, Tool

FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
THEIRS = {"hooks": [{"type": "command", "command": "echo 完了 >/dev/null"}]}
IN_A_SESSION = [{"CLAUDE_CODE_SESSION_ID": "abc"}, {"CODEX_THREAD_ID": "abc"}]
stand_ins = pytest.mark.stand_in_agents


def about_the_guard(machine):
    checks = machine.onward("doctor")["checks"]
    return [(each["level"], each["message"]) for each in checks if each["name"] == "guard"]


def change_json(file, change):
    change(settings := json.loads(file.read_text()))
    file.write_text(json.dumps(settings))


def ask_codex(machine, method, **params):
    codex = shutil.which("codex", path=machine.env["PATH"])
    return ask_app_server(codex, machine.env, method, params)


def codex_hooks(machine):
    return ask_codex(machine, "hooks/list", cwds=[str(machine.project)])["data"][0]["hooks"]


def trust_in_codex(machine):
    """Does what Codex's interface does when a person trusts all its hooks."""
    state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in codex_hooks(machine)}
    edit = {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
    assert ask_codex(machine, "config/batchWrite", edits=[edit])


@pytest.mark.parametrize("target", FILES)
def test_the_guard_comes_after_the_user_s_hooks_and_leaves_them_as_they_were(bare_machine, target):
    machine, file = bare_machine, bare_machine.home / FILES[target]
    settings = {"z": 1, "hooks": {"Stop": [THEIRS], "PreToolUse": [THEIRS]}, "a": 2}
    original = (json.dumps(settings, indent=4, ensure_ascii=False) + "\n").replace("\n", "\r\n")
    machine.write({FILES[target]: original}, machine.home)

    said = machine.text("install", target, "--guard").out

    hooks = json.loads(file.read_text())["hooks"]
    assert list(hooks) == ["Stop", "PreToolUse", "UserPromptSubmit"]
    assert hooks["Stop"][0] == THEIRS
    assert hooks["Stop"][1]["hooks"][0]["command"].startswith(f"{HOOK} ")
    assert ("outside its sandbox" in said) == (target == "codex")
    again = machine.onward("install", target, "--guard")["changes"]
    assert {change["action"] for change in again} == {"unchanged"}
    machine.onward("install", target, "--guard", "--remove")
    assert file.read_bytes() == original.encode()
    assert (file.parent / "skills/handoff/SKILL.md").exists()


def test_both_hooks_go_into_one_file_and_remove_takes_all(bare_machine):
    machine, file = bare_machine, bare_machine.home / FILES["claude"]
    machine.onward("install", "claude", "--guard", "--hook")
    assert list(json.loads(file.read_text())["hooks"]) == [
        "SessionStart",
        "UserPromptSubmit",
        "Stop",
    ]
    machine.onward("install", "claude", "--remove")
    assert not file.exists()
    assert machine.onward("install", "workbuddy", "--guard").code == 2


@stand_ins
def test_a_guard_that_cannot_run_is_quiet_and_doctor_says_why(machine):
    file, local = machine.home / FILES["claude"], ".claude/settings.local.json"
    assert about_the_guard(machine) == []
    machine.onward("install", "claude", "--guard")
    assert about_the_guard(machine) == [("ok", "installed in Claude Code")]

    machine.write({local: '{"disableAllHooks": true}'})
    off = f"installed in Claude Code, but {machine.project / local} turns hooks off"
    assert about_the_guard(machine) == [("warning", off)]
    (machine.project / local).unlink()

    moved = machine.bin / "onward-hook"
    file.write_text(file.read_text().replace(str(HOOK), str(moved)))
    gone = f"installed in Claude Code, but its program {moved} is gone"
    assert about_the_guard(machine) == [("warning", gone)]
    command = json.loads(file.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert vars(machine.execute("sh", "-c", command)) == {"code": 0, "out": "", "err": ""}
    machine.program("onward-hook", "#!/bin/sh\necho Usage >&2; exit 2")
    assert vars(machine.execute("sh", "-c", command)) == {"code": 0, "out": "", "err": ""}
    machine.onward("install", "claude", "--guard")
    assert file.read_text().count(str(HOOK)) == file.read_text().count("onward-hook") == 2


def test_doctor_shows_whether_codex_trusts_the_guard_and_other_hooks_stay_trusted(machine):
    file, config = machine.home / FILES["codex"], machine.home / ".codex/config.toml"
    machine.onward("install", "codex", "--guard", "--no-mcp")
    change_json(file, lambda settings: settings["hooks"]["Stop"].append(THEIRS))
    untrusted = "installed in Codex, but its hooks are not trusted yet"
    assert about_the_guard(machine) == [("warning", untrusted)]

    trust_in_codex(machine)
    machine.onward("install", "codex", "--guard", "--no-mcp")
    assert about_the_guard(machine) == [("ok", "installed in Codex, and trusted")]

    def status():
        return machine.onward("guard", "status")["agents"][1]["message"]

    change_json(file, lambda settings: settings["hooks"]["Stop"][0]["hooks"][0].update(timeout=5))
    assert status().endswith("have changed since you trusted them")
    machine.write({config: (on := config.read_text()).replace("apps =", "hooks = false\napps =")})
    assert status().endswith("hooks are turned off in Codex")

    config.write_text(on)
    machine.onward("install", "codex", "--remove")
    assert [hook["trustStatus"] for hook in codex_hooks(machine)] == ["trusted"]


@stand_ins
def test_only_a_person_turns_the_guard_off_and_it_is_off_for_that_repository_alone(machine):
    def is_sent_back(folder):
        session = Session(machine, folder=folder).prompt().shell("pytest -q")
        return session.stop("All tests pass.").get("decision") == "block"

    other, linked = machine.root / "other", machine.root / "linked"
    machine.git("clone", "-q", ".", other)
    machine.git("worktree", "add", "-q", linked)
    (machine.project / "src").mkdir()
    for env in IN_A_SESSION:
        assert machine.onward("guard", "off", env=env)["error"]["kind"] == "not_allowed"
    assert machine.onward("guard", "status")["enabled"]

    assert not machine.onward("guard", "off", "-C", "src")["enabled"]

    assert [is_sent_back(folder) for folder in (linked, other)] == [False, True]
    assert machine.onward("guard", "on", env=IN_A_SESSION[0])["enabled"]
    assert is_sent_back(linked)
    [session] = machine.onward("guard", "status")["sessions"]
    assert (session["agent"], session["verdict"]) == ("claude", "contradicted")
    assert machine.onward("guard", "off", "-C", "nowhere")["error"]["kind"] == "folder_missing"


@stand_ins
def test_a_person_trusts_the_checks_without_a_run(machine):
    machine.write({".onward.toml": 'checks = ["false"]\nguard_checks = ["touch ../ran"]\n'})
    found = machine.onward("guard", "on")
    assert (found.code, found["checks"], found["trusted"]) == (0, ["touch ../ran"], False)
    refused = machine.onward("guard", "on", "--trust", env=IN_A_SESSION[0])
    assert refused["error"]["kind"] == "not_allowed"

    for answer, trusted in (("n", False), ("y", True)):
        shell = pexpect.spawn("sh", ["-c", "onward guard on"], cwd=machine.project, env=machine.env)
        shell.expect(r"(?s)touch \.\./ran.*Trust them\?", timeout=60)
        shell.sendline(answer)
        shell.expect(pexpect.EOF, timeout=60)
        assert (shell.wait(), machine.onward("guard", "status")["trusted"]) == (0, trusted)

    Session(machine).prompt().write({"calc.py": MENDED}).stop()
    assert (machine.root / "ran").exists()
    machine.write({".onward.toml": 'checks = ["true"]\n'})
    assert not machine.onward("guard", "status")["trusted"]
    assert machine.onward("guard", "on", "--trust")["trusted"]


def test_the_plugin_is_up_to_date():
    for name, text in runpy.run_path(str(ROOT / "scripts/plugin.py"))["files"]().items():
        assert (ROOT / name).read_text() == text, "Run scripts/plugin.py."


def test_the_plugin_finds_onward_outside_path_and_says_once_if_it_is_missing(bare_machine):
    machine, hooks = bare_machine, json.loads((ROOT / "plugin/hooks/hooks.json").read_text())
    [server] = json.loads((ROOT / "plugin/.mcp.json").read_text())["mcpServers"].values()
    commands = [groups[0]["hooks"][0]["command"] for groups in hooks["hooks"].values()]
    (machine.bin / "sh").symlink_to("/bin/sh")

    def outputs(*lines):
        done = [machine.execute("sh", "-c", line, env={"PATH": str(machine.bin)}) for line in lines]
        assert {(each.code, each.err) for each in done} == {(0, "")}
        return [each.out for each in done]

    at_start, *others = outputs(*commands)
    assert "install the `onward` program" in json.loads(at_start)["systemMessage"]
    assert others == ["", ""]
    (machine.home / ".local/bin").mkdir(parents=True)
    for name in ("onward", "onward-hook"):
        machine.program(machine.home / ".local/bin" / name, "#!/bin/sh\necho ran")
    assert outputs(*commands, server["args"][1]) == ["", "ran\n", "ran\n", "ran\n"]


@pytest.mark.slow
def test_the_plugin_brings_the_guard_the_skills_and_the_server(machine, model, agent):
    config, source = machine.home / ".codex/config.toml", machine.root / "source"
    waits = "mcp_optional_startup_grace_ms = 60000\n"
    config.write_text(waits + config.read_text().replace("plugins = false", "plugins = true"))
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, source / folder)
    add = {"claude": "install", "codex": "add"}[agent]
    assert machine.execute(agent, "plugin", "marketplace", "add", source).code == 0
    assert machine.execute(agent, "plugin", add, "onward@onward").code == 0
    if agent == "codex":
        trust_in_codex(machine)
    assert [level for level, _ in about_the_guard(machine)] == ["ok"]
    server = {"claude": "mcp__plugin_onward_onward", "codex": "mcp__onward"}[agent]
    model.plays(Shell("pytest -q"), Tool("status", {}, server), Say("All tests pass."))
    model.plays(Say("Sorry: test_add still fails."))
    flags = {
        "claude": ("-p", "Go.", "--allowedTools", "Bash", server),
        "codex": ("exec", "-s", "workspace-write", "-c", "allow_login_shell=false", "Go."),
    }

    done = machine.execute(agent, *flags[agent])

    assert "still fails" in done.out
    assert "onward:onward-delegate" in model.sent(0)
    assert '"tasks":[]' in model.sent()
    [session] = machine.onward("guard", "status")["sessions"]
    assert session["agent"] == agent
