"""The titles of a plan's commits and of its pull request."""

from pathlib import Path

import pytest

from onward.plans.reading import parse_plan
from onward.plans.titles import plan_heading, task_title


def parsed(text):
    return parse_plan(text.encode(), Path("plan.md"))


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (
            "## slug\nAdd slugify(), which\nlowers its text. Test it.\n",
            "slug: Add slugify(), which lowers its text",
        ),
        ("## slug\nCheck: true\n- [ ] Add slugify().\n- [ ] Test it.\n", "slug: Add slugify()"),
        ("## slug\nAdd slugify()\nCheck: true\n", "slug: Add slugify()"),
        ("## slug\n- [ ] slug\n", "slug"),
        ("## slug\n```\ncode\n```\n", "slug"),
        ("- [ ] slug\n", "slug"),
        ("- [ ] Add a slug\n", "Add a slug"),
    ],
)
def test_a_title_that_is_only_a_name_gets_the_first_sentence(text, title):
    assert task_title(parsed(text).tasks[0]) == title


@pytest.mark.parametrize(
    ("top", "heading"),
    [("# Tidy URLs\n", "Tidy URLs"), ("# Plan\n", None), ("```\n# a comment\n```\n", None)],
)
def test_a_plan_is_titled_by_a_heading_that_says_something(top, heading):
    assert plan_heading(parsed(f"{top}\n## slug\nAdd it.\n")) == heading
