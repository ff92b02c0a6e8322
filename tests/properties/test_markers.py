"""The state and the offer that are hidden in an issue's comments."""

import json

import msgspec
from hypothesis import example, given
from hypothesis import strategies as st

from onward.forges import markers
from onward.forges.cards import Card
from onward.forges.markers import OfferRecord, offer_comment, offer_in, state_comment, state_in
from onward.model.issue import Comment, Issue
from tests.properties.damage import ANY_TEXT, JSON_VALUES, dumps, mutations, seeded, splices, torn

ISSUE = Issue(1, "Title", "", True, "ada", (), "")
MARKUP = st.text(max_size=10) | st.sampled_from(["-->", "<!-- spx-state", "--!>", "a & b", "}"])
VALUES = (JSON_VALUES | MARKUP).filter(lambda value: value != "")
STATES = st.builds(
    dict.__or__,
    st.dictionaries(MARKUP.map("new {}".format), VALUES, max_size=2),
    st.dictionaries(st.sampled_from(sorted(markers.SHARED_FIELDS)), VALUES, min_size=1, max_size=3),
)
OFFERS = st.builds(
    OfferRecord,
    parcel=st.binary(min_size=8, max_size=8).map(bytes.hex),
    attachment=st.integers(1, 2**53),
    sha256=st.binary(min_size=32, max_size=32).map(bytes.hex),
    sender=MARKUP,
    to=MARKUP,
    assignees=st.lists(MARKUP, max_size=2).map(tuple),
)
STATE = {"column": "review", "pr": "7", "branch": "a", "planFile": "p.md", "new": [1]}
STATE |= {"handoffAttachmentId": 3, "handoffFrom": "ada"}
OFFER = msgspec.to_builtins(OfferRecord("0" * 16, 7, "0" * 64, "ada", "bob", ["ada"]))
PIECES = ("<!--", "-->", " spx-state", " onward-offer ", "\n", "{", "}", '"pr":', "7", dumps(OFFER))
SPOILED = st.one_of(
    mutations(STATE).map(dumps).map("<!-- spx-state\n{}\n-->".format),
    mutations(OFFER).map(dumps).map("Take it.\n<!-- onward-offer\n{}\n-->".format),
    torn(state_comment(STATE).encode()).map(lambda data: data.decode(errors="replace")),
    splices(*PIECES),
)


def no_constant(name):
    raise AssertionError(f"{name} is not JSON, and superwork could not read it")


@seeded(50)
@given(
    state=STATES,
    frame=st.sampled_from(["%s", "\ufeff <!--spx-state-->\r\n%s", "<!-- spx-state %s --> Hi"]),
)
def test_a_state_is_read_back_from_every_form_and_stays_hidden(state, frame):
    comment = state_comment(state)

    assert state_in(comment) == state_in(frame % json.dumps(state, indent=1)) == state
    assert (comment.count("<"), comment.count(">")) == (1, 1)
    assert state_in(f"> {comment}") is None


@seeded(40)
@given(record=OFFERS, other=OFFERS, text=ANY_TEXT, newline=st.sampled_from(["\n", "\r\n"]))
def test_only_the_offer_that_ends_a_comment_is_read_back(record, other, text, newline):
    comment = offer_comment(offer_comment(text, other), record)

    assert offer_in(comment.replace("\n", newline)) == record
    assert offer_in(f"{comment} and more") is None


@seeded(50)
@given(words=SPOILED)
def test_an_agent_s_words_are_never_taken_for_a_record(words):
    review = markers.review_comment(words, "a" * 40)

    assert (state_in(review), offer_in(review), offer_in(markers.inert(words))) == (None,) * 3
    assert markers.reviewed_commit(review) == "a" * 40


@seeded(120)
@given(body=SPOILED)
@example(body='{"branch": "\\ud83d", "new": [NaN, 1e999]}')
def test_any_comment_gives_a_card_that_can_be_shown_and_a_state_that_can_be_passed_on(body):
    card = Card.of(ISSUE, [Comment(1, 1, "ada", body)], ["ada"])

    msgspec.json.encode([card.column, card.pr, card.plan, card.takeover, card.text("branch")])
    changed = card.state | {"column": "done"}
    comment = state_comment(changed)
    assert state_in(comment) == changed
    json.loads(comment.split("\n")[1], parse_constant=no_constant)
