"""Finding where Onward's text goes in a repository's template, and making the rest safe to post."""

import re
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from onward.model.closing_keywords import closing_nothing
from onward.model.text import harmless

_MAX_TEMPLATE = 30_000
_SUMMARY = re.compile(
    r"summary|descri|overview|^\W*what\b|^\W*(proposed changes?|changes)\b|purpose"
    r"|概要|概述|描述|说明|変更内容",
    re.IGNORECASE,
)
_EVIDENCE = re.compile(
    r"\btest|verif|validat|evidence|\bqa\b|测试|验证|テスト|動作確認", re.IGNORECASE
)
_NEITHER = re.compile(r"check ?list|\b(types?|kind) of\b", re.IGNORECASE)
_BOLD_LINE = re.compile(r"\*\*[^*\n]+\*\*:?")
_TICK = re.compile(r"^([ \t>]*(?:[-*+]|\d+[.)])\s+)\[[xX]\]", re.MULTILINE)
# A line such as "Fixes #", "Closes # (issue)" or "Issue: fixes #", which waits for a number.
_BLANK_REFERENCE = re.compile(
    r"^((?:[-*] )?(?:\w[\w ]*: )?(?:close|fixe|resolve)s:? )# ?"
    r"(?:[(<\[{][\w -]{1,30}[)>\]}])?[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_PROBE = "onward"


class _Section(NamedTuple):
    heading: str
    end: int  # the line before which new text goes


def filled_in(template: str, summary: str, evidence: str, issue: int | None) -> str:
    """Return the template with each text under the heading that asks for it.

    With no such heading, the summary comes first and the evidence last. No box is ticked.
    """
    lines = _prepared(template).split("\n")
    sections = _sections(lines)
    for_evidence = _asking_for(_EVIDENCE, sections)
    for_summary = _asking_for(_SUMMARY, [each for each in sections if each != for_evidence])
    evidence_at = for_evidence.end if for_evidence else len(lines)
    summary_at = for_summary.end if for_summary else 0
    (first, one), (second, other) = sorted(
        ((summary_at, summary), (evidence_at, evidence)), key=lambda each: each[0]
    )
    own = ["\n".join(part) for part in (lines[:first], lines[first:second], lines[second:])]
    parts = (*_closing(own, issue), own[0], one, own[1], other, own[2])
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())


def ended(text: str) -> str:
    """Return Markdown with any fence or comment that it leaves open closed.

    Otherwise the fence around an agent's words, which follows, would open nothing.
    """
    for end in ("", "-->", *re.findall(r"`{3,}|~{3,}", text)[::-1][:20], "</pre>"):
        closed = f"{text}\n{end}" if end else text
        if _is_at_top_level(closed):
            return closed
    return text.replace("<", "&lt;").replace("```", "\\```").replace("~~~", "\\~~~")


def _is_at_top_level(text: str) -> bool:
    tokens = MarkdownIt().parse(f"{text}\n\n# {_PROBE}")
    return tokens[-1].type == "heading_close" and tokens[-2].content == _PROBE


def _prepared(template: str) -> str:
    """Return the template with no box ticked, no example that closes an issue, and no marker."""
    text = closing_nothing(harmless(template[:_MAX_TEMPLATE]))[:_MAX_TEMPLATE]
    return ended(_TICK.sub(r"\1[ ]", re.sub(r"<!--(?=\s*/?(onward-|spx))", "<! --", text)))


def _sections(lines: list[str]) -> list[_Section]:
    """Return the template's sections. A line in bold counts as a heading."""
    tokens = MarkdownIt().parse("\n".join(lines))
    starts = [
        (token.map[0], inner.content)
        for token, inner in pairwise(tokens)
        if token.map and token.level == 0
        if token.type == "heading_open"
        or (token.type == "paragraph_open" and _BOLD_LINE.fullmatch(inner.content))
    ]
    ends = [*(line for line, _ in starts[1:]), len(lines)]
    return [_Section(heading, end) for (_, heading), end in zip(starts, ends, strict=False)]


def _asking_for(words: re.Pattern[str], sections: list[_Section]) -> _Section | None:
    asking = (each for each in sections if words.search(each.heading))
    return next((each for each in asking if not _NEITHER.search(each.heading)), None)


def _closing(own: list[str], issue: int | None) -> list[str]:
    """Return the line that closes the issue, unless a blank in `own` has taken its number."""
    for index, part in enumerate(own if issue else ()):
        blank = _BLANK_REFERENCE.search(part)
        if blank and _is_at_top_level(part[: blank.start()]):
            own[index] = f"{part[: blank.start()]}{blank[1]}#{issue}{part[blank.end() :]}"
            return []
    return [f"Closes #{issue}"] if issue else []
