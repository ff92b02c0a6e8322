"""Where Claude Code keeps its sessions."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from onward.agents.records import first_record, is_session_id, latest_first


class _Header(Struct, rename="camel"):
    session_id: str = ""


def config_dir(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))


def recognises(record: dict[str, object]) -> bool:
    spoken = record.get("type") in ("user", "assistant") and "message" in record
    return spoken or "sessionId" in record


def find_transcripts(session: str, env: Mapping[str, str]) -> list[Path]:
    """By id alone, as a session stays filed under the folder in which it began."""
    projects = config_dir(env) / "projects"
    return latest_first(projects.glob(f"*/{session}*.jsonl") if is_session_id(session) else ())


def side_transcripts(transcript: Path) -> list[Path]:
    subagents = transcript.with_suffix("") / "subagents"
    # Version 2.0 kept subagents beside their session, not in a folder of its own.
    beside = (
        path
        for path in transcript.parent.glob("agent-*.jsonl")
        if first_record(path, _Header) == _Header(transcript.stem)
    )
    compactions = subagents.glob("model-calls/calls.jsonl.record")
    return sorted((*subagents.rglob("agent-*.jsonl"), *beside, *compactions))
