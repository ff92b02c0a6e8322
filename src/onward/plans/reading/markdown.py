"""Reading a Markdown plan's tasks and context."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from onward.model.errors import OnwardError
from onward.model.plan import MAX_TASKS, PlanFormat
from onward.model.text import count, one_line
from onward.plans.reading.drafts import Draft, Drafts, paragraphs
from onward.plans.reading.fields import apply, fields_in, leading_fields
from onward.plans.reading.formats import format_of, named_sections
from onward.plans.reading.lists import lines_of_done_items, task_items
from onward.plans.reading.numbered import numbered_tasks
from onward.plans.reading.outline import Item, Outline, Section, within
from onward.plans.reading.slips import meant_field
from onward.plans.reading.source import Source

_Read = Iterator[tuple[Section | Item, Draft]]
_ITEM_NUMBER = re.compile(r"\W*(?:T\d+|\d+(?:\.\d+)*[.):]|\d+(?:\.\d+)+)\W+")
_BULLETS_AND_BOXES = re.compile(r"[-*+] |\[.?\]")
_MAX_TITLE = 200
_FIRST_LINES = (4_000, 16_000)
_MAY_BE_HEADING = re.compile(r"^ {0,3}(?:#|[-=]+ *$)", re.M)


def read_markdown(source: Source) -> Drafts:
    return _too_many_at_start(source) or _read(source)


def _too_many_at_start(source: Source) -> Drafts | None:
    """Return the tasks in a long file's first lines, if those are already too many.

    Parsing all of such a file takes seconds.
    """
    for lines in (each for each in _FIRST_LINES if each * 4 < len(source.lines)):
        with suppress(OnwardError):  # the cut may be inside a code block
            read = _read(source.start(lines))
            if len(read.tasks) > MAX_TASKS and not _may_be_context(read, source, lines):
                return read
    return None


def _may_be_context(read: Drafts, source: Source, line: int) -> bool:
    """Return whether a list may prove to be only context, given what follows from this line."""
    if read.format is not PlanFormat.LIST:
        return False
    rest, has_boxes = source.between(line, len(source.lines)), any(t.ticks for t in read.tasks)
    return bool(_MAY_BE_HEADING.search(rest)) or (not has_boxes and "[ ]" in rest)


def _read(source: Source) -> Drafts:
    outline = Outline(source)
    kind = format_of(outline)
    read = list(islice(_READERS[kind](outline), MAX_TASKS + 1))  # one more is enough to refuse
    parts, tasks = [part for part, _ in read], [task for _, task in read]
    notes = [*_boxes_left_out(outline, parts), *_fields_left_out(outline, kind, read)]
    return Drafts(kind, tasks, _context(source, parts), notes)


def _sections(outline: Outline) -> _Read:
    sections = named_sections(outline)
    names = {section.title.lower() for section in sections}
    _refuse_task_as_title(outline, sections[0])
    for section in sections:
        if not section.title:
            raise outline.source.error(section.line, "This heading is empty.", "Name the task.")
        draft = _section(outline, section)
        draft.own_name = section.title
        for field in fields_in(outline, section.body, section.end):
            apply(field, draft, outline.source)
        _refuse_misspelt_field(outline, section, names)
        yield section, draft


def _refuse_task_as_title(outline: Outline, first: Section) -> None:
    """Refuse a `#` heading among the tasks that has a task's fields. Its work would not be run."""
    for section in outline.roots:
        if section.level == 1 and section.line > first.line and leading_fields(outline, section):
            message = "This looks like a task, but its heading has only one `#`."
            raise outline.source.error(section.line, message, "Start it with `## `.")


def _refuse_misspelt_field(outline: Outline, section: Section, names: set[str]) -> None:
    """Refuse a line that is nearly a field, unless the task has that field too."""
    fields = list(fields_in(outline, section.body, section.end))
    lines, keys = {each.line for each in fields}, {each.key for each in fields} - {"check"}
    for prose in within(outline.prose, section.body, section.end):
        if prose.line in lines or prose.depth > 1:
            continue
        if (key := meant_field(prose.text, names)) and key.lower() not in keys:
            raise outline.source.error(
                prose.line,
                f"{one_line(prose.text, 60)!r} is nearly the line `{key}:`, but would be ignored.",
                f"Start it with `{key}:`. If it is only text for the agent, reword it.",
            )


def _numbered(outline: Outline) -> _Read:
    for section, _, label, subject in numbered_tasks(outline):
        draft = _section(outline, section)
        draft.label, draft.subject = label, subject
        for field in leading_fields(outline, section):
            if outline.source.lines[field.line][0].isalpha():  # `**Model:**` is another tool's
                apply(field, draft, outline.source)
        yield section, draft


def _items(outline: Outline) -> _Read:
    done = lines_of_done_items(outline)
    for item in task_items(outline):
        draft = _draft(outline, item, textwrap.dedent(outline.source.between(item.line, item.end)))
        boxes = outline.boxes_in(item)
        if boxes and boxes[0].line == item.line:
            draft.is_ticked = not boxes[0].tick
        elif not boxes and item.line in done:
            draft.is_ticked = True
        number = _ITEM_NUMBER.match(item.title)
        draft.subject = item.title[number.end() :] if number else ""
        yield item, draft


_READERS = {PlanFormat.SECTIONS: _sections, PlanFormat.NUMBERED: _numbered, PlanFormat.LIST: _items}


def _section(outline: Outline, section: Section) -> Draft:
    return _draft(outline, section, outline.source.between(section.body, section.end))


def _draft(outline: Outline, part: Section | Item, text: str) -> Draft:
    boxes = outline.boxes_in(part)
    ticks = [box.tick for box in boxes if box.tick]
    return Draft(
        title=one_line(part.title or _BULLETS_AND_BOXES.sub("", text), _MAX_TITLE),
        text=text,
        line=part.line,
        is_ticked=not ticks if boxes else part.says_done,
        ticks=ticks,
    )


def _context(source: Source, parts: Sequence[Section | Item]) -> str:
    starts, ends = [0, *(part.end for part in parts)], [part.line for part in parts]
    return paragraphs(map(source.between, starts, [*ends, len(source.lines)]))


def _boxes_left_out(outline: Outline, parts: Sequence[Section | Item]) -> Iterator[str]:
    inside = {box for part in parts for box in outline.boxes_in(part)}
    if left := [box for box in outline.boxes if box.tick and box not in inside]:
        boxes = count(len(left), "empty box", "empty boxes")
        yield f"Not part of any task, so not run: {boxes}, from line {left[0].line + 1}."


def _fields_left_out(
    outline: Outline, kind: PlanFormat, read: list[tuple[Section | Item, Draft]]
) -> Iterator[str]:
    """Yield a note on the first field that is only text, because of where it is."""
    used = {
        line
        for part, task in read
        if kind is PlanFormat.SECTIONS or task.after or task.checks or task.agent or task.model
        for line in range(part.line, part.end)
    }
    for field in fields_in(outline, 0, len(outline.source.lines)):
        if field.is_usable and field.line not in used:
            yield (
                f"`{field.key.title()}:` on line {field.line + 1} is read as plain text. "
                "To make it count, put it right under a task's heading."
            )
            return
