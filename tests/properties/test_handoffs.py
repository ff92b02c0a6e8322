"""`HANDOFF.md`, as Onward writes it and as people type it."""

from datetime import date
from pathlib import Path

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from onward.handoff import markdown
from onward.handoff.checkout import Checkout
from onward.handoff.facts import next_steps, recorded_in, transcripts_in
from onward.handoff.writing import Material, compose
from onward.model.errors import OnwardError
from onward.model.handoff import Progress
from onward.model.session_digest import SessionDigest
from tests.properties.damage import dumps, mutations, seeded, splices, torn

WRITTEN = (Path(__file__).parents[1] / "fixtures/handoff-1.md").read_bytes()
WORD = st.text("abcxyzé中", min_size=1, max_size=8)
STEPS = st.lists(st.lists(WORD, min_size=1, max_size=4).map(" ".join), min_size=1, max_size=4)
DATES = st.dates(date(1990, 1, 1), date(2100, 1, 1))
PIECES = (
    *("\n", "\n", "\n", "---\n", "```", "# ", "## Next Steps\n", "**", "- ", "1. ", "[x]", "  "),
    *("status: ", "STATUS: ", "done", "date: ", "branch: ", "git_ahead: ", "file_digests: "),
    *("TRANSCRIPT_HISTORY:", "a.jsonl", '"', "²", "٣", "9" * 30, "2026-13-45", "1/2/3", "\x1c"),
)
DATE_PIECES = ("1", "12", "2026", "9" * 12, "/", "-", ":", ".", " ", "May", "pm", "e9", "h", "+")


def facts_in(data):
    document = markdown.parse(markdown.decode(data, "HANDOFF.md"))
    return recorded_in(document), next_steps(document), transcripts_in(document)


def require_facts_or_a_cause(data):
    try:
        msgspec.json.encode(facts_in(data))
    except OnwardError:
        with pytest.raises(UnicodeDecodeError):
            data.decode()


@seeded(40)
@given(steps=STEPS, status=st.sampled_from(Progress), today=DATES, role=WORD, names=STEPS)
def test_what_is_written_is_read_back_and_written_again_the_same(
    tmp_path, steps, status, today, role, names
):
    transcripts = [f"/{name}.jsonl" for name in dict.fromkeys(names)]
    given = {"session": SessionDigest(), "transcripts": transcripts, "steps": tuple(steps)}
    checkout = Checkout(tmp_path)

    text = compose(Material(authored="", status=status, role=role, **given), checkout, today)

    recorded, steps_read, transcripts_read = facts_in(text.encode())
    assert (recorded.status, recorded.dates, recorded.role) == (status, [today], role)
    assert (recorded.warnings, steps_read, set(transcripts_read)) == ([], steps, set(transcripts))
    assert compose(Material(authored=text, **given), checkout, today) == text


@seeded(80)
@given(
    facts=st.tuples(DATES, WORD, st.sampled_from(Progress), STEPS),
    field=st.sampled_from(["{}: {}", "**{}:** {}", "- {}：`{}`", '{} = "{}"', "> _{}_:\xa0{}"]),
    top=st.sampled_from(["---\n{}\n---\n# T", "# T\n\n---\n{}\n---", "# T\n{}", "## State\n{}"]),
    heading=st.sampled_from(["## Next Steps", "**Next steps:**", "### TODO", "下一步\n---"]),
    item=st.sampled_from(["1. ", "2) ", "- ", "* [ ] ", "3、"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "  \n"]),
    start=st.sampled_from(["", "\ufeff"]),
)
def test_the_way_it_is_typed_makes_no_difference(facts, field, top, heading, item, newline, start):
    day, branch, status, steps = facts
    fields = "\n".join(map(field.format, ("Date", "Git branch", "Status"), (day, branch, status)))
    text = "\n".join([start + top.format(fields), "", heading, *(item + step for step in steps)])

    recorded, steps_read, _ = facts_in(text.replace("\n", newline).encode())

    assert (recorded.dates, recorded.branch, recorded.status, steps_read) == ([day], *facts[1:])
    assert recorded.warnings == []


@seeded(120)
@given(
    text=splices(*PIECES)
    | splices(*DATE_PIECES).map("date: {}".format)
    | mutations({"a.py": "0f", "\ud83d": "1"}).map(dumps).map("file_digests: {}".format)
)
@example(text='file_digests: {"\\ud83d": "\\ud83d"}')
def test_any_text_gives_facts(text):
    require_facts_or_a_cause(text.encode())


@seeded(80)
@given(data=torn(WRITTEN))
def test_damage_never_completes_unfinished_work(data):
    require_facts_or_a_cause(data)

    assert facts_in(data.decode(errors="replace").encode())[0].status is not Progress.COMPLETE


@pytest.mark.parametrize(
    ("start", "filler"),
    [("status: a", " "), ("TRANSCRIPT_HISTORY:\n", " "), ("a", "\n" + "-" * 19)],
)
def test_a_handoff_of_the_largest_size_does_not_hang_its_reader(start, filler):
    """The test's time limit is what would fail: a pattern that backtracks takes minutes here."""
    recorded, _, transcripts = facts_in(f"{start}{filler * (990_000 // len(filler))}!".encode())

    assert (recorded.status, transcripts) == (None, [])
