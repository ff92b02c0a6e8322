"""Compressed copies of a task's sessions, because agents delete old ones."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from onward.agents import AGENTS
from onward.model.task import Session, Task
from onward.sessions.locating import transcript_of
from onward.system.files import write_atomically
from onward.system.home import Home

# For each file, by its path in the agent's home: its size and time when it was copied.
_Listing = dict[str, tuple[int, int]]


class Copy:
    def __init__(self, home: Home, task: Task, session: Session) -> None:
        self._session, self._env = session, home.env
        self._agent_home = AGENTS[session.agent].home(home.env).resolve()
        self._folder = home.task_dir(task.id) / "sessions" / session.id
        self._listing_file = self._folder / "files.json"

    def update(self) -> None:
        """Copy the files that have changed.

        A file that has shrunk has lost something, so it never replaces its copy.
        """
        self._copy(self._listing())

    def renew(self) -> None:
        """Copy the session afresh, and drop the copies of files that it no longer has.

        Call this after moving or replacing a session, so that it cannot be restored as it was.
        """
        old = self._listing()
        if transcript_of(self._session, self._env):
            self._copy({})
        for name in old.keys() - self._listing().keys():
            self._copy_of(name).unlink(missing_ok=True)

    def _copy(self, listing: _Listing) -> None:
        from onward.system.compression import compress

        for name, path in self._live_files():
            about, (size, time) = path.stat(), listing.get(name, (0, 0))
            if about.st_size >= size and (about.st_size, about.st_mtime_ns) != (size, time):
                self._copy_of(name).parent.mkdir(parents=True, exist_ok=True)
                compress(path, self._copy_of(name))
                listing[name] = (about.st_size, about.st_mtime_ns)
        if listing != self._listing():
            write_atomically(self._listing_file, msgspec.json.encode(listing))

    def restore(self) -> bool:
        """Put back lost files, with the current time. Return whether the transcript was one."""
        live, listing = transcript_of(self._session, self._env), self._listing()
        if live and not any(name in listing for name, _ in self._live_files()):
            return False  # the agent has moved it, and a second copy would fork the session
        lost = [name for name, (size, _) in listing.items() if self._is_lost(name, size)]
        for name in lost:
            from onward.system.compression import decompress

            (self._agent_home / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            decompress(self._copy_of(name), self._agent_home / name)
        return self._transcript_name() in lost

    def transcript(self) -> Path | None:
        """Return the compressed copy of the main transcript, which can be read in place."""
        name = self._transcript_name()
        return self._copy_of(name) if name else None

    @property
    def folder(self) -> Path:
        return self._folder

    def is_last(self) -> bool:
        """Return whether the copy may have something that the agent's own files lack."""
        sizes = {name: path.stat().st_size for name, path in self._live_files()}
        return any(sizes.get(name, -1) < size for name, (size, _) in self._listing().items())

    def _transcript_name(self) -> str | None:
        return next(iter(self._listing()), None)  # it is always copied first

    def _is_lost(self, name: str, copied_size: int) -> bool:
        """Return whether the file is gone, or cut short with nothing that the copy lacks."""
        path = self._agent_home / name
        if not path.exists() or path.stat().st_size >= copied_size:
            return not path.exists()
        from onward.system.compression import starts_with

        return starts_with(self._copy_of(name), path)

    def _live_files(self) -> Iterator[tuple[str, Path]]:
        transcript = transcript_of(self._session, self._env)
        for path in AGENTS[self._session.agent].session_files(transcript) if transcript else ():
            with suppress(ValueError):  # adopted from a file outside the agent's home
                yield str(path.resolve().relative_to(self._agent_home)), path

    def _copy_of(self, name: str) -> Path:
        return self._folder / f"{name}.zst"

    def _listing(self) -> _Listing:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(self._listing_file.read_bytes(), type=_Listing)
        return {}
