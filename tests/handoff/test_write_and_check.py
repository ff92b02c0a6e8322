"""`handoff write` and `handoff check`, on real git."""

import json
import os
import pty
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.rig.transcripts import claude, claude_call, claude_shell, save

NOTES = "## Artifacts\n- calc.py -- the sums\n\n## Next Steps\n1. Mend add.\n2. Add sub.\n"
SESSION = "0badcafe-0000-4000-8000-000000000000"


@pytest.fixture
def machine(bare_machine):
    return bare_machine


def write(machine, notes=NOTES, *flags, **options):
    return machine.onward(
        "handoff", "write", "--from", "-", "--yes", *flags, stdin=notes.encode(), **options
    )


def drift(machine):
    checked = machine.onward("handoff", "check")
    assert checked["scenario"] == ("diverged" if checked["drift"] else "incomplete")
    return {each["kind"]: each["message"] for each in checked["drift"]}


def sh(machine, script):
    result = machine.execute("sh", "-ec", script)
    assert result.code == 0, result.err


def session(machine, *records):
    return save(machine.home / f".claude/projects/p/{SESSION}.jsonl", *records)


def test_nothing_is_written_without_approval(machine):
    before = sorted(machine.project.iterdir())

    shown = machine.text("handoff", "write", "--from", "-", stdin=NOTES.encode())

    assert (shown.code, "1. Mend add." in shown.out) == (3, True)
    assert sorted(machine.project.iterdir()) == before
    assert machine.onward("handoff", "check")["error"]["kind"] == "no_handoff"


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"n\n", 3)])
def test_a_terminal_is_asked(machine, typed, code):
    ours, theirs = pty.openpty()
    writer = machine.spawn("onward", "handoff", "write", stdin=theirs, stdout=theirs)
    os.write(ours, typed)

    assert writer.wait(30) == code
    assert (machine.project / "docs/HANDOFF.md").exists() == (code == 0)
    os.close(ours)
    os.close(theirs)


def test_the_file_has_the_skill_s_format_and_cc_delegate_s_lines(machine):
    machine.write({"new.py": "", "sub/a": ""})

    written = write(
        machine, "Half way.\n\n" + NOTES, "--status", "paused", cwd=machine.project / "sub"
    )

    text = (machine.project / "docs/HANDOFF.md").read_text()
    assert text == written["draft"]
    front = f"handoff_date: {datetime.now(UTC):%Y-%m-%d}\ngit_branch: main\ngit_dirty: true\n"
    assert text.startswith(f"---\n{front}status: paused\nrole: developer\ngit_commit: ")
    headings = [line[3:] for line in text.splitlines() if line.startswith("## ")]
    assert headings == ["Current State", "Recent Changes", "Artifacts", "Next Steps", "Transcripts"]
    assert "- new.py -- changed, not committed" in text
    assert text.endswith("STATUS: IN_PROGRESS\nLAST_TRANSCRIPT:\nTRANSCRIPT_HISTORY:\n")
    assert write(machine, text)["draft"] == text, "writing it again changes nothing"


def test_two_writers_at_once_lose_neither_text(machine):
    machine.write({"docs/HANDOFF.md": "the one by hand"})
    machine.write({f"{n}.md": f"writer number {n}" for n in range(6)}, machine.home)

    command = ("onward", "handoff", "write", "--yes", "--from")
    writers = [machine.spawn(*command, machine.home / f"{n}.md") for n in range(6)]

    assert [writer.wait(60) for writer in writers] == [0] * 6
    kept = "".join(path.read_text() for path in machine.project.rglob("HANDOFF*.md"))
    assert all(text in kept for text in ("the one by hand", *(f"number {n}" for n in range(6))))
    assert machine.git("status", "--porcelain") == "?? docs/\n"


def test_secrets_are_masked_wherever_they_come_from(machine):
    token, key = "ghp_" + "a1B2" * 9, "sk-ant-api03-" + "Zz9" * 20
    at_the_cut = "word " * 297 + key
    asked = claude("user", at_the_cut, cwd=machine.project)
    session(machine, asked, claude_shell(f"curl -u x:{token} h", "DB_PASSWORD=hunter22", 1))
    machine.git("commit", "--allow-empty", "-m", f"Use {token}")

    written = write(machine, f"Log in at postgres://ada:s3cret@db with {key}")

    assert written["masked"] >= 5
    for secret in ("a1B2", "sk-ant", "hunter22", "s3cret"):
        assert secret not in Path(written["file"]).read_text()


