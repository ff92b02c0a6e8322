"""What was approved is what is written."""

import re

import pytest

from tests.rig.mcp_client import Client
from tests.rig.script import Say, Shell
from tests.rig.transcripts import claude, claude_call, claude_shell, save
from tests.setup.test_install_skills_and_hook import commands_in

ACME = "This is for Acme."
NOTES = f"Half way.\n{ACME}\n"
REMOVE = "No, take out the sentence about Acme, this file is public"
FAILING = "The last failing command: `pytest -q`"


def session(machine, *later):
    path = machine.home / ".claude/projects/p/0badcafe-0000-4000-8000-000000000000.jsonl"
    asked = claude("user", "Mend add.", cwd=machine.project)
    return save(path, asked, claude_shell("pytest -q", "1 failed", 1), *later)


def write(machine, *flags, notes=None):
    source = ("--from", "-") if notes else ()
    return machine.onward("handoff", "write", *source, *flags, stdin=(notes or "").encode())


def saved(machine):
    return (machine.project / "docs/HANDOFF.md").read_bytes().decode()


@pytest.mark.parametrize("by_id", [True, False])
def test_the_shown_bytes_are_written_though_the_transcript_has_grown(bare_machine, by_id):
    machine = bare_machine
    session(machine)
    shown = write(machine, notes=NOTES)
    assert machine.git("status", "--porcelain", "--ignored") == ""
    session(machine, claude("user", "Never use floats."), claude_shell("make", "boom", 2))

    if by_id:
        write(machine, "--draft", shown["draft_id"], "--yes")
    else:
        write(machine, "--yes", notes=NOTES)

    assert saved(machine) == shown["draft"]
    assert "The first request: Mend add." in saved(machine)


def test_a_changed_or_unknown_draft_is_refused(bare_machine):
    machine = bare_machine
    name = write(machine, notes=NOTES)["draft_id"]
    assert write(machine, "--draft", name, "--strike", "Acne", "--yes").code == 1
    [kept] = machine.root.rglob(f"{name}.json")
    kept.write_text(kept.read_text().replace("Half", "All the"))

    for each in (name, "0" * 12, "../x", ""):
        error = write(machine, "--draft", each, "--yes")["error"]
        assert (error["kind"], "onward handoff write" in error["hint"]) == ("bad_draft", True)
    assert not (machine.project / "docs").exists()


def test_what_nobody_saw_is_not_quoted_and_a_deleted_line_stays_out(bare_machine):
    machine = bare_machine
    session(machine, claude("user", ACME))
    text = write(machine, "--yes", notes="Half way.")["draft"]
    assert (FAILING in text, "Acme" in text, "Mend add" in text) == (True, False, False)

    edited = re.sub(r".*(Acme|last failing).*\n", "", write(machine, notes="Half way.")["draft"])
    text = write(machine, "--yes", notes=edited)["draft"]

    assert (FAILING in text, "Acme" in text, "Mend add" in text) == (False, False, True)


def test_over_mcp_a_line_is_struck_and_the_draft_is_approved(bare_machine):
    session(bare_machine, claude("user", ACME))
    client = Client(bare_machine)
    first = client("handoff_write", notes=NOTES)
    second = client("handoff_write", draft_id=first["draft_id"], strike=["acme"])

    client("handoff_write", draft_id=second["draft_id"], approved=True)

    assert saved(bare_machine) == second["draft"]
    assert ("Acme" in second["draft"], "## Learnings" in second["draft"]) == (False, False)
    assert client.refusal("handoff_write", draft_id=first["draft_id"], approved=True) == "bad_draft"


def test_onward_s_own_calls_and_talk_about_the_draft_are_no_evidence(bare_machine):
    lines = [
        f"cd . && /opt/bin/onward handoff write --from - <<'N'\n{ACME}\nN",
        f"echo '{ACME}' | uv run onward handoff write --from -",
        "bash -lc 'python -m onward status Acme'",
        "sudo -u ada onward wait Acme",
        '"$TOOL" handoff write --role Acme',
        "git diff | grep Acme",
    ]
    session(
        bare_machine,
        claude("user", "Never use floats."),
        claude("user", "Write a handoff for Acme."),
        claude_shell("./wrap-up Acme", "Nothing was written; --yes approves it.", 3),
        *(claude_shell(line, ACME, 3) for line in lines),
        claude("assistant", [{"type": "text", "text": ACME}]),
        claude("user", REMOVE),
        claude_call("mcp__onward__handoff_write", {"notes": "Half way."}),
        claude("user", "Good. Now port sub."),
        claude_call("Edit", {"file_path": str(bare_machine.project / "calc.py")}),
    )

    text = write(bare_machine)["draft"]

    assert "Acme" not in text
    for fact in (FAILING, "said: Never use floats.", "said: Good. Now port sub."):
        assert fact in text


