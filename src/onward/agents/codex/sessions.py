"""Where Codex keeps its sessions, which it calls rollouts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from onward.agents.records import first_record, is_session_id, latest_first
from onward.system import locks
from onward.system.files import user_home

if TYPE_CHECKING:
    from onward.agents.codex.rollout import Payload

_ROLLOUTS = "rollout-*.jsonl*"  # old ones may be compressed
_headers: dict[Path, Payload] = {}  # a rollout's first line never changes


def codex_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or user_home(env) / ".codex")


def recognises(record: dict[str, object]) -> bool:
    enveloped = record.get("type") in ("session_meta", "response_item", "event_msg")
    return enveloped or "record_type" in record or {"id", "instructions"} <= record.keys()


def find_transcripts(session: str, env: Mapping[str, str]) -> list[Path]:
    if not is_session_id(session):
        return []
    name = f"rollout-????-??-??T??-??-??-{session}*.jsonl*"
    return latest_first(_rollouts(name, env))


def all_transcripts(env: Mapping[str, str]) -> Iterator[str]:
    return map(str, _rollouts(_ROLLOUTS, env))


def session_files(transcript: Path) -> list[Path]:
    return [transcript, *side_transcripts(transcript)]


def is_tool_output(line: bytes) -> bool:
    return False  # in code mode, the record with a command's output is the only one of its call


def driver(session: str, env: Mapping[str, str]) -> str | None:
    held = locks.is_locked(codex_home(env) / "thread-writer-locks" / f"{session}.lock")
    return "Codex" if held else None


def sessions_open_in(pid: int, env: Mapping[str, str]) -> list[str]:
    import psutil

    files = (Path(each.path) for each in psutil.Process(pid).open_files())
    return [path.stem for path in files if path.parent.name == "thread-writer-locks"]


def side_transcripts(transcript: Path) -> list[Path]:
    """Return the rollouts of the session's subagents. Each one names its parent."""
    children: dict[str | None, list[Path]] = {}
    for path in _later_rollouts(transcript):
        children.setdefault(_header(path).parent, []).append(path)
    family = [transcript]
    for member in family:
        family += children.pop(_header(member).id, [])
    return family[1:]


def _rollouts(pattern: str, env: Mapping[str, str]) -> Iterator[Path]:
    for folder in ("sessions", "archived_sessions"):
        yield from (codex_home(env) / folder).rglob(pattern)


def _later_rollouts(transcript: Path) -> Iterator[Path]:
    """Yield the other rollouts of the transcript's day and of later days.

    They are filed as sessions/YYYY/MM/DD, so earlier days need not be listed.
    """
    day = transcript.parent
    dated = len(day.parents) > 2 and day.parents[2].name == "sessions"
    days = [other for other in day.parents[2].glob("*/*/*") if other >= day] if dated else [day]
    return (path for each in days for path in sorted(each.glob(_ROLLOUTS)) if path != transcript)


def _header(path: Path) -> Payload:
    from onward.agents.codex.rollout import Line, Payload

    if path not in _headers and (line := first_record(path, Line)) and line.payload:
        _headers[path] = line.payload
    return _headers.get(path) or Payload()
