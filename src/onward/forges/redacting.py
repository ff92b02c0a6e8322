"""Removing secrets from a request to a forge. Every request that has text passes through here."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from onward.forges import markers

# Onward rewrites a pull request's text between these markers, and leaves the rest as it is.
VERDICT = "<!-- onward-verdict -->", "<!-- /onward-verdict -->"
# Fields that name something on the forge. Any other field counts as text.
_REFERENCES = frozenset("assignees base Do head head_commit_id sha state".split())
# Onward's own records. Their ids look like keys, and must arrive unchanged.
_RECORD = re.compile(
    r"(<!-- onward-offer\n\{[^<>\n]*\}\n-->\Z|<!-- onward-reviewed [0-9a-f]{40,64} -->"
    r"|<!-- spx:(?:review=1|nonce=[0-9a-f]{12}|plan=\S+\.md) -->|<!-- /?onward-verdict -->"
    r"|\A<!-- onward-state\n\{[^<>\n]*\}\n-->"
    r"|<!-- onward-reply(?: [0-9a-f]{12})+ -->\Z"
    r"|\nChecked at [0-9a-f]{40,64}\.\n)"
)


def redacted_fields(
    fields: Mapping[str, Any], known: Callable[[], Iterable[str]], *, is_edit: bool
) -> dict[str, Any]:
    """Return the request's fields with the secrets in their text masked."""
    return {
        name: _redacted(value, tuple(known()), is_edit=is_edit)
        if isinstance(value, str) and name not in _REFERENCES
        else value
        for name, value in fields.items()
    }


def _redacted(text: str, known: tuple[str, ...], *, is_edit: bool) -> str:
    if re.fullmatch(r"<!-- spx-state\n[^<>\n]*\n-->", text) and markers.state_in(text):
        return text
    before, start, rest = text.partition(VERDICT[0])
    ours, end, after = rest.partition(VERDICT[1])
    if is_edit and end:  # people wrote the rest, and the forge has it already
        return f"{before}{start}{_around_records(ours, known)}{end}{after}"
    return _around_records(text, known)


def _around_records(text: str, known: tuple[str, ...]) -> str:
    from onward.redaction.scanning import mask_thoroughly

    parts = _RECORD.split(text)
    parts[::2] = [mask_thoroughly(part, known) if part.strip() else part for part in parts[::2]]
    return "".join(parts)
