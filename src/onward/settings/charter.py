"""Reading a charter file. A rule that cannot be followed is refused, never skipped."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onward.model.charter import Action, Charter, Condition, Rule
from onward.model.errors import ErrorKind, OnwardError
from onward.model.receipt import Status
from onward.model.text import one_line
from onward.model.verdict import Judgement
from onward.settings.pasted import with_likely_cause
from onward.system.files import read_bounded
from onward.system.json_files import as_list, as_text, as_texts, parse_object

MAX_BYTES = 100_000
_KEYS = (
    "task_id",
    "original_request",
    "key_decisions",
    "constraints",
    "autonomy_rules",
    "escalation_rules",
)
_ADVICE = (
    f"A charter is a JSON object, alone or in a Markdown code block, with {', '.join(_KEYS)}. "
    'A rule is {"when": "status==BLOCKED", "action": "ESCALATE"}.'
)
_FENCE = re.compile(r"(`{3,}|~{3,})([^`]*)")
_FIELD = re.compile(rf"\b({'|'.join(_KEYS).replace('_', '[-_ ]?')})\W?\s*:", re.I)
_CONDITION = re.compile(r"""\s*(status|verdict)\s*(==?|!=)\s*['"]?([\w -]+?)['"]?\s*""", re.I)


def read_charter(path: Path) -> Charter:
    try:
        data = read_bounded(path, MAX_BYTES)
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise _unusable(path, "it is not UTF-8") from error
    except (OSError, ValueError) as error:
        raise _unusable(path, error.strerror if isinstance(error, OSError) else error) from error
    return parse_charter(text, path)


def parse_charter(text: str, source: Path | str = "The charter") -> Charter:
    """Return the charter in a text that is JSON, or Markdown around a JSON block."""
    try:
        if not text.strip():
            raise ValueError("it is empty")
        if len(text) > MAX_BYTES:
            raise ValueError(f"it is longer than {MAX_BYTES:,} characters")
        text = _json_in(text)
        return _charter(parse_object(text))
    except ValueError as error:
        raise _unusable(source, with_likely_cause(str(error), text)) from error


def _unusable(source: Path | str, cause: object) -> OnwardError:
    return OnwardError(ErrorKind.BAD_CHARTER, f"{source} cannot be used: {cause}.", _ADVICE)


def _json_in(text: str) -> str:
    """Return the one block of Markdown that has a charter's fields, or else the whole text.

    Blank lines stand for what came before the block, so that an error names the file's own line.
    """
    if text.lstrip().startswith("{"):
        return text
    blocks = [block for block in _code_blocks(text) if _FIELD.search(block)]
    blocks = [block for block in blocks if block.lstrip().startswith("{")] or blocks
    if len(blocks) > 1:
        raise ValueError(f"it has {len(blocks)} JSON blocks with a charter's fields: keep one")
    return blocks[0] if blocks else text


def _code_blocks(text: str) -> Iterator[str]:
    """Yield each fenced block, after a blank line for each line before it."""
    fence, lines = "", list[str]()
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        found = _FENCE.fullmatch(line.strip())
        if not fence:
            fence, lines = found[1] if found else "", [""] * number if found else []
        elif found and found[1].startswith(fence) and not found[2]:
            yield "\n".join(lines)
            fence = ""
        else:
            lines.append(line)
    if fence:  # Markdown ends an open block with the file
        yield "\n".join(lines)


def _charter(fields: dict[str, Any]) -> Charter:
    if not fields.keys() & set(_KEYS):
        raise ValueError("it has none of a charter's fields")
    _refuse_unknown(fields, _KEYS, "a charter")
    rules = [*as_list(fields.get("escalation_rules")), *as_list(fields.get("autonomy_rules"))]
    return Charter(
        request=as_text(fields.get("original_request")),
        decisions=as_texts(fields.get("key_decisions")),
        constraints=as_texts(fields.get("constraints")),
        rules=tuple(map(_rule, rules)),
    )


def _refuse_unknown(fields: dict[str, Any], known: tuple[str, ...], of: str) -> None:
    """Raise for a field that Onward would not follow, as its writer expects it to count."""
    from difflib import get_close_matches

    for key in fields:
        if key not in known:
            meant = get_close_matches(key, known, n=1, cutoff=0.8)
            guess = f"; did you mean {meant[0]!r}?" if meant else ""
            raise ValueError(f"{one_line(key)!r} is not a field of {of}{guess}")


def _rule(rule: object) -> Rule:
    if not isinstance(rule, dict) or not {"when", "action"} <= rule.keys():
        raise ValueError(f"the rule {one_line(as_text(rule))} needs a `when` and an `action`")
    _refuse_unknown(rule, ("when", "action"), "a rule")
    action = as_text(rule["action"]).upper()
    possible = [choice.value for choice in Action if choice is not Action.POLL]
    if action not in possible:
        raise ValueError(f"the action {one_line(action)!r} is not one of {', '.join(possible)}")
    parts = re.split(r"&&|\band\b", as_text(rule["when"]), flags=re.I)
    return Rule(tuple(map(_condition, parts)), Action(action))


def _condition(text: str) -> Condition:
    found = _CONDITION.fullmatch(" ".join(text.split()))
    if not found:
        raise ValueError(f"{one_line(text)!r} does not compare `status` or `verdict` with a word")
    field, word, equal = found[1].lower(), found[3], found[2] != "!="
    if field == "status":
        value, possible = Status.spelled(word).value, [status.value for status in Status]
        known = value != Status.UNKNOWN or word.upper() == Status.UNKNOWN
    else:
        value, possible = word.lower(), [judgement.value for judgement in Judgement]
        known = value in possible
    if not known:
        raise ValueError(f"the {field} {word!r} is not one of {', '.join(possible)}")
    return Condition(field, value, equal)
