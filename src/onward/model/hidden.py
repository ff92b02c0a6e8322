"""The note that stands in for a hidden check's command and output, and names their record."""

import re

import msgspec

_OPENING = "Only the user can see its command and output"
NOTE = re.compile(rf"{_OPENING} \(record (?P<task>[\w-]{{1,64}})\.(?P<name>[0-9a-f]{{12}})\)\.")


def note_about(task_id: str, record: str) -> str:
    return f"{_OPENING} (record {task_id}.{record})."


def mentions_a_hidden_check(value: object) -> bool:
    """Return whether any text in a report, or in any other value, has such a note."""
    try:
        return _OPENING.encode() in msgspec.json.encode(value)
    except UnicodeError:
        return _OPENING in repr(value)