def test_home_is_a_tilde_and_artifacts_of_every_form_are_found(bare_machine):
    machine = bare_machine
    machine.write({"Makefile": "", "LICENSE": "", "Dockerfile": ""})
    machine.commit()
    session(machine)
    env = {"HOME": str(machine.root), "CLAUDE_CONFIG_DIR": str(machine.home / ".claude")}
    notes = (
        "## Artifacts\n- Makefile - build\n- LICENSE: terms\n- Dockerfile\n- Note: prose\n"
        f"- https://example.com/a the spec\n- {machine.project}/calc.py -- sums\n"
    )
    for _ in range(2):
        machine.onward("handoff", "write", "--from", "-", "--yes", stdin=notes.encode(), env=env)
    machine.write({"calc.py": ""})
    (machine.project / "LICENSE").unlink()

    found = machine.onward("handoff", "check", env=env)["artifacts"]

    assert {each["path"]: each["state"] for each in found} == {
        "Makefile": "present",
        "LICENSE": "missing",
        "Dockerfile": "present",
        "https://example.com/a": "url",
        "~/app/calc.py": "changed",
    }
    text = saved(machine)
    assert (str(machine.root) in text, "gone" in text) == (False, False)
    assert text.count("\n- ~/home/.claude/") == 1


def test_a_missing_file_is_named_with_a_remedy(bare_machine):
    for arguments, kind in ((["check"], "no_handoff"), (["write", "--from"], "bad_handoff")):
        error = bare_machine.onward("handoff", *arguments, "gone.md")["error"]
        assert (error["kind"], bool(error["remedies"])) == (kind, True)


@pytest.mark.slow
def test_a_sentence_that_the_user_has_taken_out_stays_out(machine, model, agent):
    """With the installed skill in the real agents, and inside Codex's sandbox."""
    machine.onward("install", agent)
    machine.onward("status")
    draft = commands_in(machine, agent, "handoff")[0]
    program = draft.partition(" handoff ")[0]
    sandbox = ("exec", "-s", "workspace-write", "-c", "allow_login_shell=false")

    def say(prompt, *turns, first=False):
        model.plays(*turns)
        if agent == "claude":
            flags = ("--allowedTools", "Bash", *(() if first else ("--continue",)), "-p")
        else:
            flags = (*sandbox, *(() if first else ("resume", "--last")))
        assert machine.execute(agent, *flags, prompt).code == 0
        return re.findall(r"--draft ([0-9a-f]{12})", model.sent())

    say("Mend add.", Shell("pytest -q"), Say("It still fails."), first=True)
    with_acme = draft.replace("## Current State\n", f"## Current State\n{ACME}\n")
    say("/handoff" if agent == "claude" else "$handoff", Shell(with_acme), Say(f"{ACME} Write it?"))
    *_, name = say(REMOVE, Shell(draft), Say("Acme is out. Write it?"))
    say("Yes, without Acme.", Shell(f"{program} handoff write --draft {name} --yes"), Say("Done."))

    text = saved(machine)
    assert ("Acme" in text, str(machine.home) in text) == (False, False)
    assert all(fact in text for fact in (FAILING, "The first request: Mend add."))
    assert text.strip() in model.sent(-3), "it is the draft that was shown"
    assert machine.git("status", "--porcelain", "--", ":!*__pycache__*") == "?? docs/\n"


@pytest.mark.parametrize("line", ["pytest -x; onward handoff write", "onward status; pytest -x"])
def test_tests_that_fail_on_one_line_with_onward_are_kept(bare_machine, line):
    session(bare_machine, claude_shell(line, f"=== 1 failed in 0.01s ===\n{ACME}", 1))

    text = write(bare_machine)["draft"]

    assert ("The last failing command: `pytest -x`.\n" in text, "Acme" in text) == (True, False)


def test_the_history_keeps_its_order_and_does_not_spell_out_the_home_folder(bare_machine):
    machine = bare_machine
    dashed = re.sub(r"[^A-Za-z0-9]", "-", str(machine.home))
    folder = machine.home / f".claude/projects/{dashed}-app"
    names = [f"{digit * 8}-0000-4000-8000-000000000000.jsonl" for digit in "123"]
    for name in (*names, names[-1]):
        save(folder / name, claude("user", "Mend add.", cwd=machine.project))
        write(machine, "--session", folder / name, "--yes")

    listed = saved(machine).partition("TRANSCRIPT_HISTORY:\n")[2].splitlines()

    assert listed == [f"- ~/.claude/projects/*-app/{name}" for name in names]
    assert dashed not in saved(machine)
    assert machine.execute("bash", "-c", f"ls {listed[0][2:]}").out == f"{folder / names[0]}\n"


@pytest.mark.parametrize(
    ("line", "output", "code", "failing"),
    [
        ("make && onward handoff write", "make: *** [all] Error 1", 2, "make"),
        ("cd . && cargo build && onward status", "error: could not compile", 101, "cargo build"),
        ("ruff check && mypy && onward check t", "Found 1 error", 1, "ruff check && mypy"),
        ("onward status t && make", "t · done · claude\nmake: *** Error 1", 2, "make"),
        ("make && onward check t", "t · rejected · claude", 4, "pytest -q"),
        ("make && onward check x", "error: There is no task x.", 1, "pytest -q"),
        ("onward handoff write && pytest -x", "Nothing was written; --yes", 3, "pytest -q"),
        ("sed -i /Acme/d n.md && onward handoff write", "sed: no n.md", 2, "pytest -q"),
        ("pytest -q && onward handoff write --yes", "", 0, None),
    ],
)
def test_a_failure_beside_onward_counts_unless_it_is_onward_s(
    bare_machine, line, output, code, failing
):
    session(bare_machine, claude_shell(line, output, code))

    found = re.search(r"last failing command: `(.*?)`", write(bare_machine)["draft"])

    assert (found and found[1]) == failing
