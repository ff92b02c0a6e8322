"""The receipt, as a model may write it."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.evidence.receipts import parse_receipt, read_receipt, receipt_in_message
from onward.model.receipt import Receipt, Status
from tests.properties.damage import ANY_TEXT, dumps, mutations, seeded, splices, torn

WORDS = st.text(min_size=1, max_size=20).map(str.strip).filter(bool)
LISTS = st.lists(WORDS, max_size=2).map(tuple)
RECEIPTS = st.builds(
    Receipt,
    status=st.sampled_from(Status),
    summary=WORDS,
    question=st.none() | WORDS,
    artifacts=LISTS,
    issues=LISTS,
    next_suggestions=LISTS,
    command=st.sampled_from([None, "pytest -q", "cd a && (make test)", "echo `date`"]),
)
UNFINISHED = {
    "status": "NOT_DONE",
    "summary": ["Half."],
    "question": "Why?",
    "artifacts": [{"path": "a.py"}, "b.py"],
    "issues": [{"what": "c"}],
    "next_suggestions": "More.",
    "verification": [{"command": "pytest"}, "ruff check"],
}
PIECES = ('{"status":', '"DONE"', '"summary":', "{", "}", "[", '"', ",", "\\ud83d", "```json\n")


def fields_of(receipt):
    fields = msgspec.to_builtins(receipt)
    return fields | {"verification": {"command": fields.pop("command")}}


def read_or_refused(folder, data):
    """None if it is refused, which must be for a cause that a person can be told."""
    (path := folder / "result.json").write_bytes(data)
    try:
        receipt = read_receipt(path)
    except ValueError as error:
        cause = str(error)
    else:
        assert msgspec.json.decode(msgspec.json.encode(receipt), type=Receipt) == receipt
        return receipt
    assert 0 < len(cause.encode()) < 500
    return None


@seeded(60)
@given(
    receipt=RECEIPTS,
    key=st.sampled_from([str, str.upper, lambda key: key.replace("_", " ").title()]),
    indent=st.sampled_from([None, 2]),
    is_ascii=st.booleans(),
    frame=st.sampled_from(["%s", "\ufeff%s\r\n", "```json\n%s\n```\n", "\ufeff```\r\n%s```"]),
)
def test_a_receipt_is_read_back_however_it_is_spelled(
    tmp_path, receipt, key, indent, is_ascii, frame
):
    fields = {key(name): value for name, value in fields_of(receipt).items()}
    text = frame % json.dumps(fields, indent=indent, ensure_ascii=is_ascii)

    assert read_or_refused(tmp_path, text.encode()) == receipt


@seeded(40)
@given(receipt=RECEIPTS, before=ANY_TEXT, after=st.text(max_size=20))
def test_the_last_receipt_in_a_message_is_found(receipt, before, after):
    message = (
        f'{{"status": "DONE", "summary": "Old."}} {before}\n{dumps(fields_of(receipt))}{after}'
    )

    assert parse_receipt(receipt_in_message(message)) == receipt


@seeded(150)
@given(data=mutations(UNFINISHED).map(dumps).map(str.encode) | torn(dumps(UNFINISHED).encode()))
def test_damage_gives_a_receipt_or_a_cause_and_never_done(tmp_path, data):
    receipt = read_or_refused(tmp_path, data)

    assert receipt is None or receipt.status is not Status.DONE or b"NOT" not in data


@seeded(80)
@given(message=splices(*PIECES) | mutations(UNFINISHED).map(lambda it: dumps(it, indent=1)))
def test_any_message_gives_a_part_of_itself_or_nothing(tmp_path, message):
    found = receipt_in_message(message)

    assert found is None or found.decode() in message
    read_or_refused(tmp_path, found or message.encode())


@pytest.mark.parametrize("filler", [" ", "`", "\n"])
def test_a_receipt_of_the_largest_size_does_not_hang_its_reader(tmp_path, filler):
    """The test's time limit is what would fail: a pattern that backtracks takes minutes here."""
    padding = filler * (990_000 // len(dumps(filler)[1:-1]))
    commands = [f"x{padding[:19_000]}x"] * 25

    assert read_or_refused(tmp_path, dumps({"verification": commands}).encode()).command
    assert read_or_refused(tmp_path, f"```\n{padding}".encode()) is None
    assert read_or_refused(tmp_path, dumps({padding: 1}).encode()).status is Status.UNKNOWN
