"""Finding the list items that are tasks."""

import re

from onward.plans.reading.outline import Item, Outline, Section, within

_WORK = (
    r"to[ -]?dos?|tasks?|steps|checklist|backlog|priorit(?:y|ies)|p[0-3]|in progress|doing|pending"
    r"|next|now|later|remaining|action items|work items|plan|待办|任务|任务列表|步骤|タスク"
)
_DONE = r"(?:recently |already )?(?:done|completed?|finished)(?: tasks| items| work)?|已完成|完了"
_BACKGROUND = (
    r"notes?|context|background|overview|summary|goals?|objectives?|rules|conventions|constraints"
    r"|references?|scope|status|learnings|risks|questions|decisions|备注|背景|概述|目标|说明|概要"
)


def names_a_list(section: Section) -> bool:
    """Return whether the whole heading is one that lists go under, such as `High priority`."""
    around = r"(?:high|medium|low|top|open|current|future|up|implementation|my|next|the|list|items)"
    pattern = rf"\W*(?:{around} )?(?:{_WORK}|{_DONE})(?: {around})?\W*(?:\(.*\))?"
    return bool(re.fullmatch(pattern, section.title, re.I))


def is_done(section: Section) -> bool:
    return bool(re.fullmatch(rf"\W*(?:{_DONE})\W*", section.title, re.I))


def mentions_a_list_or_background(section: Section) -> bool:
    return bool(re.search(rf"\b(?:{_WORK}|{_DONE}|{_BACKGROUND})\b", section.title, re.I))


def task_items(outline: Outline) -> list[Item]:
    """Return the items that are tasks. Beside a checklist, a list without boxes is only notes."""
    items = [item for item in outline.items if item.title or outline.boxes_in(item)[1:]]
    if checklists := {item.list_line for item in items if outline.boxes_in(item)}:
        return [item for item in items if item.list_line in checklists]
    work = _lines_under(outline, [each for each in outline.sections if names_a_list(each)])
    notes = _lines_under(outline, _titled(outline, _BACKGROUND))
    items = [item for item in items if item.line not in notes]
    has_work = bool(work - lines_of_done_items(outline))
    return [item for item in items if item.line in work or not has_work]


def lines_of_done_items(outline: Outline) -> set[int]:
    """Return the lines of the items under a heading such as `Done`."""
    return _lines_under(outline, _titled(outline, _DONE))


def _titled(outline: Outline, words: str) -> list[Section]:
    pattern = re.compile(rf"\W*(?:{words})\W*", re.I)
    below_title = (each for each in outline.sections if each.level > 1 or len(outline.roots) > 1)
    return [section for section in below_title if pattern.fullmatch(section.title)]


def _lines_under(outline: Outline, sections: list[Section]) -> set[int]:
    return {item.line for each in sections for item in within(outline.items, each.line, each.end)}
