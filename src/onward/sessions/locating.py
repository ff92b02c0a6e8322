"""From what a person typed to a transcript."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from onward.agents import AGENTS
from onward.agents.protocol import Transcript
from onward.agents.records import RecordDecoder, latest_first
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import AgentName
from onward.model.remedies import Remedy
from onward.model.text import some
from onward.system.files import typed_path
from onward.system.json_lines import Tail

if TYPE_CHECKING:  # it is slow to import, and `audit` of a file needs no task
    from onward.model.task import Session

_SHORTEST_PREFIX = 8
_LINES_TO_RECOGNISE = 1000


class Located(NamedTuple):
    agent: AgentName
    path: Path


def transcript_of(session: Session, env: Mapping[str, str]) -> Path | None:
    if session.transcript and Path(session.transcript).is_file():
        return Path(session.transcript)
    return next(iter(AGENTS[session.agent].find_transcripts(session.id, env)), None)


def by_id(text: str, env: Mapping[str, str]) -> Located | None:
    """Find a session by its id, or by the id's first characters."""
    if len(text) < _SHORTEST_PREFIX:
        return None
    found = [
        Located(name, path)
        for name, agent in AGENTS.items()
        for path in agent.find_transcripts(text, env)
    ]
    names = sorted({each.path.name for each in found})
    if len(names) > 1:
        message = f"{text} matches several sessions: {some(names, 3)}."
        raise OnwardError(ErrorKind.AMBIGUOUS_SESSION, message, "Give more of the id.")
    return found[0] if found else None


def by_content(path: Path) -> Located:
    decoder = RecordDecoder(dict[str, object])
    lines = Tail(path).lines(to_the_end=True) if path.is_file() else ()
    for record in filter(None, map(decoder.decode, islice(lines, _LINES_TO_RECOGNISE))):
        for name, agent in AGENTS.items():
            if agent.recognises(record):
                return Located(name, path.resolve())
    raise OnwardError(
        ErrorKind.BAD_TRANSCRIPT,
        f"{path} is not a transcript of Claude Code or Codex.",
        "Give a file as the agent wrote it: UTF-8, with one JSON record on each line.",
    )


def by_name(text: str, env: Mapping[str, str]) -> Located:
    """Find a session by its file's path or by its id."""
    path = typed_path(text)
    if found := (by_content(path) if path.is_file() else by_id(text, env)):
        return found
    raise OnwardError(
        ErrorKind.UNKNOWN_SESSION,
        f"There is no session or file named {text[:100]!r}.",
        "Give at least 8 characters of an id.",
        Remedy.onward("List the sessions", "sessions"),
    )


def calling(env: Mapping[str, str]) -> Located | None:
    """Return the session of the agent that runs Onward. Of nested ones, the last to write wins."""
    found = [
        Located(name, path)
        for name, agent in AGENTS.items()
        for path in agent.find_transcripts(env.get(agent.session_variable, ""), env)
    ]
    return max(found, key=lambda each: each.path.stat().st_mtime, default=None)


def calling_id(env: Mapping[str, str]) -> str | None:
    located = calling(env)
    return header_of(located).session if located else None


def newest_in(folders: Collection[Path], env: Mapping[str, str]) -> Located | None:
    """Return the latest session that began in one of the folders.

    This needs no index, so it works where the state folder is read-only.
    """
    agents = {
        Path(path): name for name, agent in AGENTS.items() for path in agent.all_transcripts(env)
    }
    for path in latest_first(agents):
        with suppress(OSError, OnwardError):
            header = header_of(Located(agents[path], path))
            if header.folder and not header.parent and typed_path(header.folder) in folders:
                return Located(agents[path], path)
    return None


def header_of(located: Located) -> Transcript:
    """Return the transcript, read only until it has said which folder it began in."""
    transcript = AGENTS[located.agent].transcript(located.path)
    for line in islice(Tail(located.path).lines(to_the_end=True), _LINES_TO_RECOGNISE):
        list(transcript.read(line))
        if transcript.folder:
            break
    return transcript


def require_not_live(session: Session | None, env: Mapping[str, str]) -> None:
    """Raise if another process has the session open.

    Resumed a second time, a session would fork, and one branch of it would be lost.
    """
    if session and (driver := AGENTS[session.agent].driver(session.id, env)):
        raise OnwardError(
            ErrorKind.SESSION_LIVE,
            f"The session {session.id} is open in {driver}.",
            "Continue the session there, or close it first.",
        )
