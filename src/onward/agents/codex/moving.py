"""Telling a Codex session that its folder is another."""

import json
from pathlib import Path
from typing import Any

from onward.agents.records import RecordDecoder
from onward.system.json_lines import Tail

_SETTINGS = "thread_settings_applied"


def refile(transcript: Path, folder: Path) -> Path:
    """Append settings that give the session its new folder, and return the transcript.

    Codex resumes in the folder of its last settings. They are appended, as Codex does itself: a
    fork refers to its parent by byte offset, so nothing before them may move.
    """
    settings, ordinal = _last_settings(transcript)
    old = settings and settings["payload"]["thread_settings"].get("cwd")
    if settings and old and old != str(folder) and transcript.suffix == ".jsonl":
        record = settings | ({} if ordinal is None else {"ordinal": ordinal + 1})
        before, after = (json.dumps(path)[:-1] for path in (old, str(folder)))
        with transcript.open("r+b") as file:
            file.seek(-1, 2)
            gap = b"" if file.read(1) == b"\n" else b"\n"
            line = json.dumps(record, separators=(",", ":")).replace(before, after)
            file.write(gap + line.encode() + b"\n")
    return transcript


def _last_settings(transcript: Path) -> tuple[dict[str, Any] | None, int | None]:
    """Return the last settings record, and the last record's number if records are numbered."""
    settings, ordinal, decoder = None, None, RecordDecoder(dict[str, Any])
    for record in filter(None, map(decoder.decode, Tail(transcript).lines(to_the_end=True))):
        match record:
            case {"payload": {"type": kind, "thread_settings": dict()}} if kind == _SETTINGS:
                settings = record
        ordinal = record["ordinal"] if isinstance(record.get("ordinal"), int) else ordinal
    return settings, ordinal
