"""The session index, the copies, and the wait for a limit."""

import json
import time
from types import SimpleNamespace

import msgspec
import pytest

from benchmarks.corpus import generate
from onward.actions.session.list import list_sessions
from onward.model.listed import Listed
from onward.model.options import AgentName, OnLimit, Options
from onward.model.task import Session
from onward.runs import usage_limits
from onward.runs.usage_limits import UsageLimits
from onward.sessions.copies import Copy
from onward.system.home import Home
from onward.system.json_lines import Tail
from tests.rig.transcripts import claude, claude_shell, codex, save


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path / "state", {"HOME": str(tmp_path)})


@pytest.fixture
def transcript(tmp_path):
    return tmp_path / ".claude/projects/p/s.jsonl"


def answer(text, name):
    return claude("assistant", text, message={"id": name, "usage": {"output_tokens": 10}})


def append(path, *records):
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def search(home, text):
    return [each.snippet for each in list_sessions(home, text, None)]


def test_the_listing_matches_the_truth_about_a_corpus(bare_machine):
    """It is large enough to be read on several cores."""
    truth = generate(bare_machine.home / ".claude", sessions=30, total_mb=35)

    listed = msgspec.json.decode(bare_machine.onward("sessions").out, type=list[Listed])

    assert len(listed) == 30
    assert sum(each.tokens.total for each in listed) == truth.tokens.total()
    assert sum(each.tools.get("Bash", 0) for each in listed) == truth.tool_calls["Bash"]
    assert [each.updated for each in listed] == sorted(
        (each.updated for each in listed), reverse=True
    )


def test_only_the_last_turn_of_a_grown_session_is_read_again(home, transcript, monkeypatch):
    save(transcript, claude("user", "One"), claude_shell("ls"), answer("x" * 50_000, "a"))
    append(transcript, claude("user", "Two"), answer("halfway", "b"))
    list_sessions(home, None, None)
    starts, lines = [], Tail.lines
    monkeypatch.setattr(
        Tail, "lines", lambda tail, **k: starts.append(tail.offset) or lines(tail, **k)
    )

    list_sessions(home, None, None)
    assert starts == []
    append(transcript, answer("finished", "b"), claude("user", "Three"), *claude_shell("ls"))
    [grown] = list_sessions(home, None, None)

    assert [start > 50_000 for start in starts] == [True]
    assert (grown.title, grown.tools, grown.tokens.output) == ("One", {"Bash": 2}, 20)
    assert [search(home, word) for word in ("one", "halfway", "three")] == [
        ["One"],
        ["halfway"],
        ["Three"],
    ]


def test_a_rewritten_or_deleted_session_leaves_nothing_behind(home, transcript):
    save(transcript, claude("user", "Old"), answer("old", "a"), claude("user", "Older"))
    assert search(home, "old")

    save(transcript, claude("user", "New"), answer("new " * 500, "b"))
    assert (search(home, "old"), list_sessions(home, None, None)[0].title) == ([], "New")
    transcript.unlink()
    assert list_sessions(home, None, None) == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("限流", True),
        ("流", True),
        ("ÉCOLE rate", True),
        ("100%", True),
        ('"quoted" OR', False),
        ("r_te", False),
        ("rate missing", False),
        ("tool-output", False),
    ],
)
def test_search_takes_words_as_they_are(home, transcript, text, found):
    said = answer("给接口加限流, the école Rate is 100%", "a")
    save(transcript, claude("user", "Hi"), claude_shell("ls", "tool-output"), said)

    assert bool(search(home, text)) == found


def test_subagents_count_with_their_session_and_are_not_listed(home, tmp_path, transcript):
    save(transcript, claude("user", "Hi"), {"type": "custom-title", "customTitle": "Named"})
    save(
        transcript.with_suffix("") / "subagents/agent-1.jsonl",
        claude_shell("ls"),
        answer("sub", "a"),
    )
    said = codex("response_item", type="message", role="assistant", content=[{"text": "child"}])
    for name, parent in (("a", None), ("b", "a"), ("c", "b")):
        meta = codex("session_meta", id=name, cwd="/elsewhere", parent_thread_id=parent)
        save(tmp_path / f".codex/sessions/rollout-{name}.jsonl", meta, said)
    save(transcript.with_name("empty.jsonl"))

    listed = {each.session: each for each in list_sessions(home, None, None)}

    assert listed.keys() == {"s", "a"}
    assert (listed["s"].title, listed["s"].tools, listed["s"].tokens.output) == (
        "Named",
        {"Bash": 1},
        10,
    )
    assert [each.session for each in list_sessions(home, None, "/elsewhere")] == ["a"]


def test_a_damaged_or_unwritable_index_does_not_matter(home, transcript, tmp_path):
    save(transcript, claude("user", "Hi"))
    list_sessions(home, None, None)
    next(home.state.glob("sessions-*.db")).write_bytes(b"damage" * 1000)

    assert search(home, "hi") == search(home, "hi") == ["Hi"]
    assert search(Home.at(transcript / "no-folder", home.env), "hi") == ["Hi"]


def test_a_copy_is_never_replaced_by_less_and_never_overwrites(home, transcript):
    whole = save(transcript, claude("user", "One"), claude("user", "Two")).read_bytes()
    copy = Copy(home, SimpleNamespace(id="t"), Session(AgentName.CLAUDE, "s"))
    copy.update()
    save(transcript, claude("user", "Less"))
    copy.update()

    assert (copy.restore(), b"Less" in transcript.read_bytes()) == (False, True)
    transcript.write_bytes(whole[:100])
    assert (copy.restore(), transcript.read_bytes()) == (True, whole)
    assert time.time() - transcript.stat().st_mtime < 3600


def test_a_wait_for_a_limit_follows_the_wall_clock_through_a_suspend(monkeypatch):
    clock = SimpleNamespace(now=1000.0, slept=[])

    def sleep(seconds):
        clock.slept.append(seconds)
        clock.now += seconds + 4 * 3600  # the lid was shut

    monkeypatch.setattr(usage_limits, "time", SimpleNamespace(time=lambda: clock.now, sleep=sleep))
    recorder = SimpleNamespace(
        task=SimpleNamespace(options=Options(on_limit=OnLimit.WAIT), plan=None),
        run=SimpleNamespace(spec=SimpleNamespace(agent="claude")),
        add_facts=lambda **_: None,
        add_progress=lambda **_: None,
        log=lambda *_: None,
        enter=lambda *_: None,
    )

    assert UsageLimits(recorder).met("limit", resets_at=clock.now + 3 * 3600) is None
    assert sum(clock.slept) <= 5
