"""Making a CI job's log or a comment fit to be stored and shown to an agent."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from onward.actions.pull._sight import failure_key
from onward.forges.protocol import Forge
from onward.model.feedback import Feedback, FeedbackKind
from onward.model.pull import Check
from onward.model.text import harmless, one_line, shorten
from onward.redaction.scanning import mask_thoroughly

_FETCHED_BYTES, _KEPT_CHARACTERS = 200_000, 12_000
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()]?[0-~])")
_TIME_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
# Outside code, the page hides HTML comments. So one could say what no reviewer has read.
_CODE_OR_HIDDEN = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]*`)|<!--.*?-->", re.DOTALL)
_NO_LOG = "Its log is not available. It has expired, is on another service, or may not be read."


def failure_of(forge: Forge, head: str, check: Check, known: Iterable[str]) -> Feedback:
    """Return a failed job with the end of its log."""
    log = _up_to_last_error(_plain(forge.log_of(check, _FETCHED_BYTES) or ""))
    parts = (_safe(_plain(check.summary), known, 2000), _safe(log, known) or _NO_LOG)
    return Feedback(
        key=failure_key(head, check),
        kind=FeedbackKind.FAILURE,
        source=one_line(_safe(check.name, known), 300),
        text="\n\n".join(filter(None, parts)),
    )


def redacted(comment: Feedback, known: Iterable[str]) -> Feedback:
    text = _safe(_plain(_CODE_OR_HIDDEN.sub(r"\1", comment.text)), known)
    return replace(comment, text=text, place=one_line(_safe(comment.place, known), 300))


def _plain(text: str) -> str:
    """Drop escape codes and time stamps, which could split a secret and so hide it."""
    lines = _TIME_STAMP.sub("", _ESCAPES.sub("", text)).replace("\r\n", "\n").split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _up_to_last_error(log: str) -> str:
    """Drop the clean-up that follows the last line which the runner has marked as an error."""
    before, mark, after = log.rpartition("\n##[error]")
    return before + mark + "\n".join(after.split("\n")[:20]) if mark else log


def _safe(text: str, known: Iterable[str], limit: int = _KEPT_CHARACTERS) -> str:
    """Redact first and cut afterwards, as no rule would know half a secret."""
    return shorten(harmless(mask_thoroughly(text, known)), limit).strip() if text.strip() else ""