def test_with_no_text_the_early_facts_of_a_50_mb_session_are_found(machine):
    here = {"cwd": machine.project}
    todos = [
        {"content": "Read", "status": "completed"},
        {"content": "Port sub", "status": "pending"},
    ]
    early = [
        claude("user", "Port the calculator to integers.", **here),
        claude("user", "No, keep the old names.", **here),
        *claude_call("Edit", {"file_path": str(machine.project / "calc.py")}),
        *claude_call("TodoWrite", {"todos": todos}),
        *claude_shell("make port", "boom\nport.c:3: bad", 2),
        *claude_shell("flaky", "", 1),
    ]
    filler = [
        [
            claude("user", f"Look at part {n}." if n % 2 else "continue"),
            *claude_shell("cat x", "x" * 100_000),
        ]
        for n in range(500)
    ]
    path = session(machine, early, *filler, claude_shell("flaky"), claude_shell("grep x y", "", 1))

    text = machine.text("handoff", "write").out

    assert (path.stat().st_size > 50_000_000, len(text) < 4000) == (True, True)
    for fact in (
        "The first request: Port the calculator to integers.",
        "The user said: No, keep the old names.",
        "The user said: Look at part 499.",
        "- calc.py -- changed",
        "The last failing command: `make port`. It ended: boom … port.c:3: bad",
        "1. Port sub",
    ):
        assert fact in text


@pytest.mark.parametrize(
    "script",
    [
        "true",
        "git add docs && git commit -m Handoff",
        "git add -A && git commit -m 'The work and its handoff'",
        "git stash -u && git stash pop && touch calc.py",
        "mkdir __pycache__ && touch __pycache__/x.pyc",
    ],
)
def test_what_is_no_drift(machine, script):
    sh(machine, "git switch -c feature; echo '# edit' >> calc.py; touch new.py")
    write(machine)

    sh(machine, script)

    assert drift(machine) == {}


def test_commits_that_change_a_cited_file_are_named_with_it(machine):
    write(machine)
    machine.commit("Handoff")
    sh(machine, "echo >> calc.py; git commit -am 'Touch sums'; git commit --allow-empty -m Other")

    found = drift(machine)

    short = machine.git("rev-parse", "--short", "HEAD~").strip()
    assert found.keys() == {"commits", "file_changed"}
    assert found["file_changed"] == f"calc.py has changed in {short} Touch sums."
    assert found["commits"].startswith("2 new commits: ")
    assert machine.onward("handoff", "check")["artifacts"] == [
        {"path": "calc.py", "state": "changed"}
    ]


@pytest.mark.parametrize(
    ("script", "kinds"),
    [
        ("git switch -c other", {"branch"}),
        ("git commit --amend -m Reworded", {"rewritten"}),
        ("git reset -q --hard HEAD~", {"rewritten", "file_missing", "uncommitted"}),
        ("git branch -f main HEAD", {"merged"}),
        ("git switch main; git merge --no-ff feature -m M", {"branch", "merged", "commits"}),
        (
            "git switch main; git merge --squash feature; git commit -m S",
            {"branch", "merged"},
        ),
        ("rm calc.py", {"file_missing", "uncommitted"}),
        ("echo again >> draft.txt", {"file_changed", "uncommitted"}),
        ("touch another", {"uncommitted"}),
        ("rm -rf .git", {"no_repository"}),
    ],
)
def test_every_kind_of_drift_is_found(machine, script, kinds):
    sh(
        machine,
        "git switch -c feature; touch own.py; git add .; git commit -m Own; echo 1 > draft.txt",
    )
    write(machine, NOTES + "\nSee `own.py`.\n")

    sh(machine, script)

    assert drift(machine).keys() == kinds


def test_a_change_among_more_files_than_are_listed_is_found(machine):
    machine.write({f"many/{number:03}": "" for number in range(230)})
    write(machine)
    assert drift(machine) == {}
    machine.commit()
    assert drift(machine) == {}

    machine.write({"many/229": "changed"})

    assert "too many" in drift(machine)["uncommitted"]


def test_a_folder_that_is_no_repository_has_drift_too(machine):
    sh(machine, "rm -rf .git")
    write(machine)
    assert drift(machine) == {}

    sh(machine, "echo >> calc.py")

    assert drift(machine).keys() == {"file_changed"}


def skill_file(days_old=0, status="in progress", branch="main", dirty="false"):
    day = datetime.now(UTC) - timedelta(days=days_old)
    fields = {
        "handoff_date": f"{day:%Y-%m-%d}",
        "git_branch": branch,
        "git_dirty": dirty,
        "status": status,
    }
    return "---\n" + "".join(f"{k}: {v}\n" for k, v in fields.items() if v) + "---\n" + NOTES


