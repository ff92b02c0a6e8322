"""Where Claude Code keeps its sessions."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from onward.agents.records import first_record, is_session_id, latest_first
from onward.system.files import user_home

# Inside a string the quotes would be escaped, so these can only be the record's own.
_TOOL_OUTPUT = re.compile(rb'"role":"user","content":\[\{"(?:tool_use_id|type":"tool_result)"')


class _Header(Struct, rename="camel"):
    session_id: str = ""


class _Registration(Struct, rename="camel"):
    """Claude Code's own note of a live process. It stays behind when the process is killed."""

    pid: int
    session_id: str = ""
    proc_start: str = ""


def config_dir(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or user_home(env) / ".claude")


def recognises(record: dict[str, object]) -> bool:
    spoken = record.get("type") in ("user", "assistant") and "message" in record
    return spoken or "sessionId" in record


def find_transcripts(session: str, env: Mapping[str, str]) -> list[Path]:
    """Return the transcripts whose session id starts with `session`, the latest first.

    Every project is searched, as a session stays filed under the folder in which it began.
    """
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


def session_files(transcript: Path) -> list[Path]:
    inside = (path for path in transcript.with_suffix("").rglob("*") if not path.is_symlink())
    found = (transcript, *side_transcripts(transcript), *filter(Path.is_file, inside))
    return list(dict.fromkeys(found))


def all_transcripts(env: Mapping[str, str]) -> Iterator[str]:
    projects = str(config_dir(env) / "projects")
    for folder, inner, names in os.walk(projects):
        inner[:] = [name for name in inner if name not in ("tool-results", "memory")]
        is_project = folder.rpartition("/")[0] == projects
        for name in names:
            if name == "calls.jsonl.record" or (
                name.endswith(".jsonl") and (is_project or name.startswith("agent-"))
            ):
                yield f"{folder}/{name}"


def is_tool_output(line: bytes) -> bool:
    return _TOOL_OUTPUT.search(line, 0, 500) is not None


def driver(session: str, env: Mapping[str, str]) -> str | None:
    from onward.system import processes

    for path in (config_dir(env) / "sessions").glob("*.json"):
        noted = first_record(path, _Registration)
        if noted and noted.session_id == session and (live := processes.identify(noted.pid)):
            # On Linux both sides note the start time in ticks. Elsewhere only the pid is compared.
            if not noted.proc_start.isdigit() or live.started.endswith(f":{noted.proc_start}"):
                return f"Claude Code (process {noted.pid})"
    return None


def sessions_open_in(pid: int, env: Mapping[str, str]) -> list[str]:
    noted = first_record(config_dir(env) / "sessions" / f"{pid}.json", _Registration)
    return [noted.session_id] if noted and noted.session_id else []
