"""`sessions`: every session on the machine, whoever started it."""

import re
from collections import Counter
from pathlib import Path

from onward.model.activity import Tokens
from onward.model.errors import ErrorKind, OnwardError
from onward.model.listed import Listed
from onward.model.moments import moment
from onward.model.text import encodable
from onward.sessions.index import Index, current_index
from onward.sessions.summaries import Summary
from onward.system.files import typed_path
from onward.system.home import Home

MAX_SEARCH = 500
_AROUND = 50
_TITLE = 100


def list_sessions(home: Home, search: str | None, folder: Path | None) -> list[Listed]:
    """Return the sessions, newest first. With `search`, only those in which all its words occur."""
    words = list(dict.fromkeys(_words(search))) if search is not None else []
    under = f"{typed_path(folder)}/".replace("//", "/") if folder else ""
    with current_index(home) as index:
        found = [index.find(word) for word in words]
        listed = [
            _listed(index, paths, _snippet(index, paths, words[0], found[0]) if words else None)
            for paths in _files_by_session(index.files)
            if f"{index.files[paths[0]].folder}/".startswith(under)
            and all(not hits.keys().isdisjoint(paths) for hits in found)
        ]
    return sorted(listed, key=lambda each: each.updated, reverse=True)


def _words(search: str) -> list[str]:
    if not search.strip() or len(search) > MAX_SEARCH:
        message = f"A search takes from 1 to {MAX_SEARCH} characters."
        raise OnwardError(
            ErrorKind.BAD_SEARCH, message, "Give a few words that were said in the session."
        )
    return search.split()


def _files_by_session(files: dict[str, Summary]) -> list[list[str]]:
    """Group the transcript files by session, with each session's main transcript first."""
    parts: dict[str, list[str]] = {}
    for path, summary in files.items():
        if summary.parent:
            parts.setdefault(summary.parent, []).append(path)
    sessions = [[path] for path, each in files.items() if not each.parent and each.updated]
    for paths in sessions:
        for path in paths:
            paths += parts.pop(files[path].session, [])
    return sessions


def _listed(index: Index, paths: list[str], snippet: str | None) -> Listed:
    main, *_ = summaries = [index.files[path] for path in paths]
    counts = [summary.counts for summary in summaries if summary.counts]
    tools, tokens = counts[0].tools, counts[0].tokens
    if len(counts) > 1:
        tools = dict(sum((Counter(each.tools) for each in counts), Counter()))
        tokens = Tokens.sum(each.tokens for each in counts)
    return Listed(
        agent=main.agent,
        session=main.session,
        folder=main.folder,
        title=main.name or _shortened(main.request or ""),
        updated=moment(max(summary.updated for summary in summaries)),
        tools=tools,
        tokens=tokens,
        transcript=encodable(paths[0]),
        snippet=snippet,
    )


def _shortened(request: str) -> str:
    return request if len(request) <= _TITLE else f"{request[: _TITLE - 1]}…"


def _snippet(index: Index, paths: list[str], word: str, hits: dict[str, int]) -> str:
    text = index.text(next(hits[path] for path in paths if path in hits))
    found = re.search(re.escape(word), text, re.IGNORECASE)
    start, end = found.span() if found else (0, 0)
    before = text[max(0, start - _AROUND) : start].rpartition("\n")[2]
    after = text[end : end + _AROUND].partition("\n")[0]
    cut = ["…" if len(side) == _AROUND else "" for side in (before, after)]
    return " ".join(f"{cut[0]}{before}{text[start:end]}{after}{cut[1]}".split())
