"""A long transcript is read once, and after that only where it has grown."""

import pytest

from onward.evidence import kept_calls
from onward.model.options import AgentName
from tests.rig.guard import Session

pytestmark = pytest.mark.stand_in_agents


@pytest.fixture
def read(machine, monkeypatch):
    monkeypatch.setattr(kept_calls, "WORTH_KEEPING_BYTES", 1)
    monkeypatch.setenv("ONWARD_HOME", str(machine.state))

    def read(agent, transcript, kept="kept"):
        return kept_calls.read_calls(AgentName(agent), transcript, machine.root / kept).log.calls

    return read


def test_only_the_added_part_is_read_unless_the_transcript_was_rewritten(machine, agent, read):
    session = Session(machine, agent).shell("echo first").shell("seq 2000")
    file = session.transcript

    def commands():
        return [call.start.command for call in read(agent, file)]

    assert commands() == ["echo first", "seq 2000"]
    file.write_text(file.read_text().replace("first", "other"))  # seen only if it is read again
    session.shell("true")
    assert commands() == ["echo first", "seq 2000", "true"]
    file.write_text(file.read_text().replace("true", "pwd"))
    assert commands() == ["echo other", "seq 2000", "pwd"]
    (machine.root / "kept").write_bytes((machine.root / "kept").read_bytes()[:200])
    assert commands() == ["echo other", "seq 2000", "pwd"]


def test_a_transcript_that_is_read_as_it_grows_gives_the_same_calls(machine, agent, read):
    file = (
        Session(machine, agent).prompt().shell("false").write({"a": "b"}).shell("true").transcript
    )
    text = file.read_bytes()
    for part in range(1, 13):  # cut within lines, and between calls and their results
        file.write_bytes(text[: len(text) * part // 12])
        calls = read(agent, file)

    assert len(calls) == 3
    assert calls == read(agent, file, "afresh")
