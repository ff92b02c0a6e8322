"""Where Claude Code keeps its sessions."""

import re
from collections.abc import Mapping
from pathlib import Path


def config_dir(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))


def find_transcript(session: str, folder: Path, env: Mapping[str, str]) -> Path | None:
    """Found by id, as a session stays under the folder in which it began."""
    if not re.fullmatch(r"[\w-]{1,100}", session):
        return None
    copies = list((config_dir(env) / "projects").glob(f"*/{session}.jsonl"))
    # Of two copies, Claude Code resumes the one filed under the current folder.
    here = re.sub(r"[^A-Za-z0-9]", "", str(folder))
    return min(copies, key=lambda copy: copy.parent.name.replace("-", "") != here, default=None)


def subagent_transcripts(transcript: Path) -> list[Path]:
    return sorted((transcript.with_suffix("") / "subagents").rglob("agent-*.jsonl"))
