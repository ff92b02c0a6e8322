"""Following a person from one conversation to another inside an agent's own interface."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

import psutil

from onward.agents import AGENTS
from onward.model.activity import Said
from onward.model.errors import OnwardError
from onward.model.options import AgentName
from onward.model.task import Session
from onward.sessions.locating import Located, header_of
from onward.system.json_lines import Tail

_PAUSE = 0.2


@contextmanager
def noting_visits(agent: AgentName, env: Mapping[str, str], visited: set[str]) -> Iterator[None]:
    """Add to `visited` each session that a child of this process has open meanwhile.

    A transcript's time would not do: another window may be at work in the same folder.
    """
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_PAUSE):
            for pid in _children():
                with suppress(psutil.Error, OSError):
                    visited.update(AGENTS[agent].sessions_open_in(pid, env))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def last_spoken_in(
    first: Session, visited: Iterable[str], since: float, env: Mapping[str, str]
) -> Session:
    """Return the session in which the person spoke last, or `first` if they said nothing."""
    latest, spoken_at = first, since
    for each in dict.fromkeys((first.id, *visited)):
        for path in AGENTS[first.agent].find_transcripts(each, env)[:1]:
            with suppress(OSError, OnwardError):
                if (at := _last_message_at(Located(first.agent, path))) > spoken_at:
                    latest, spoken_at = Session(first.agent, each, str(path), first.role), at
    return first if latest.id == first.id else latest


def _children() -> list[int]:
    """Return the agent's process, and its children: the first may be only a launcher."""
    with suppress(psutil.Error):
        children = psutil.Process().children()
        return [each.pid for child in children for each in (child, *child.children())]
    return []


def _last_message_at(located: Located) -> float:
    if header_of(located).parent:  # a subagent's
        return 0
    transcript = AGENTS[located.agent].transcript(located.path)
    lines = Tail(located.path).lines(to_the_end=True)
    activities = (each for line in lines for each in transcript.read(line))
    said = (each.at for each in activities if isinstance(each, Said) and each.by_user)
    return max(said, default=0)
