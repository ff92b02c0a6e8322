"""What is hidden in comments: superwork's state and review marker, and Onward's own records."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from onward.model.parcel import Digest, Id
from onward.model.text import harmless

State = dict[str, Any]

SHARED_FIELDS = frozenset(
    """column implementStatus branch pr prMergedAt color prMerged autoReview reviewPassed specFile
    planFile prototypeFile handoffBundleKey handoffFrom handoffRequestFrom handoffRequestError
    handoffAttachmentId""".split()
)
# Old comments have them. They mean something on one machine only.
_LOCAL_FIELDS = frozenset(
    """sessionId implementSessionId testSessionId prototypeSessionId reviewSessionId profilePath
    brainstormProfilePath testProfilePath prototypeProfilePath worktreePath prDiffFile""".split()
)
REVIEW = "<!-- spx:review=1 -->"
MAX_STATE = 100_000

_STATE = re.compile(r"\ufeff?\s*(?:<!--\s*spx-state\s*(?:-->\s*)?)?(?=\{)")
_OFFER = re.compile(r"\s*<!-- onward-offer\s+(\{[^<>]{1,5000}\})\s+-->\s*\Z")
_REVIEWED = re.compile(r"<!-- onward-reviewed ([0-9a-f]{40,64}) -->\s*\Z")


class OfferRecord(Struct, frozen=True):
    parcel: Id
    attachment: int
    sha256: Digest
    sender: str
    to: str
    assignees: tuple[str, ...]  # as they were, for when it is taken back
    format: int = 1


def state_in(body: str) -> State | None:
    """Only at a comment's start, so that one which quotes a state is none."""
    start = _STATE.match(body) if len(body) <= MAX_STATE else None
    with suppress(ValueError, RecursionError):
        state = json.JSONDecoder().raw_decode(body, start.end())[0] if start else {}
        if not SHARED_FIELDS.isdisjoint(state):
            return {k: v for k, v in state.items() if k not in _LOCAL_FIELDS and v != ""}
    return None


def state_comment(state: State) -> str:
    return f"<!-- spx-state\n{_hidden(state)}\n-->"


def offer_in(body: str) -> OfferRecord | None:
    found = _OFFER.match(body, max(body.rfind("<!--"), 0))
    with suppress(ValueError):
        return msgspec.json.decode(found[1], type=OfferRecord) if found else None
    return None


def offer_comment(text: str, record: OfferRecord) -> str:
    return f"{text}\n\n<!-- onward-offer\n{_hidden(msgspec.to_builtins(record))}\n-->"


def reviewed_commit(body: str) -> str | None:
    found = _REVIEWED.search(body[-200:]) if body.startswith(REVIEW) else None
    return found[1] if found else None


def review_comment(text: str, commit: str) -> str:
    return f"{REVIEW}\n{inert(text)}\n\n<!-- onward-reviewed {commit} -->"


def marked(body: str, name: str) -> str | None:
    """The value of a marker in an issue's body, such as `plan`."""
    found = re.findall(rf"<!--\s*spx:{name}=(\S{{1,500}}?)\s*-->", body)
    return str(found[-1]) if found else None


def marker(name: str, value: str) -> str:
    return f"<!-- spx:{name}={value} -->"


def inert(text: str) -> str:
    """An agent's words are posted under the user's name, where a marker would be believed."""
    return harmless(text).replace("<!--", "<! --")


def _hidden(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return re.sub("[<>&\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)
