"""A task's history on its way in a parcel: redacted as it leaves, and only data when it arrives."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from onward.model.entries import (
    BaselineTaken,
    Entry,
    HandedOver,
    HoldsAccepted,
    HoldsSentBack,
    Inspected,
    LandingTried,
    MessageAdded,
    MessagesDelivered,
    QuestionAsked,
    RunEnded,
    VerdictGiven,
)
from onward.model.errors import Problem
from onward.model.history import History
from onward.model.holds import HoldKind
from onward.model.parcel import MAX_ENTRIES, Manifest, too_large
from onward.redaction.redactor import Redactor

Value = TypeVar("Value")

# Half of what a manifest may have. Past it, the oldest checks' output stays behind.
MAX_BYTES = 10_000_000


def outgoing_entries(history: History) -> list[Entry]:
    """Return the entries to send, less acceptances, and what is about this machine's parcels."""
    entries: list[Entry] = [
        replace(e, sent=None) if isinstance(e, HandedOver) else e
        for e in history.entries
        if not isinstance(e, HoldsAccepted | HoldsSentBack)
    ]
    entries = [_without_keys(e) if isinstance(e, Inspected) else e for e in entries]
    if len(entries) > MAX_ENTRIES:
        raise too_large(f"it has {len(entries):,} entries of history, and may have {MAX_ENTRIES:,}")
    excess = _size(entries) - MAX_BYTES
    for number, entry in enumerate(entries):
        if excess > 0:
            entries[number] = _without_output(entry)
            excess -= _size(entry) - _size(entries[number])
    return entries


def texts_in(entries: object) -> list[str]:
    """Return every string in the entries, for the redactor to learn secrets from."""
    found: list[str] = []

    def collect(text: str) -> str:
        found.append(text)
        return text

    _map_texts(entries, collect)
    return found


def packed(entries: list[Entry], redact: Callable[[str], str]) -> tuple[dict[str, Any], ...]:
    return tuple(map(msgspec.to_builtins, _map_texts(tuple(entries), redact)))


def redacted(value: Value, redactor: Redactor) -> Value:
    """Return a copy without secrets: those that the redactor knows, and any in the value itself."""
    redactor.learn(texts_in(value))
    return _map_texts(value, redactor.redact)


def incoming_entries(manifest: Manifest, known: History) -> list[Entry]:
    """Return the history that a parcel brings. `known` is the task's, if it was here before."""
    if manifest.history is None:
        return list(_from_requests(manifest, known))
    return list(readable_entries(manifest.history))


def without_outputs(records: Iterable[dict[str, Any]]) -> tuple[dict[str, Any], ...]:
    """Return a packed history without what its checks printed."""
    return tuple(msgspec.to_builtins(_without_output(each)) for each in readable_entries(records))


def readable_entries(records: Iterable[dict[str, Any]]) -> Iterator[Entry]:
    """Decode the entries. One of a later release is passed over, as an unknown field is."""
    for record in records:
        with suppress(msgspec.ValidationError):
            yield _without_remedies(msgspec.convert(record, Entry))


def _without_remedies(entry: Entry) -> Entry:
    """Drop a problem's remedies, so that no sender chooses a command to offer the receiver."""
    if isinstance(entry, RunEnded | LandingTried) and entry.problem:
        return replace(entry, problem=Problem(entry.problem.kind, entry.problem.message, ""))
    return entry


def _from_requests(manifest: Manifest, known: History) -> Iterator[Entry]:
    """Yield entries for the messages and the open question of a parcel that has no history."""
    unmatched, question = list(known.messages), known.open_question()
    if question and question.text == manifest.question:
        question = None  # it is still open, so no message answers it
    for request in manifest.requests:
        ours = next((each for each in unmatched if each.text == request.text), None)
        if ours:
            unmatched.remove(ours)
            message_id = ours.id
        else:
            added = MessageAdded(manifest.role, request.text, question.id if question else None)
            message_id, question = added.id, None
            yield added
        if request.delivered and not (ours and ours.delivered):
            yield MessagesDelivered((message_id,))
    still_open = known.open_question()
    if manifest.question and not (still_open and still_open.text == manifest.question):
        yield QuestionAsked(manifest.role, manifest.question)


def _without_keys(entry: Inspected) -> Inspected:
    """Blank the key of a secret's hold: a short password could be guessed from it."""
    holds = (replace(h, key="") if h.kind is HoldKind.SECRET else h for h in entry.holds)
    return replace(entry, holds=tuple(holds))


def _without_output(entry: Entry) -> Entry:
    if isinstance(entry, BaselineTaken):
        return replace(entry, checks=tuple(each.without_output() for each in entry.checks))
    if isinstance(entry, VerdictGiven):
        checks = tuple(each.without_output() for each in entry.verdict.checks)
        return replace(entry, verdict=replace(entry.verdict, checks=checks))
    return entry


def _map_texts(value: Value, change: Callable[[str], str]) -> Value:
    """Return a copy with `change` applied to every string. Members of enums are left alone."""
    changed: Any = value
    if type(value) is str:
        changed = change(changed)
    elif isinstance(value, Struct):
        changed = replace(value, **{k: _map_texts(v, change) for k, v in asdict(value).items()})
    elif isinstance(value, tuple | list):
        changed = tuple(_map_texts(each, change) for each in value)
    elif isinstance(value, dict):
        changed = {key: _map_texts(each, change) for key, each in value.items()}
    result: Value = changed
    return result


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
