"""superwork's `spx-handoff-issue-N.tgz`: sessions alone, for work that is on a pushed branch."""

import io
import re
import shutil
import tarfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Number
from onward.model.options import AgentName
from onward.model.parcel import (
    RELATIVE_PATH,
    BadParcelError,
    Label,
    Manifest,
    PackedSession,
    RelativePath,
    SessionId,
    session_member,
)
from onward.model.role import Role
from onward.model.text import one_line
from onward.model.verdict import Finding
from onward.parcels import archive

_MANIFEST = "handoff.json"
# The field under which superwork stores each session, in a bundle and in its local state.
SESSION_FIELDS = {
    (AgentName.CLAUDE, Role.BRAINSTORM): "sessionId",
    (AgentName.CLAUDE, Role.IMPLEMENT): "implementSessionId",
    (AgentName.CLAUDE, Role.TEST): "testSessionId",
    (AgentName.CODEX, Role.REVIEW): "reviewSessionId",
}


class ClaudeSession(Struct):
    id: SessionId
    kind: Literal["brainstorm", "implement", "test"]


class CodexSession(Struct, rename="camel"):
    id: SessionId
    rel_path: RelativePath


class Bundle(Struct, kw_only=True, rename="camel"):
    """The manifest of superwork's bundle.

    Its `profiles` are paths that would become settings, so they are never read.
    """

    version: int
    issue: Number
    sender: Label = msgspec.field(name="from", default="")
    branch: Label | None = None
    claude: Annotated[list[ClaudeSession], Meta(max_length=100)] = []
    codex: Annotated[list[CodexSession], Meta(max_length=100)] = []


def bundle_name(number: int) -> str:
    return f"spx-handoff-issue-{number}.tgz"


def is_bundle(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        return opened.read(2) == b"\x1f\x8b"
    return False


def write_bundle(
    manifest: Manifest, members: Mapping[str, Path], number: int, file: Path
) -> list[Finding]:
    """Write superwork's bundle, and return a finding for each session that it has no place for."""
    latest = {each.role: (index, each) for index, each in enumerate(manifest.sessions)}
    fitting = [
        (index, each)
        for index, each in latest.values()
        if (each.agent, each.role) in SESSION_FIELDS
    ]
    carried = [each for _, each in fitting]
    text = _manifest_text(manifest, carried, number)
    with tarfile.open(file, "w:gz", compresslevel=3) as tar:
        tar.addfile(_header(_MANIFEST, len(text)), io.BytesIO(text))
        for index, session in fitting:
            for name, place in _places(session):
                with (path := members[session_member(index, name)]).open("rb") as content:
                    tar.addfile(_header(place, path.stat().st_size), content)
    return [
        Finding(
            "missing_session",
            f"superwork has no place for {each.agent}'s {each.role} session {each.id}.",
        )
        for each in manifest.sessions
        if each not in carried
    ]


def read_bundle(file: Path, scratch: Path) -> tuple[Bundle, dict[str, Path]]:
    """Return the bundle's manifest, and a file for each member.

    Members are copied to names of our own, and never extracted by theirs.
    """
    files: dict[str, Path] = {}
    with archive.gzipped_tar(file) as members:
        for spelled, content in members:
            name = spelled.removeprefix("./")
            if not re.match(RELATIVE_PATH, name) or name in files:
                raise BadParcelError(
                    f"the member {one_line(name)!r} has a name that is not allowed"
                )
            files[name] = scratch / f"spx-{len(files)}"
            with files[name].open("wb") as copy:
                shutil.copyfileobj(content, copy)
    return _described(files), files


def sessions_in(
    bundle: Bundle, files: Mapping[str, Path]
) -> Iterator[tuple[AgentName, Role, str, dict[str, Path]]]:
    """Yield each session with its files, by the names that a parcel would give them.

    A session that is missing from the bundle has no files.
    """
    for each in bundle.claude:
        yield AgentName.CLAUDE, Role(each.kind), each.id, _claude_files(each.id, files)
    for rollout in bundle.codex:
        path = files.get(f"codex/{rollout.rel_path}")
        named = {Path(rollout.rel_path).name: path} if path else {}
        yield AgentName.CODEX, Role.REVIEW, rollout.id, named


def _manifest_text(manifest: Manifest, sessions: list[PackedSession], number: int) -> bytes:
    claude = [each for each in sessions if each.agent is AgentName.CLAUDE]
    codex = [each for each in sessions if each.agent is AgentName.CODEX]
    described = {
        "version": 1,
        "issue": number,
        "from": manifest.sender,
        "createdAt": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "branch": manifest.code.branch,
        "sessions": {SESSION_FIELDS[each.agent, each.role]: each.id for each in sessions},
        "profiles": {},
        "claude": [{"id": each.id, "kind": each.role} for each in claude],
        "codex": [{"id": each.id, "relPath": _dated(each.files[0])} for each in codex],
    }
    return msgspec.json.format(msgspec.json.encode(described))


def _claude_files(session: str, files: Mapping[str, Path]) -> dict[str, Path]:
    transcript = files.get(f"claude/{session}.jsonl")
    folder = f"claude/{session}/"
    side = {
        f"side/{name.removeprefix(folder)}": path
        for name, path in files.items()
        if name.startswith(folder)
    }
    return {"transcript.jsonl": transcript, **side} if transcript else {}


def _described(files: Mapping[str, Path]) -> Bundle:
    file = files.get(_MANIFEST)
    if file is None or file.stat().st_size > archive.MAX_MANIFEST_BYTES:
        raise BadParcelError(f"it has no {_MANIFEST} of up to {archive.MAX_MANIFEST_BYTES:,} bytes")
    bundle = archive.decode(file.read_bytes(), Bundle, _MANIFEST)
    if bundle.version != 1:
        message = f"The bundle has version {bundle.version}, and Onward reads version 1."
        raise OnwardError(
            ErrorKind.PARCEL_NEWER, message, "Take it with superwork. Nothing was changed."
        )
    return bundle


def _places(session: PackedSession) -> Iterator[tuple[str, str]]:
    if session.agent is AgentName.CODEX:
        yield session.files[0], f"codex/{_dated(session.files[0])}"
        return
    yield session.files[0], f"claude/{session.id}.jsonl"
    for name in session.files[1:]:
        if name.startswith("side/"):
            yield name, f"claude/{session.id}/{name.removeprefix('side/')}"


def _dated(rollout: str) -> str:
    """Return a rollout's path under Codex's `sessions` folder."""
    return "/".join((*rollout.removeprefix("rollout-")[:10].split("-"), rollout))


def _header(name: str, size: int) -> tarfile.TarInfo:
    header = archive.header_for(f"./{name}", size)
    header.mtime = int(time.time())  # Claude Code deletes sessions that look old
    return header
