"""Where Codex keeps its sessions, which it calls rollouts."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from onward.agents.records import RecordDecoder


class _Meta(Struct):
    id: str = ""
    parent_thread_id: str | None = None


class _Header(Struct):
    payload: _Meta


def codex_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))


def find_transcript(session: str, folder: Path, env: Mapping[str, str]) -> Path | None:
    if not re.fullmatch(r"[\w-]{1,100}", session):
        return None
    return next((codex_home(env) / "sessions").rglob(f"rollout-*-{session}.jsonl"), None)


def subagent_transcripts(transcript: Path) -> list[Path]:
    """A subagent's rollout names its parent, and is named after a later start."""
    root = next((up for up in transcript.parents[:4] if up.name == "sessions"), None)
    near = root.rglob("rollout-*.jsonl") if root else transcript.parent.glob("rollout-*.jsonl")
    start = transcript.name[: len("rollout-2026-01-01")]
    later = [path for path in near if path.name >= start and path != transcript]
    metas = {path: meta for path in later if (meta := _meta(path))}
    found = [transcript]
    for path in found:
        parent = metas.pop(path, None) or _meta(path)
        found += [child for child in metas if parent and metas[child].parent_thread_id == parent.id]
    return found[1:]


def _meta(path: Path) -> _Meta | None:
    try:
        with path.open("rb") as file:
            header = RecordDecoder(_Header).decode(file.readline())
    except OSError:
        return None
    return header.payload if header else None
