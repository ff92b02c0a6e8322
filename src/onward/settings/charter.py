"""Reading a charter file. A rule that cannot be followed is refused, never skipped."""

import re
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
    f"A charter is a JSON object with {', '.join(_KEYS)}. "
    'A rule is {"when": "status==BLOCKED", "action": "ESCALATE"}.'
)
_CONDITION = re.compile(r"""\s*(status|verdict)\s*(==?|!=)\s*['"]?([\w -]+?)['"]?\s*""", re.I)


def read_charter(path: Path) -> Charter:
    data = b""
    try:
        data = read_bounded(path, MAX_BYTES)
        return _charter(parse_object(data))
    except (OSError, ValueError) as error:
        complaint = str(error.strerror if isinstance(error, OSError) else error)
        cause = with_likely_cause(complaint, data.decode("utf-8-sig", errors="replace"))
        raise OnwardError(
            ErrorKind.BAD_CHARTER, f"{path} cannot be used: {cause}.", _ADVICE
        ) from error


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
