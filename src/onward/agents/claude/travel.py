"""A Claude Code session on its way to another machine."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from onward.agents.claude.moving import project_dir
from onward.agents.claude.sessions import config_dir, session_files
from onward.agents.protocol import Record
from onward.agents.records import whole_lines
from onward.model.options import AgentOptions

# Records that are not sent: the log of requests, and those that would choose a folder, a mode or
# files to write on resuming.
_NOT_SENT = (
    "api-request",
    "file-history",
    "worktree-state",
    "mode",
    "permission-mode",
    "agent-setting",
)
# These attachments are links in the chain of records, so they are emptied instead of dropped.
_EMPTIED = ("prompt_snapshot", "command_permissions", "model")
# Fields that are dropped. With `requestedModel`, or a `model` attachment, the session would resume
# on a model of the sender's own gateway.
_NOT_IN_A_RECORD = ("permissionMode", "requestedModel")
_OWNER = re.compile(r"(email address is )([^\s@]+@[\w-]+(?:\.[\w-]+)*)")
_SLUG = re.compile(rb'"slug":"([\w-]{1,100})"')

has_plain_lines = True


def luggage(transcript: Path, env: Mapping[str, str]) -> dict[str, Path]:
    files, folder = {"transcript.jsonl": transcript}, transcript.with_suffix("")
    for path in session_files(transcript)[1:]:
        inside = path.is_relative_to(folder)
        files[f"side/{path.relative_to(folder)}" if inside else f"beside/{path.name}"] = path
    home = config_dir(env)
    for kind, paths in {
        "tasks": (home / "tasks" / transcript.stem).glob("*.json"),
        "plans": _plans_named_in(transcript, home / "plans"),
    }.items():
        files |= {f"{kind}/{path.name}": path for path in sorted(paths) if path.is_file()}
    return files


def _plans_named_in(transcript: Path, folder: Path) -> list[Path]:
    if not (plans := list(folder.glob("*.md"))):
        return []
    naming = (line for line in whole_lines(transcript) if b'"slug":"' in line)  # faster than `re`
    slugs = {found[1].decode() for line in naming if (found := _SLUG.search(line))}
    return [plan for plan in plans if plan.stem in slugs]


def lines(path: Path, env: Mapping[str, str]) -> Iterator[bytes]:
    return whole_lines(path)


def place(name: str, session: str, folder: Path, env: Mapping[str, str]) -> Path | None:
    project, (kind, _, rest) = project_dir(folder, env), name.partition("/")
    if name == "transcript.jsonl":
        return project / f"{session}.jsonl"
    places = {
        "side": (r".+", project / session),
        "beside": (r"agent-[\w-]+\.jsonl", project),
        "tasks": (r"[\w.-]+\.json", config_dir(env) / "tasks" / session),
        "plans": (r"[\w-]+\.md", config_dir(env) / "plans"),
    }
    return (
        places[kind][1] / rest if kind in places and re.fullmatch(places[kind][0], rest) else None
    )


def portable(record: Record) -> Record | None:
    """Return the record without the sender's system prompt, model, permissions and address.

    The receiver's own take their place. A record that must not travel at all gives None. The ids
    that bind the session to an account stay: whether another may resume it is Claude Code's rule.
    """
    match record:
        case {"type": str(kind)} if kind.startswith(_NOT_SENT) and "uuid" not in record:
            return None
        case {"attachment": {"type": kind}} if kind in _EMPTIED:
            kept = {key: value for key, value in record.items() if key != "rendered"}
            return kept | {"attachment": {"type": "command_permissions", "allowedTools": []}}
        case {"attachment": {"type": "session_context"}}:
            record = _without_address(record)
    if record.keys().isdisjoint(_NOT_IN_A_RECORD):
        return record
    return {key: value for key, value in record.items() if key not in _NOT_IN_A_RECORD}


def _without_address(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_address(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_address(inner) for inner in value]
    return _OWNER.sub(r"\1not known", value) if isinstance(value, str) else value


def owner_address(record: Record) -> str | None:
    match record:
        case {"attachment": {"type": "session_context", "context": {"userEmail": str(text)}}}:
            return found[2] if (found := _OWNER.search(text)) else None
    return None


def mended(records: Iterable[Record]) -> Iterable[Record]:
    return records


def settled(record: Record, options: AgentOptions, env: Mapping[str, str]) -> Record:
    return record


def identity(record: Record) -> str | None:
    return str(record.get("uuid")) if record.get("type") in ("user", "assistant") else None


def model_in(record: Record) -> str | None:
    match record:
        case {"message": {"model": str(model)}} if model != "<synthetic>":
            return model
    return None


def stand_in_for(block: dict[str, Any]) -> Record | None:
    if block.get("type") in ("thinking", "redacted_thinking"):
        return {"type": "text", "text": "[Reasoning was removed here, as it held a secret.]"}
    return None
