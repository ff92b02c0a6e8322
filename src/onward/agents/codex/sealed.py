"""Taking what is encrypted for the sender's account out of a Codex session.

Encrypted items cannot be scanned for secrets, and the API may refuse them from another account.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from onward.agents.protocol import Record

ENCRYPTED = ("reasoning", "compaction", "compaction_summary")
_SUMMARY_LEFT_OUT = (
    "[Part of this conversation was compacted into an encrypted summary, which stayed on the "
    "sender's machine. Before you go on, read HANDOFF.md in the handoff directory, and look at "
    "the changes that the work has made so far.]"
)


def without_id(item: Record) -> Record:
    """Return the item without its id.

    The API refuses an item that has an id if the reasoning that came with it is missing. A call
    and its output are paired by `call_id`, which stays.
    """
    return {key: value for key, value in item.items() if key != "id"}


def unsealed_compaction(compaction: Record) -> Record:
    """Return a compaction with no ids, and with a note in place of each encrypted item.

    The compaction itself must stay: without it, Codex would send the whole history, which had
    outgrown the context. Its lists keep their length, as their metadata is matched by position.
    """
    return {
        key: [_unsealed(item) for item in value] if key.endswith("_history") else value
        for key, value in compaction.items()
        if (isinstance(value, list) if key.endswith("_history") else not _is_sealed(value))
    }


def with_compactions_restored(records: Iterable[Record]) -> Iterator[Record]:
    """Yield the records, with a compaction wherever only its event is left.

    Onward 0.1.0 left encrypted compactions out of its parcels. From one that has only a message,
    Codex makes a history of the user's requests and that message.
    """
    is_compacted = False  # since the model last answered
    for record in records:
        match record:
            case {"type": "compacted"}:
                is_compacted = True
            case {"type": "response_item", "payload": {"role": "assistant"} | {"call_id": _}}:
                is_compacted = False
            case {
                "type": "event_msg",
                "payload": {"type": "context_compacted"}
                | {"type": "item_completed", "item": {"type": "ContextCompaction"}},
            } if not is_compacted:
                is_compacted = True
                record = record | {"type": "compacted", "payload": {"message": _SUMMARY_LEFT_OUT}}
        yield record


def _unsealed(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    if item.get("type") not in ENCRYPTED and not _is_sealed(item):
        return without_id(item)
    is_summary = "compaction" in str(item.get("type"))
    text = _SUMMARY_LEFT_OUT if is_summary else "[An encrypted item was left out here.]"
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}


def _is_sealed(value: object) -> bool:
    return '"encrypted_content": "' in json.dumps(value)
