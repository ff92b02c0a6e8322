"""Seeded settings, and ways to spoil a document. EXAMPLES=100 tries a hundred times as many."""

import json
import os
import re
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from operator import getitem

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples):
    return settings(
        max_examples=examples * int(os.environ.get("EXAMPLES", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        # Each example overwrites the files of the last, and a busy machine is no fault.
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )


@dataclass(frozen=True)
class Spelled:
    """JSON that `json.dumps` cannot write: `head` and `tail` are repeated around `core`."""

    core: str
    head: str = ""
    tail: str = ""
    times: int = 0

    def __str__(self):
        return self.head * self.times + self.core + self.tail * self.times


GONE = Spelled("null")  # in place of a value, it removes that
NUMBERS = [0, -1, 1.5, 2**63, 2**64, -(2**64), 10**400, 1e308, Spelled("1", tail="0", times=5000)]
NUMBERS += map(Spelled, ("NaN", "Infinity", "-1e999"))
TEXTS = ["", " ", "\0", "\ud83d", "a\udc00", "../x", "-x", "nan", "9" * 30, "0001-01-01", "{", "é"]
NESTED = [
    Spelled("1", *brackets, times)
    for brackets in (("[", "]"), ('{"a":', "}"))
    for times in (1, 400, 900, 1400, 20_000)
]
ODD_VALUES = st.sampled_from([GONE, None, True, False, [], {}, [None], *NUMBERS, *TEXTS, *NESTED])
# Hypothesis leaves lone surrogates out of text unless it is asked for them.
ANY_TEXT = st.text(st.characters() | st.sampled_from('\ud83d\udc00\0\n\r"\\<>&-`{}'), max_size=30)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=10),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)


def dumps(value, **options):
    held = []

    def hold(spelled):
        held.append(str(spelled))
        return f"held-{len(held) - 1}-back"

    text = json.dumps(value, default=hold, **options)
    return re.sub(r'"held-(\d+)-back"', lambda found: held[int(found[1])], text)


def places_in(value, above=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*above, key)
            yield from places_in(value[key], (*above, key))


def replaced(document, place, value):
    document = deepcopy(document)
    holder = reduce(getitem, place[:-1], document)
    if value is GONE:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return document


@st.composite
def mutations(draw, document, most=3):
    """With some of its values, at any depth, replaced by odd ones."""
    for _ in range(draw(st.integers(1, most))):
        if places := list(places_in(document)):
            document = replaced(document, draw(st.sampled_from(places)), draw(ODD_VALUES))
    return document


@st.composite
def torn(draw, data):
    """Cut short, or with a stretch of it replaced."""
    start = draw(st.integers(0, len(data) - 1))
    end = start + draw(st.sampled_from([0, 1, 2, 4, 8, 50, len(data)]))
    return data[:start] + draw(st.binary(max_size=4)) + data[end:]


def splices(*pieces):
    """Text made of a format's own pieces reaches deeper than random text does."""
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=25).map("".join)
