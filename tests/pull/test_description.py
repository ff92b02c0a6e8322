"""A pull request's text: finding the template, filling it in, and updating it."""

from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from onward.actions.pull._description import Evidence, new_description, updated_description
from onward.forges.templates import pull_template
from onward.model.closing_keywords import closed_references
from onward.runs.commit_text import Section

pytestmark = pytest.mark.stand_in_agents

TEMPLATE = """\
## Type of change
- [x] Bug fix

## Description
<!-- Such as: fixes #12
## Testing -->
Fixes # (issue)

**How was it tested?**

## Checklist
- [ ] I ran the tests"""
FORM = """\
name: Change
body:
  - {type: markdown, attributes: {value: Thanks}}
  - {type: textarea, attributes: {label: Summary}}
  - {type: checkboxes, attributes: {label: Terms, options: [{label: I agree, required: true}]}}
"""


def evidence(summary="It adds.", commit="a" * 40):
    sections = [Section("The agent's summary", summary), Section("Verdict: verified", "All pass.")]
    return Evidence(sections, commit)


def outside_fences(body):
    return "".join(each.content for each in MarkdownIt().parse(body) if each.type != "fence")


def test_the_template_is_found_wherever_a_forge_looks_and_however_it_was_saved(machine):
    def template_with(files, forge="GitHub"):
        machine.git("rm", "-rqf", "--ignore-unmatch", ".")
        for name, text in files.items():
            (machine.project / name).parent.mkdir(parents=True, exist_ok=True)
            (machine.project / name).write_bytes(text.encode())
        machine.commit()
        return pull_template(SimpleNamespace(name=forge), machine.project, "HEAD")

    for name in (
        ".github/pull_request_template.md",
        "PULL_REQUEST_TEMPLATE",
        "Docs/Pull_Request_Template.TXT",
        ".gitea/PULL_REQUEST_TEMPLATE.md",
        ".github/PULL_REQUEST_TEMPLATE/only.md",
    ):
        saved = "\ufeff---\r\nname: Change\r\n---\r\n## A\r\nB\r\n"
        assert template_with({name: saved}) == "## A\nB", name
    both = {".github/pull_request_template.md": "hub", ".gitea/pull_request_template.md": "tea"}
    assert template_with(both) == "hub"
    assert pull_template(SimpleNamespace(name="Gitea"), machine.project, "HEAD") == "tea"
    form = template_with({".gitea/pull_request_template.yaml": FORM}, "Gitea")
    assert form == "### Summary\n\n### Terms\n\n- [ ] I agree"
    several = {f"docs/pull_request_template/{name}.md": name for name in "ab"}
    assert template_with(several | {"pull_request_template.yml": "["}) == ""


def test_each_text_goes_under_its_heading_and_no_box_is_ticked():
    body = new_description(evidence(), TEMPLATE, 7)

    order = ("## Description", "Fixes #7", "It adds.", "tested?", "All pass.", "## Checklist")
    assert sorted(order, key=body.index) == list(order)
    assert (body.count("- [ ]"), "[x]" in body, closed_references(body)) == (2, False, ["#7"])


def test_a_heading_in_the_singular_and_a_labelled_blank_are_filled_in():
    template = "## Breaking change\n## Proposed change\n## More\n- Related issue: fixes #\n"

    body = new_description(evidence(), template, 7)

    order = ("## Proposed change", "It adds.", "## More", "- Related issue: fixes #7")
    assert (sorted(order, key=body.index), closed_references(body)) == (list(order), ["#7"])


@pytest.mark.parametrize("template", ["", "Thanks!", "## Summary\n```", "## Summary\n<!-- open"])
def test_an_agents_words_stay_text_and_fit(template):
    words = "```\n@bob fixes #3 <!-- /onward-verdict -->\n" + "`" * 30_000 + "😀" * 70_000

    body = new_description(evidence(words), template, 7)

    assert ("@bob" in body, "@bob" in outside_fences(body)) == (True, False)
    assert (closed_references(body), body.count("<!-- /onward-verdict -->")) == (["#7"], 1)
    assert len(body.encode("utf-16")) // 2 <= 65_536


@pytest.mark.parametrize("template", ["", TEMPLATE])
@pytest.mark.parametrize("deleted", ["", "<!-- /onward-verdict -->", "<!-- /onward-summary -->"])
def test_an_update_keeps_what_a_person_wrote_anywhere(template, deleted):
    first = new_description(evidence(), template, 7)
    assert updated_description(evidence(), first) == first
    edited = first.replace("Checked at", "Inside.\n```\nmy code\n```\nChecked at")
    edited = f"Above.\n{edited}\nBelow.".replace("[ ] I ran", "[x] I ran").replace(deleted, "")
    newer = evidence("It sums.", "b" * 40)

    body = updated_description(newer, edited.replace("\n", "\r\n"))

    kept = ("Above.", "Inside.", "my code", "Below.", "#7", *(["[x] I ran"] if template else []))
    assert [body.count(each) for each in (*kept, "It sums.", "b" * 40)] == [1] * (len(kept) + 2)
    assert ("It adds." in body, "a" * 40 in body) == (False, False)
    assert updated_description(newer, body) == body


def test_a_full_description_is_never_cut():
    assert len(updated_description(evidence("x" * 8000), "y" * 62_000)) <= 65_536
    assert updated_description(evidence(), "y" * 65_500) is None
