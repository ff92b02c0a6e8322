"""From what a person typed to a transcript."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from onward.agents import AGENTS
from onward.agents.records import RecordDecoder
from onward.model.errors import OnwardError
from onward.model.options import AgentName
from onward.model.task import Session
from onward.model.text import some
from onward.system.json_lines import Tail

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
    """A session's id, or its first characters."""
    if len(text) < _SHORTEST_PREFIX:
        return None
    found = [
        Located(name, path)
        for name, agent in AGENTS.items()
        for path in agent.find_transcripts(text, env)
    ]
    names = sorted({each.path.name for each in found})
    if len(names) > 1:
        message = f"{text} fits several sessions: {some(names, 3)}."
        raise OnwardError("ambiguous_session", message, "Give more of the id.")
    return found[0] if found else None


def by_content(path: Path) -> Located:
    decoder = RecordDecoder(dict[str, object])
    lines = Tail(path).lines(to_the_end=True) if path.is_file() else ()
    for record in filter(None, map(decoder.decode, islice(lines, _LINES_TO_RECOGNISE))):
        for name, agent in AGENTS.items():
            if agent.recognises(record):
                return Located(name, path.resolve())
    raise OnwardError(
        "bad_transcript",
        f"{path} is not a transcript of Claude Code or Codex.",
        "Give a file as the agent wrote it: UTF-8, with one JSON record on each line.",
    )
