"""Telling the three Markdown formats apart. docs/reference/plan-files.md gives the rules."""

from onward.model.plan import PlanFormat
from onward.model.task import is_valid_name
from onward.plans.reading.fields import fields_in, leading_fields
from onward.plans.reading.lists import is_done, mentions_a_list_or_background, names_a_list
from onward.plans.reading.numbered import TASK, Numbered, numbered, numbered_tasks
from onward.plans.reading.outline import Outline, Section, within


def named_sections(outline: Outline) -> list[Section]:
    return [section for section in outline.sections if section.level == 2]


def format_of(outline: Outline) -> PlanFormat:
    sections = named_sections(outline)
    if _is_clearly_ours(outline, sections):
        return PlanFormat.SECTIONS
    if tasks := numbered_tasks(outline):
        return PlanFormat.LIST if _is_part_of_a_list(outline, tasks) else PlanFormat.NUMBERED
    if not sections or _is_list(outline, sections):
        return PlanFormat.LIST
    return PlanFormat.SECTIONS


def _is_clearly_ours(outline: Outline, sections: list[Section]) -> bool:
    named = [section for section in sections if not numbered(section)]
    if len(named) * 2 <= len(sections):
        return False
    if all(map(_is_typed_as_name, sections)) and not _are_list_headings(outline, sections):
        return True
    return any(_starts_with_field(outline, section) for section in named)


def _is_typed_as_name(section: Section) -> bool:
    return section.title.islower() and is_valid_name(section.title)


def _starts_with_field(outline: Outline, section: Section) -> bool:
    """Return whether it does. Beside numbered tasks, `Model:` may just describe a database."""
    return any(field.key != "model" for field in leading_fields(outline, section))


def _are_list_headings(outline: Outline, sections: list[Section]) -> bool:
    """Return whether these are headings such as `todo`, `done` and `notes`, and not names."""
    return all(map(mentions_a_list_or_background, sections)) and any(
        names_a_list(each) and (each.children or _starts_with_list(outline, each))
        for each in sections
    )


def _is_part_of_a_list(outline: Outline, tasks: list[Numbered]) -> bool:
    """Return whether phases only divide `## High priority`, while `## Low priority` has items."""
    if any(each.kind == TASK or each.section.level <= 2 for each in tasks):
        return False
    inside = {box for each in tasks for box in outline.boxes_in(each.section)}
    lists = (each for each in named_sections(outline) if names_a_list(each) and not is_done(each))
    listed = {box for section in lists for box in outline.boxes_in(section)}
    return bool(inside & listed and listed - inside)


def _starts_with_list(outline: Outline, section: Section) -> bool:
    line = outline.first_line(section)
    return line is not None and bool(within(outline.items, line, line + 1))


def _is_list(outline: Outline, sections: list[Section]) -> bool:
    """Return whether the `##` headings only group a list's items."""
    if not outline.items or _has_fields(outline, sections):
        return False
    if any(names_a_list(each) and within(outline.items, each.line, each.end) for each in sections):
        return True
    if not any(outline.boxes_in(item) for item in outline.items):
        is_above = outline.items[0].line < sections[0].line
        return is_above and all(map(mentions_a_list_or_background, sections))
    return any(map(mentions_a_list_or_background, sections)) or _is_checklist(outline, sections)


def _has_fields(outline: Outline, sections: list[Section]) -> bool:
    """Return whether a section has a field of its own, and not as part of a list's item."""
    in_items = {line for item in outline.items for line in range(item.line, item.end)}
    lines = outline.source.lines
    return any(
        field.is_usable and not (field.line in in_items and lines[field.line][0].isspace())
        for section in sections
        for field in fields_in(outline, section.body, section.end)
    )


def _is_checklist(outline: Outline, sections: list[Section]) -> bool:
    """Decide by shape, where the headings' words do not tell. Refuse if that does not either."""
    filled = [each for each in sections if outline.first_line(each) is not None]
    lists = [each for each in filled if _starts_with_list(outline, each) or each.children]
    if len(lists) == len(filled) or not any(map(outline.boxes_in, sections)):
        return True
    if not lists or all(is_valid_name(each.title) for each in sections):
        return False
    prose = next((each for each in filled if not within(outline.items, each.line, each.end)), None)
    if not prose:
        return True
    raise outline.source.error(
        prose.line,
        "This section has only text, but others are checklists. "
        "So a task could be each section, or each item.",
        "For sections, put a line `After: none` under this heading. "
        "For items, rename this heading to `Notes`.",
    )
