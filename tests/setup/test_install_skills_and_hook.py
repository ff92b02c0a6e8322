"""`install`, and the skills and the hook in the real agents."""

import json
import re

import pytest

from tests.rig.script import Hold, Say, Shell, Tool, report

NOTES = "## Next Steps\n1. Mend add.\n"
THEIRS = {
    "model": "opus",
    "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]},
}


def everything(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def commands_in(machine, agent, skill):
    """The shell examples of the installed skill, as an agent would copy them."""
    text = (machine.home / f".{agent}/skills/{skill}/SKILL.md").read_text()
    blocks = re.findall(r"^( *)```sh\n(.*?)\n *```", text, re.DOTALL | re.MULTILINE)
    return [re.sub(f"(?m)^{margin}", "", block) for margin, block in blocks]


def actions(result):
    return [change["action"] for change in result["changes"]]


@pytest.mark.parametrize("target", ["claude", "codex", "workbuddy"])
def test_install_can_be_tried_repeated_and_undone(bare_machine, target):
    machine = bare_machine
    before = everything(machine.home)

    planned = actions(machine.onward("install", target, "--dry-run"))
    assert planned == ["create", "create", "update" if target == "codex" else "create"]
    assert everything(machine.home) == before
    machine.onward("install", target, "--no-mcp")
    added = everything(machine.home).keys() - before.keys()
    assert added == {f".{target}/skills/{name}/SKILL.md" for name in ("handoff", "onward-delegate")}
    machine.onward("install", target)
    assert actions(machine.onward("install", target)) == ["unchanged"] * 3
    machine.onward("install", target, "--remove")
    left = everything(machine.home)
    assert {name: data for name, data in left.items() if ".onward-backup-" not in name} == before


def test_a_skill_of_the_user_s_is_kept_or_backed_up_and_comes_back(bare_machine):
    machine, skills = bare_machine, bare_machine.home / ".claude/skills"
    machine.write({"handoff/SKILL.md": "mine"}, skills)

    assert actions(machine.onward("install", "claude")) == ["keep", "create", "create"]
    assert (skills / "handoff/SKILL.md").read_text() == "mine"
    assert actions(machine.onward("install", "claude", "--force")) == [
        "replace",
        *["unchanged"] * 2,
    ]
    edited = skills / "onward-delegate/SKILL.md"
    edited.write_text(edited.read_text().replace("small", "tiny"))

    assert actions(machine.onward("install", "claude", "--remove"))[:2] == ["restore", "keep"]
    assert (skills / "handoff/SKILL.md").read_text() == "mine"
    assert "tiny" in edited.read_text()


def test_the_hook_is_added_to_existing_settings_without_disturbing_them(bare_machine):
    machine, original = bare_machine, json.dumps(THEIRS, indent=4) + "\n"
    machine.write({"dotfiles/settings.json": original, ".claude/x": ""}, machine.home)
    real, link = machine.home / "dotfiles/settings.json", machine.home / ".claude/settings.json"
    real.chmod(0o600)
    link.symlink_to(real)

    installed = machine.onward("install", "claude", "--hook")

    assert (machine.root / installed["changes"][2]["backup"]).read_text() == original
    assert (
        json.loads(real.read_text())["hooks"]["SessionStart"][:-1]
        == THEIRS["hooks"]["SessionStart"]
    )
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    assert actions(machine.onward("install", "claude", "--hook")) == ["unchanged"] * 4
    machine.onward("install", "claude", "--remove")
    assert real.read_text() == original


@pytest.mark.parametrize("broken", ['{"model": "opus",}', '{"hooks": []}', "[]"])
def test_broken_settings_stop_the_install_before_any_change(bare_machine, broken):
    bare_machine.write({".claude/settings.json": broken}, bare_machine.home)
    before = everything(bare_machine.home)

    assert bare_machine.onward("install", "claude", "--hook")["error"]["kind"] == "bad_settings"
    assert everything(bare_machine.home) == before


def test_a_new_session_hears_of_a_waiting_handoff(machine, model):
    machine.onward("install", "claude", "--hook")
    model.plays(Say("One."), Say("Two."), *report())
    machine.execute("claude", "-p", "Hello.")
    assert "A handoff is waiting" not in model.sent()
    machine.onward("handoff", "write", "--from", "-", "--yes", stdin=NOTES.encode())

    machine.execute("claude", "-p", "Hello.")

    assert f"A handoff is waiting in {machine.project}/docs/HANDOFF.md (incomplete)" in model.sent()
    machine.run()
    assert "A handoff is waiting" not in model.sent(), "a run's agent has its own briefing"


def test_the_handoff_skill_loads_and_its_commands_run(machine, model, agent):
    """With no more than the skill grants in Claude Code, and inside Codex's sandbox."""
    machine.onward("install", agent)
    machine.onward("status")  # so that there is a database, which the sandbox cannot write
    draft, check = commands_in(machine, agent, "handoff")
    write = draft.replace("--from", "--yes --from")
    model.plays(Shell(draft), hold := Hold(), Shell(write), Shell(check), Say("Done."))
    sandboxed = (
        "exec",
        "-s",
        "workspace-write",
        "-c",
        "allow_login_shell=false",
        "$handoff Please",
    )
    session = machine.spawn(
        agent, *{"claude": ("-p", "/handoff Please"), "codex": sandboxed}[agent]
    )
    hold.wait()

    assert "A handoff is a short briefing" in model.sent(0)
    assert "Nothing was written" in model.sent()
    assert not (machine.project / "docs").exists()
    hold.release()
    session.communicate()
    [own] = machine.onward("sessions").json
    assert (
        f"LAST_TRANSCRIPT: {own['transcript'].replace(str(machine.home), '~')}"
        in (machine.project / "docs/HANDOFF.md").read_text()
    )
    assert '"scenario":"incomplete","status":"in_progress","drift":[]' in model.sent()
    assert machine.onward("audit", own["session"])["skills"] == ["handoff"]


def test_the_delegation_skill_loads_and_its_commands_run(machine, model, agent):
    machine.onward("install", agent)
    filled = {"FOLDER": str(machine.project), "NAME": "t", "TEST COMMAND": "true"}
    filled |= {"OWNER": "window-1", "FILE": str(machine.home / "charter.json")}
    machine.write({"charter.json": '{"constraints": ["Be brief."]}'}, machine.home)
    status, run, resume, wait, release, audit, close = (
        re.sub("|".join(filled), lambda blank: filled[blank[0]], command)
        for command in commands_in(machine, agent, "onward-delegate")
    )
    inner = "Onward is supervising"
    loads = [Tool("Skill", {"skill": "onward-delegate"})] if agent == "claude" else []
    commands = (status, run, wait, resume, wait, release, audit, close)
    model.plays(*loads, *map(Shell, commands), Say("Done."))
    model.plays(*report("NEEDS_USER_INPUT", question="Which?", when=inner), *report(when=inner))
    flags = {
        "claude": ("-p", "Have Claude Code do it.", "--allowedTools", "Skill", "Bash(onward *)"),
        "codex": (
            "exec",
            "-s",
            "danger-full-access",
            "-c",
            "allow_login_shell=false",
            "$onward-delegate",
        ),
    }

    machine.execute(agent, *flags[agent])

    for text in (
        "Never delegate again",
        '"question":"Which?"',
        '"action":"CONSUME"',
        '"files_written"',
    ):
        assert text in model.sent()
    assert machine.onward("status", "t")["task_state"] == "closed"
