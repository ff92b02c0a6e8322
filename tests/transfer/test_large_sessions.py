"""A session that is cut into pieces, for several cores, arrives as a small one does."""

import json
from pathlib import Path

import pytest

from onward.parcels import pieces
from tests.rig.team import kinds, to
from tests.rig.worktrees import finished_task

pytestmark = pytest.mark.stand_in_agents

SECRETS = [f"{letter}4kq9ztb2mxw7lpr" for letter in "abcd"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_its_records_keep_their_order_and_lose_the_secrets_of_every_piece(alice, bob, agent):
    folder = finished_task(alice, {}, "--agent", agent, check=None)
    transcript = Path(alice.onward("status", "t")["transcript"])
    padding, count = "word " * (pieces.PIECE_BYTES // 20), 4 * len(SECRETS)
    with transcript.open("a") as file:
        for number in range(count):
            # Only one record names each secret. All the others repeat it bare.
            named = f"DB_PASSWORD={SECRETS[number // 4]}" if number % 4 == 2 else ""
            texts = {"named": named, "bare": SECRETS, "path": f"{folder}/a", "padding": padding}
            file.write(json.dumps({"type": "note", "number": number, **texts}) + "\n")
            file.write("damaged\n" if named else "")
        file.write('{"type": "note", "half')

    sent = alice.onward("send", "t", *to(bob))
    taken = bob.onward("take", "t")

    assert "4 damaged lines" in kinds(sent, "left_behind")["session_part"]
    text = Path(taken["sessions"][0]["transcript"]).read_text()
    notes = [each for each in map(json.loads, text.splitlines()) if each["type"] == "note"]
    assert [each["number"] for each in notes] == list(range(count))
    assert {each["path"] for each in notes} == {f"{taken['folder']}/a"}
    assert [each for each in SECRETS if each in text] == []
    assert len({tuple(each["bare"]) for each in notes}) == 1


@pytest.mark.parametrize("content", [b"", b"a", b"abc\n" * 9, b"a\n" + b"b" * 30 + b"\n\nc"])
def test_pieces_have_each_line_once_and_nothing_that_is_appended(content, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4)
    (file := tmp_path / "lines").write_bytes(content)

    cut = list(pieces.cut(file))
    file.write_bytes(content + b"later\n")

    assert [line for piece in cut for line in piece.lines()] == content.splitlines(keepends=True)
