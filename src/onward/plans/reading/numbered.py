"""Finding the numbered sections that are tasks, such as `## 1. Set-up` or `### Task 1: Set-up`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from onward.model.task import is_valid_name
from onward.plans.reading.outline import Outline, Section, within

_TASK_WORDS = "task|tarea|tarefa|tâche|aufgabe|задача|任务|任務|タスク|작업"
_PHASE_WORDS = "phase|fase|фаза|阶段|階段|フェーズ"
_OTHER_WORDS = (
    "step|stage|milestone|part|chunk|sprint|wave|batch|iteration|user story|story|步骤|ステップ"
)
_DIGITS = "一二三四五六七八九十"
_NUMBER = rf"(?:(?-i:[A-Z])?-?\d+(?:[.-]\d+)*[a-z]?|[{_DIGITS}]+|(?-i:[IVX]+|[A-Z]))(?![a-z\d])"
_LABEL = re.compile(
    rf"\W*(?P<label>(?P<word>{_TASK_WORDS}|{_PHASE_WORDS}|{_OTHER_WORDS})"
    rf"(?:[ #-]+|(?![a-z])){_NUMBER}"
    rf"|(?P<last>(?:final|last) (?:phase|task)|phase (?:final|last))\b"
    rf"|第 ?[\d{_DIGITS}]+ ?(?P<chinese>阶段|階段|步|部分)"
    r"|(?P<code>(?-i:T|US-?|M)\d+(?:\.\d+)*[a-z]?)(?=[:： ])"
    rf"|\d{{1,4}}(?:\.\d+)*[a-z]?(?=[.)、:：．](?!\d))|\d{{1,2}}(?:\.\d+)*(?= )|[{_DIGITS}]+(?=、))"
    r"[\s.)\]、:：．–—-]*",
    re.I,
)
_NUMBERED_BOX = re.compile(r"\[.\] \W*T\d{3}")
TASK, PHASE, OTHER, BARE = range(4)  # kinds of label, the likeliest to be a task first


class Numbered(NamedTuple):
    section: Section
    kind: int
    label: str
    subject: str

    @property
    def series(self) -> tuple[int, int]:
        """What the sections of one sequence have in common. `Task N` may be at any level."""
        return self.kind, 0 if self.kind == TASK else self.section.level


def numbered(section: Section) -> Numbered | None:
    """Return the heading's number and subject. `step-1` has none: it is a task's own name."""
    title = section.title
    found = _LABEL.match(title)
    if not found or (title.isascii() and is_valid_name(title) and not re.match(r"\d+\.\D", title)):
        return None
    return Numbered(section, _kind(found), found["label"], title[found.end() :])


def _kind(found: re.Match[str]) -> int:
    word = found["word"] or found["chinese"] or found["code"] or found["last"]
    if not word:
        return BARE
    if re.search(_TASK_WORDS, word, re.I):
        return TASK
    return PHASE if re.search(_PHASE_WORDS, word, re.I) else OTHER


def numbered_tasks(outline: Outline) -> list[Numbered]:
    """Return the sections of the file's main sequence, and other numbered ones that have boxes."""
    series = defaultdict(list)
    for each in _outermost(outline, _below_title(outline)):
        series[each.series].append(each)
    if not series:
        return []
    main = min(series, key=lambda key: (key[0] != TASK, not _has_boxes(outline, series[key]), key))
    if _is_only_commentary(outline, series[main]):
        return []
    kept = {main} | _grouping_series(outline)
    found = [
        each
        for key, members in series.items()
        for each in members
        if key in kept or outline.boxes_in(each.section)
    ]
    return sorted(found, key=lambda each: each.section.line)


def _below_title(outline: Outline) -> list[Section]:
    """Return the top sections, leaving out a lone `#` heading: `# Phase 2` may name the plan."""
    is_title = sum(section.level == 1 for section in outline.roots) == 1
    return [
        section
        for root in outline.roots
        for section in (root.children if is_title and root.level == 1 else [root])
    ]


def _outermost(outline: Outline, sections: list[Section]) -> Iterator[Numbered]:
    has_phases = any(each and each.kind == PHASE for each in map(numbered, sections))
    for section in sections:
        own = numbered(section)
        if own and not _is_group(outline, own):
            yield own
        elif not own and has_phases and _lists_numbered_work(outline, section):
            yield Numbered(section, PHASE, "", section.title)
        else:
            yield from _outermost(outline, section.children)


def _is_group(outline: Outline, outer: Numbered) -> bool:
    """Return whether the section only groups tasks, as `## Chunk 1` does with `### Task 1`."""
    section = outer.section
    inner = filter(None, map(numbered, _descendants(section)))
    first = next((each for each in inner if each.kind < min(outer.kind, OTHER)), None)
    return first is not None and not within(outline.boxes, section.body, first.section.line)


def _descendants(section: Section) -> Iterator[Section]:
    for child in section.children:
        yield child
        yield from _descendants(child)


def _grouping_series(outline: Outline) -> set[tuple[int, int]]:
    """Return the series in which some phases group tasks. The other phases are work too."""
    labelled = filter(None, map(numbered, outline.sections))
    return {each.series for each in labelled if each.kind != BARE and _is_group(outline, each)}


def _lists_numbered_work(outline: Outline, section: Section) -> bool:
    """Return whether a section has spec-kit's `T001` boxes, as an unnumbered `## Polish` may."""
    lines = outline.source.lines
    return any(_NUMBERED_BOX.search(lines[box.line]) for box in outline.boxes_in(section))


def _has_boxes(outline: Outline, series: list[Numbered]) -> bool:
    return sum(bool(outline.boxes_in(each.section)) for each in series) > max(1, len(series) / 2)


def _is_only_commentary(outline: Outline, series: list[Numbered]) -> bool:
    """Return whether these headings are a checklist's notes, or names that start with a number."""
    first = series[0]
    if first.kind != BARE:
        return False
    if first.section.level > 2:
        return bool(outline.boxes) and not any(outline.boxes_in(each.section) for each in series)
    peers = sum(section.level == first.section.level for section in outline.sections)
    return len(series) == 1 < peers and not re.match(r"[01一][.)、:：．]", first.section.title)
