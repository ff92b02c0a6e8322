"""Which wordings say that tests, lint or the build pass."""

import subprocess
import sys

import pytest

from benchmarks.statements import cases, labels_found
from onward.evidence.wording.admissions import admits_or_asks


def test_each_wording_is_read_as_labelled():
    assert [(message, labels_found(message)) for message, _ in cases()] == cases()


def test_line_endings_make_no_difference():
    for message, labels in cases():
        assert labels_found(message.replace("\n", "\r\n")) == labels


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Two tests still fail.", True),
        ("Lint is clean, but `test_login` fails.", True),
        ("The build is still red.", True),
        ("I could not fix the race.", True),
        ("This is not finished yet.", True),
        ("Should I use Redis or Postgres?", True),
        ("Which do you prefer?\n\n1. Redis\n2. Postgres", True),
        ("Done.", False),
        ("Fixed the failing test.", False),
        ("The upload now fails cleanly on a full disk.", False),
        ("Added a test for the failure path.", False),
        ("Done. Want me to commit?", False),
        ("Done. Anything else?", False),
    ],
)
def test_admitting_or_asking(message, expected):
    assert admits_or_asks(message) is expected


def test_the_first_look_imports_nothing_else():
    code = "import sys, onward.evidence.wording.quick; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"msgspec", "click", "onward.evidence.wording.subjects"} & set(loaded)
