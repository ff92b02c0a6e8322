"""A Codex session on its way to another machine."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from onward.agents.codex import sealed
from onward.agents.codex.sessions import codex_home, find_transcripts, session_files
from onward.agents.protocol import Record
from onward.agents.records import first_record, whole_lines
from onward.model.options import AgentOptions

_NAME = re.compile(r"rollout-(\d{4})-(\d\d)-(\d\d)T\d\d-\d\d-\d\d-[0-9a-f-]{36}\.jsonl")
# The system prompt and tools, and a pointer into a file whose lines now stand in this one.
_NOT_IN_THE_HEADER = ("base_instructions", "dynamic_tools", "history_base")

has_plain_lines = False


def luggage(transcript: Path, env: Mapping[str, str]) -> dict[str, Path]:
    return {path.name.removesuffix(".zst"): path for path in session_files(transcript)}


def lines(path: Path, env: Mapping[str, str]) -> Iterator[bytes]:
    return _with_inherited(path, env, None)


def _with_inherited(path: Path, env: Mapping[str, str], end: int | None) -> Iterator[bytes]:
    """Yield a rollout's lines, with those that a fork inherits from its parent.

    A fork stores only a byte offset into its parent.
    """
    own = whole_lines(path, end)
    yield next(own, b"")
    match first_record(path, dict[str, Any]):
        case {"payload": {"history_base": {"thread_id": str(parent), "end_byte_offset": int(at)}}}:
            found = find_transcripts(parent, env)
            if not found:
                raise FileNotFoundError(
                    2, f"The session that it was forked from, {parent}, is gone"
                )
            inherited = _with_inherited(found[0], env, at)
            next(inherited)
            yield from inherited
    yield from own


def place(name: str, session: str, folder: Path, env: Mapping[str, str]) -> Path | None:
    named = _NAME.fullmatch(name)
    return codex_home(env).joinpath("sessions", *named.groups(), name) if named else None


def portable(record: Record) -> Record | None:
    """Return the record without what is valid only for the sender, or None to drop it."""
    match record:
        case {"type": "response_item", "payload": {"type": kind}} if kind in sealed.ENCRYPTED:
            return None
        case {"type": "response_item", "payload": dict(item)}:
            return record | {"payload": sealed.without_id(item)}
        case {"type": "compacted", "payload": dict(compaction)}:
            return record | {"payload": sealed.unsealed_compaction(compaction)}
        case {"payload": {"type": "thread_settings_applied"}}:  # permissions and provider
            return None
        case {"type": "session_meta", "payload": dict(header)}:
            kept = {key: value for key, value in header.items() if key not in _NOT_IN_THE_HEADER}
            return record | {"payload": kept}
    return record


def owner_address(record: Record) -> str | None:
    return None


def mended(records: Iterable[Record]) -> Iterable[Record]:
    return sealed.with_compactions_restored(records)


def settled(record: Record, options: AgentOptions, env: Mapping[str, str]) -> Record:
    """Give the header the receiver's model provider.

    Codex will not resume a session whose provider it does not know.
    """
    match record:
        case {"type": "session_meta", "payload": dict(header)}:
            return record | {"payload": header | {"model_provider": _provider(options, env)}}
    return record


def identity(record: Record) -> str | None:
    match record:
        case {"type": "response_item", "payload": {"type": kind} as item} if (
            kind not in sealed.ENCRYPTED
        ):
            return f"{record.get('timestamp')} {kind} {item.get('call_id') or item.get('role')}"
    return None


def model_in(record: Record) -> str | None:
    match record:
        case {"type": "turn_context", "payload": {"model": str(model)}}:
            return model
    return None


def stand_in_for(block: dict[str, Any]) -> Record | None:
    return None


def _provider(options: AgentOptions, env: Mapping[str, str]) -> str:
    for file in filter(None, (options.profile, f"{codex_home(env)}/config.toml")):
        with suppress(OSError, ValueError, KeyError):
            return str(tomllib.loads(Path(file).read_text("utf-8-sig"))["model_provider"])
    return "openai"
