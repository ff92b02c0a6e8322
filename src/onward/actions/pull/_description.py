"""A pull request's description. Onward's parts lie between hidden markers, and only they change."""

import re
from collections.abc import Callable
from typing import NamedTuple

from onward.actions.pull._template import ended, filled_in
from onward.forges.markers import inert
from onward.forges.redacting import VERDICT
from onward.model.closing_keywords import closing_nothing
from onward.model.text import fenced, shorten
from onward.runs.commit_text import HEADINGS, SUMMARY_HEADINGS, Section

# A forge takes 65,536 characters. The rest is room for the last masking of secrets.
_MAX_LENGTH = 64_000
_SECTION_LIMITS = (20_000, 8000, 3000, 1000, 200)
_SUMMARY = "<!-- onward-summary -->", "<!-- /onward-summary -->"
_OUR_TEXT = re.compile(
    rf"^#{{2,4}} (?:{HEADINGS}).*\n\s*^(`{{3,}})\r?\n(?s:.*?)^\1\r?$|^Checked at [0-9a-f]+\.\r?$",
    re.MULTILINE,
)
_SUMMARY_TEXT = re.compile(
    rf"^#{{2,4}} ({SUMMARY_HEADINGS})\r?\n\s*^(`{{3,}})\r?\n((?s:.*?))\r?\n\2\r?$", re.MULTILINE
)


class Evidence(NamedTuple):
    sections: list[Section]  # the first is the summary
    commit: str

    def is_verified_in(self, body: str) -> bool:
        """Return whether a description already says that this commit is verified."""
        ours = body.partition(VERDICT[0])[2].partition(VERDICT[1])[0]
        return self.commit in ours and "## Verdict: verified" in ours

    def with_summary_of(self, body: str) -> "Evidence":
        """Return the evidence with the summary that a description has already, if it has one."""
        found = _SUMMARY_TEXT.search(body)
        summary = Section(found[1], found[3]) if found else self.sections[0]
        return self._replace(sections=[summary, *self.sections[1:]])

    def summary_block(self, limit: int) -> str:
        return f"{_SUMMARY[0]}\n{_markdown(self.sections[:1], limit, '####')}\n{_SUMMARY[1]}"

    def verdict_block(self, limit: int, *, with_summary: bool) -> str:
        sections, level = (self.sections, "##") if with_summary else (self.sections[1:], "####")
        text = _markdown(sections, limit, level)
        return f"{VERDICT[0]}\n{text}\n\nChecked at {self.commit}.\n{VERDICT[1]}"


def new_description(evidence: Evidence, template: str, issue: int | None) -> str:
    def write(limit: int) -> str:
        if not template:
            closes = f"Closes #{issue}\n\n" if issue else ""
            return closes + evidence.verdict_block(limit, with_summary=True)
        verdict = evidence.verdict_block(limit, with_summary=False)
        return filled_in(template, evidence.summary_block(limit), verdict, issue)

    return _fitted(write) or write(_SECTION_LIMITS[-1])


def updated_description(evidence: Evidence, body: str) -> str | None:
    """Return the description with Onward's parts renewed, or None if they no longer fit."""
    is_split = _SUMMARY[0] in body

    def write(limit: int) -> str:
        text = _replaced(body, _SUMMARY, evidence.summary_block(limit)) if is_split else body
        return _replaced(text, VERDICT, evidence.verdict_block(limit, with_summary=not is_split))

    return _fitted(write)


def _fitted(write: Callable[[int], str]) -> str | None:
    """Return the longest text that fits. A forge may count an emoji as two characters."""
    texts = map(write, _SECTION_LIMITS)
    return next((text for text in texts if len(text.encode("utf-16")) // 2 <= _MAX_LENGTH), None)


def _replaced(body: str, markers: tuple[str, str], block: str) -> str:
    """Replace the text between the markers. What a person wrote there moves to just after them."""
    before, _, rest = body.partition(markers[0])
    inside, end, after = rest.partition(markers[1])
    if not end:  # a person has deleted it, so Onward's text ends at the next marker, if any
        inside, start, later = rest.partition("<!-- onward-")
        after = f"\n\n{start}{later}" if start else ""
    theirs = _OUR_TEXT.sub("", inside).strip()
    kept = f"\n\n{theirs}" if theirs else ""
    lead = f"{ended(before.rstrip())}\n\n" if before.strip() else ""
    return f"{lead}{block}{kept}{after}"


def _markdown(sections: list[Section], limit: int, level: str) -> str:
    # Cutting a text can join a keyword to a reference, so that is looked for afterwards.
    return "\n\n".join(
        f"{level} {inert(heading)}\n\n{fenced(closing_nothing(shorten(inert(text), limit)))}"
        for heading, text in sections
    )
