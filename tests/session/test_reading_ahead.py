"""A long transcript is parsed on another core, and its audit is the same as on one."""

import os
import tempfile

import msgspec
import pytest

from onward.actions.session.audit import audit
from onward.evidence.audits import audit_session
from onward.model.options import AgentName
from onward.sessions import read_ahead
from onward.sessions.read_ahead import reading_ahead
from onward.sessions.reader import SessionReader
from onward.system import streaming
from onward.system.home import Home
from tests.rig.transcripts import claude, claude_call, claude_shell, save


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(streaming, "usable_cores", lambda: 2)


@pytest.fixture
def transcript(tmp_path):
    """It is long, and has claims, a subagent and a damaged line."""
    rounds = [
        [
            *claude_call("Edit", {"file_path": f"/app/{number}.py"}),
            *claude_shell("pytest -q", f"{'.' * 30_000}\n{number} passed in 1s", number % 2),
            claude("assistant", "All tests pass.", message={"usage": {"input_tokens": 1}}),
        ]
        for number in range(150)
    ]
    save(tmp_path / "s/subagents/agent-a.jsonl", claude_shell("ruff check", code=1))
    path = save(tmp_path / "s.jsonl", claude("user", "Mend it."), *rounds, b'{"type": "us')
    assert read_ahead.is_worth_reading_ahead(path)
    return path


def on_one_core(path):
    found = audit_session(SessionReader(AgentName.CLAUDE, path), with_timeline=True)
    assert (len(found.claims), found.damaged_lines, found.tokens.input) == (150, 1, 150)
    return msgspec.json.encode(found)


def by_the_action(path):
    home = Home.at(path.parent / "state", {})
    return msgspec.json.encode(audit(home, str(path), with_timeline=True))


def test_the_audit_is_the_same(transcript):
    with reading_ahead(AgentName.CLAUDE, transcript) as reader:
        found = audit_session(reader, with_timeline=True)

    assert msgspec.json.encode(found) == by_the_action(transcript) == on_one_core(transcript)


def test_the_audit_starts_again_if_the_other_process_dies(transcript, monkeypatch):
    parts, died = read_ahead._parts, transcript.with_name("died")

    def dying(*located):
        yield next(parts(*located))
        died.touch()
        os._exit(1)

    monkeypatch.setattr(read_ahead, "_parts", dying)

    assert by_the_action(transcript) == on_one_core(transcript)
    assert died.exists()


SCENES = ("call", "notification", "poll", "skill", "announced call", "announced and begun")


def scene_with_a_gap(name):
    """Returns records that belong together, as those before the gap and those after it."""
    start, end = claude_shell("pytest -q", "1 failed in 1s", 1)
    in_background = claude_shell("pytest -q", toolUseResult={"backgroundTaskId": "b1"})
    failed = "<task-id>b1</task-id><status>failed</status><exit_code>1</exit_code>"
    announced = {"toolUseId": "t", "name": "Bash", "input": {"command": "ls"}}
    its_own = announced | {"toolUseId": start["message"]["content"][0]["id"]}
    return {
        "call": ([start], [end]),
        "notification": (in_background, [claude("user", f"<task-notification>{failed}")]),
        "poll": (in_background, claude_call("TaskOutput", {"task_id": "b1"}, failed)),
        "skill": (
            [claude("user", "<command-name>/handoff</command-name>")],
            [claude("user", "Base directory for this skill: /skills/handoff")],
        ),
        "announced call": ([{"type": "call-started", **announced}], []),
        "announced and begun": ([{"type": "call-started", **its_own}, start], [end]),
    }[name]


def filler(megabytes):
    return [claude("assistant", "." * 50_000) for _ in range(int(megabytes * 20))]


@pytest.mark.parametrize("name", SCENES)
def test_what_begins_long_before_the_seam_and_ends_after_it_is_not_lost(tmp_path, name):
    before, after = scene_with_a_gap(name)
    path = save(tmp_path / "s.jsonl", before, filler(5), after)
    expected = audit_session(SessionReader(AgentName.CLAUDE, path), with_timeline=True)

    with (
        pytest.raises(streaming.StreamBrokenError),
        reading_ahead(AgentName.CLAUDE, path) as reader,
    ):
        audit_session(reader, with_timeline=True)
    assert by_the_action(path) == msgspec.json.encode(expected)


@pytest.mark.parametrize("name", SCENES)
def test_what_begins_just_before_the_seam_needs_no_second_reading(tmp_path, name):
    before, after = scene_with_a_gap(name)
    lead = 5 * read_ahead._OWN_SHARE - 0.1
    path = save(tmp_path / "s.jsonl", filler(lead), before, filler(5 - lead), after)
    expected = audit_session(SessionReader(AgentName.CLAUDE, path), with_timeline=True)

    with reading_ahead(AgentName.CLAUDE, path) as reader:
        assert audit_session(reader, with_timeline=True) == expected


def test_a_server_that_never_ends_needs_no_second_reading(tmp_path):
    server = claude_shell("npm run dev", toolUseResult={"backgroundTaskId": "b1"})
    path = save(tmp_path / "s.jsonl", server, filler(5))

    with reading_ahead(AgentName.CLAUDE, path) as reader:
        [command] = audit_session(reader, with_timeline=False).commands

    assert command.notes == ("background",)


def test_a_damaged_line_near_the_seam_is_counted_once(tmp_path):
    path = save(tmp_path / "s.jsonl", *([record, b'{"type": "us'] for record in filler(5)))

    with reading_ahead(AgentName.CLAUDE, path) as reader:
        assert audit_session(reader, with_timeline=False).damaged_lines == 100


def test_the_audit_needs_no_temporary_folder(transcript, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(transcript.with_name("missing")))

    assert by_the_action(transcript) == on_one_core(transcript)


def test_the_other_process_ends_when_nobody_reads_on():
    with streaming.streamed(iter(os.getpid, None), int) as endless:
        pid = next(endless)

    assert pid != os.getpid()
    with pytest.raises(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)
