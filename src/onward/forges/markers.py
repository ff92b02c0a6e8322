"""What is hidden in comments: superwork's state and review marker, and Onward's own records."""

import json
import math
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from onward.model.closing_keywords import closing_nothing
from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import Digest, Id
from onward.model.text import encodable, harmless

State = dict[str, Any]

SHARED_FIELDS = frozenset(
    """column implementStatus branch pr prMergedAt color prMerged autoReview reviewPassed specFile
    planFile prototypeFile handoffBundleKey handoffFrom handoffRequestFrom handoffRequestError
    handoffAttachmentId""".split()
)
# Old comments have these fields, which mean something on one machine only.
_LOCAL_FIELDS = frozenset(
    """sessionId implementSessionId testSessionId prototypeSessionId reviewSessionId profilePath
    brainstormProfilePath testProfilePath prototypeProfilePath worktreePath prDiffFile""".split()
)
REVIEW = "<!-- spx:review=1 -->"
MAX_STATE = 100_000

_STATE = re.compile(r"\ufeff?\s*(?:<!--\s*spx-state\s*(?:-->\s*)?)?(?=\{)")
_OWN_STATE = re.compile(r"<!-- onward-state\s+(?=\{)")
_OWN_OFFER = re.compile(r"<!-- onward-offer\s+(\{[^<>]{1,5000}\})\s+-->")
_OFFER = re.compile(rf"\s*{_OWN_OFFER.pattern}\s*\Z")
_REVIEWED = re.compile(r"<!-- onward-reviewed ([0-9a-f]{40,64}) -->\s*\Z")


class OfferRecord(Struct, frozen=True):
    parcel: Id
    attachment: int | None  # None if the parcel is a git ref
    sha256: Digest
    sender: str
    to: str
    assignees: tuple[str, ...]  # the earlier ones, to restore if the offer is recalled
    format: int = 1


def state_in(body: str) -> State | None:
    """Return the state that a comment starts with, if any. One quoted further in does not count."""
    start = _STATE.match(body) if len(body) <= MAX_STATE else None
    with suppress(ValueError, RecursionError):
        decoder = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
        state = decoder.raw_decode(body, start.end())[0] if start else {}
        if not SHARED_FIELDS.isdisjoint(state) and _is_shallow(state):
            kept = ((k, v) for k, v in state.items() if k not in _LOCAL_FIELDS and v != "")
            return {k: encodable(v) if isinstance(v, str) else v for k, v in kept}
    return None


def state_comment(state: State) -> str:
    comment = f"<!-- spx-state\n{_hidden(state)}\n-->"
    if len(comment) > MAX_STATE:  # the forge would take it, but every reader would skip it
        message = f"The issue's state would be longer than {MAX_STATE:,} characters."
        raise OnwardError(ErrorKind.STATE_TOO_LONG, message, "Shorten its latest state comment.")
    return comment


def own_state_in(body: str) -> State | None:
    """Return the state in Onward's one comment on an issue, or None for any other comment."""
    start = _OWN_STATE.match(body)
    return (state_in(body[start.end() :]) or {}) if start else None


def own_comment(number: int, state: State, offer: OfferRecord | None) -> str:
    hidden = f"<!-- onward-state\n{_hidden(state)}\n-->\n"
    if offer:
        return hidden + offer_comment(offer_text(number, offer.to), offer)
    branch = re.sub(r"[`<>\s]", "", harmless(str(state.get("branch", ""))))
    where = f"The work on this issue is on the branch `{branch}`. " if branch else ""
    return f"{hidden}{where}Onward keeps this comment up to date."


def offer_text(number: int, to: str) -> str:
    return (
        f"@{to}, this issue is handed over to you, with its uncommitted work and its "
        f"sessions. In your clone, run:\n\n```sh\nonward take {number}\n```"
    )


def offer_in(body: str) -> OfferRecord | None:
    return _offer_record(_OFFER.match(body, max(body.rfind("<!--"), 0)))


def own_offer_in(body: str) -> OfferRecord | None:
    """Return the offer in Onward's one comment, even if somebody has added a note below it."""
    return _offer_record(_OWN_OFFER.search(body))


def _offer_record(found: re.Match[str] | None) -> OfferRecord | None:
    with suppress(ValueError):
        return msgspec.json.decode(found[1], type=OfferRecord) if found else None
    return None


def offer_comment(text: str, record: OfferRecord) -> str:
    return f"{text}\n\n<!-- onward-offer\n{_hidden(msgspec.to_builtins(record))}\n-->"


def reviewed_commit(body: str) -> str | None:
    found = _REVIEWED.search(body[-200:]) if body.startswith(REVIEW) else None
    return found[1] if found else None


def review_comment(text: str, commit: str) -> str:
    # When Gitea merges a pull request, it also acts on the keywords in its comments.
    return f"{REVIEW}\n{closing_nothing(inert(text))}\n\n<!-- onward-reviewed {commit} -->"


def marked(body: str, name: str) -> str | None:
    """Return the value of a marker in an issue's body, such as `plan`."""
    found = re.findall(rf"<!--\s*spx:{name}=(\S{{1,500}}?)\s*-->", body)
    return str(found[-1]) if found else None


def marker(name: str, value: str) -> str:
    return f"<!-- spx:{name}={value} -->"


def without_nonce(body: str) -> str:
    """Return an issue's body without the id that Onward filed it under."""
    return re.sub(r"\n{0,2}<!-- spx:nonce=\w+ -->", "", body)


def inert(text: str) -> str:
    """Return the text with any hidden marker broken up.

    An agent's words are posted under the user's name, where a marker would be believed.
    """
    return harmless(text).replace("<!--", "<! --")


def _is_shallow(value: object, levels: int = 100) -> bool:
    """Return whether the value is nested less than `levels` deep.

    A value that can only just be read could not be written back.
    """
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels > 0 and all(_is_shallow(each, levels - 1) for each in inner)


def _finite(spelled: str) -> float | None:
    """Parse a number, with None for NaN and Infinity, as JavaScript writes them.

    Written back as they are, they would not be JSON.
    """
    return number if math.isfinite(number := float(spelled)) else None


def _hidden(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return re.sub("[<>&\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)