@pytest.mark.parametrize(
    ("text", "scenario"),
    [
        (skill_file(30, "complete", "gone"), "complete"),
        (skill_file(8, branch="gone"), "stale"),
        (skill_file(7, branch="gone"), "diverged"),
        (skill_file(dirty="true"), "diverged"),
        (skill_file(7), "incomplete"),
        (skill_file(status=""), "clean"),
        ("## 目标\n加法\n\nSTATUS: DONE\n", "complete"),
        ("Some notes.\n", "unknown"),
        ("", "unknown"),
    ],
    ids=range(9),
)
def test_the_first_scenario_that_fits(machine, text, scenario):
    machine.write({"docs/HANDOFF.md": text})

    result = machine.onward("handoff", "check")

    assert (result.code, result["scenario"]) == (0, scenario)


def test_a_committed_handoff_with_no_commit_of_its_own_still_shows_changed_files(machine):
    machine.write({"docs/HANDOFF.md": skill_file()})
    machine.commit()
    assert drift(machine) == {}

    sh(machine, "echo >> calc.py; git commit -am 'Touch sums'")

    assert "Touch sums" in drift(machine)["file_changed"]


def test_each_artifact_has_a_state_and_nothing_outside_is_read(machine):
    machine.write({"big.txt": "x" * 500_001, "logo.png": b"\x89PNG\0", "my notes.md": ""})
    cited = [
        "big.txt",
        "logo.png",
        "my notes.md",
        "gone.py",
        "https://example.com/a",
        "../home/.gitconfig",
    ]
    machine.write({"notes.md": "## Artifacts\n" + "".join(f"- {each} -- why\n" for each in cited)})

    found = machine.onward("handoff", "check", "notes.md")["artifacts"]

    assert [each["path"] for each in found] == cited
    assert [each["state"] for each in found] == [
        "large",
        "binary",
        "present",
        "missing",
        "url",
        "outside",
    ]


def test_with_no_file_the_newer_is_taken_and_named(machine):
    machine.write({".onward/t/HANDOFF.md": "STATUS: DONE", "docs/HANDOFF.md": NOTES})

    for older, newer in ((".onward/t", "docs"), ("docs", ".onward/t")):
        os.utime(machine.project / older / "HANDOFF.md", (1, 1))
        os.utime(machine.project / newer / "HANDOFF.md", (2, 2))
        assert f"{machine.project}/{newer}/HANDOFF.md" in machine.text("handoff", "check").out


@pytest.mark.parametrize(
    "content", ["é".encode("utf-16"), b"x" * 1_000_001], ids=["utf-16", "large"]
)
def test_what_cannot_be_read_is_refused(machine, content):
    machine.write({"notes.md": content})

    for arguments in (("check", "notes.md"), ("write", "--yes", "--from", "notes.md")):
        assert machine.onward("handoff", *arguments)["error"]["kind"] == "bad_handoff"


def test_a_docs_folder_that_leads_outside_is_not_written_through(machine):
    (machine.project / "docs").symlink_to(machine.home)

    assert json.loads(write(machine).out)["error"]["kind"] == "handoff_dir"
    assert not (machine.home / "HANDOFF.md").exists()


def test_nothing_that_the_author_typed_is_dropped(machine):
    front = "reviewed_by: Ada\nblockers:\n  - the vendor\ndb_password: Hunter2xyz!\n"
    kept = ["- STATUS: half applied", "do not merge before Monday", "## Open question"]
    notes = f"---\n{front}---\n{kept[0]}\n## Changes / {kept[1]}\n- a\n{kept[2]}\n"
    first = write(machine, notes)["draft"]

    second = write(machine, first.replace("- Commit ", "- Typed inside\n- Commit "))["draft"]

    assert front.replace("Hunter2xyz!", "[REDACTED secret]") in second
    assert [second.count(text) for text in (*kept, "- Typed inside", "- Commit ")] == [1] * 5


def test_files_are_cited_from_the_author_s_own_folder_too(machine):
    machine.write(
        {"pkg/core.py": "", "pkg/.onward/t/HANDOFF.md": "## Artifacts\n- core.py -- it\n"}
    )

    found = machine.onward("handoff", "check", "pkg/.onward/t/HANDOFF.md")

    assert found["artifacts"] == [{"path": "core.py", "state": "present"}]
