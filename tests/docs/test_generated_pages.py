"""The reference pages that are generated from the code say what the code says now."""

import re

import pytest

from onward.model.errors import ErrorKind, Problem
from scripts.reference import COMMAND, FOLDER, PAGES, page_text
from scripts.reference.attributes import description
from scripts.reference.markdown import prose, table


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_up_to_date(name):
    assert (FOLDER / name).read_text("utf-8") == page_text(name), f"Run {COMMAND}"


def test_every_error_kind_is_listed_once_with_its_exit_code():
    rows = re.findall(r"(?m)^\| `(\w+)` \| [^|]+ \|(?: (\d+) \|)?", page_text("errors.md"))

    assert [(kind, int(code or 1)) for kind, code in rows] == [
        (kind, kind.exit_code) for kind in ErrorKind
    ]


def test_an_attribute_without_a_description_is_refused():
    with pytest.raises(LookupError, match=r"Problem\.kind needs a docstring"):
        description(Problem, "kind")


def test_help_text_does_not_become_markup():
    text = prose("Use --to <name>\n  on *.py [default: a|b], or `--x *`.")

    assert table(["A"], [[text]]).splitlines()[-1] == (
        r"| Use `--to` &lt;name> on \*.py \[default: a\|b\], or `--x *`. |"
    )
