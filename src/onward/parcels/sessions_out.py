"""Packing a session: its files as far as they are whole, with secrets replaced."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from onward.agents import AGENTS
from onward.agents.protocol import Record
from onward.model.parcel import RELATIVE_PATH, PackedSession
from onward.model.task import Session
from onward.model.text import count, some
from onward.model.verdict import Finding
from onward.parcels import records
from onward.redaction.redactor import Redactor
from onward.redaction.scanning import Secret
from onward.sessions.locating import Located, header_of
from onward.sessions.reader import SessionReader
from onward.system.files import BUFFER, total_size
from onward.system.gauges import Gauge, Meter

MAX_SIDE_FILE_BYTES = 100_000_000


class OutgoingSession:
    """A session that is being sent.

    It is copied first and read from the copy, as its agent may be writing to it.
    """

    def __init__(
        self, session: Session, transcript: Path, scratch: Path, env: Mapping[str, str]
    ) -> None:
        self._session, self._transcript = session, transcript
        self.role = session.role
        self._scratch, self._env = scratch, env
        self._travel = AGENTS[session.agent].travel()
        self._model: str | None = None
        self._damaged = 0
        self._unfit: list[str] = []
        self._addresses: set[str] = set()
        self.files: dict[str, Path] = {}

    def gather(self, redactor: Redactor, gauge: Gauge) -> None:
        self._scratch.mkdir()
        luggage = self._travel.luggage(self._transcript, self._env)
        meter = Meter(gauge, "Scanning", total_size(luggage.values()))
        for name, path in luggage.items():
            copy = self._scratch / str(len(self.files))
            too_large = not records.has_records(name) and path.stat().st_size > MAX_SIDE_FILE_BYTES
            if too_large or not re.match(RELATIVE_PATH, name):
                self._unfit.append(name)
                continue
            if records.has_records(name):
                redactor.learn(self._copy_records(path, copy, meter))
            else:
                copy.write_bytes(data := path.read_bytes())
                redactor.learn([data.decode(errors="replace")])
            self.files[name] = copy

    def owner_addresses(self) -> list[Secret]:
        """Return the e-mail addresses of the session's accounts, to be redacted everywhere.

        One that is part of the sender's paths is left out, or those could not be rewritten.
        """
        folder = header_of(Located(self._session.agent, self._transcript)).folder
        paths = f"{self._transcript} {folder}"
        addresses = sorted(each for each in self._addresses if each not in paths)
        return [Secret("e-mail address", each, "") for each in addresses]

    def redact(self, redactor: Redactor, gauge: Gauge) -> None:
        meter = Meter(gauge, "Redacting", total_size(self.files.values()))
        for name, copy in self.files.items() if redactor.knows_any else ():
            self.files[name] = copy.with_suffix(".redacted")
            with copy.open("rb") as original, self.files[name].open("wb") as file:
                if records.has_records(name):
                    while lines := meter.count(original.read(BUFFER) + original.readline()):
                        file.writelines(self._redacted(lines, redactor))
                else:
                    file.write(redact_bytes(original.read(), redactor))
            copy.unlink()

    def described(self) -> PackedSession:
        session = self._session
        return PackedSession(
            agent=session.agent,
            id=session.id,
            role=session.role,
            folder=header_of(Located(session.agent, self._transcript)).folder,
            transcript=str(self._transcript),
            files=tuple(self.files),
            model=self._model and self._model[:100],
            unusable=session.unusable,
        )

    def reader(self) -> SessionReader:
        return SessionReader(self._session.agent, self._transcript)

    def left_behind(self) -> Iterator[Finding]:
        unreadable = [count(self._damaged, "damaged line")] if self._damaged else []
        if parts := [*unreadable, *self._unfit]:
            yield Finding("session_part", f"Of the session {self._session.id}: {some(parts)}")

    def _copy_records(self, path: Path, copy: Path, meter: Meter) -> Iterator[str]:
        """Copy the records that may travel, and yield their strings."""
        is_transcript = path == self._transcript
        with copy.open("wb", BUFFER) as file:
            for line in meter.counting(self._travel.lines(path, self._env)):
                record = records.decode(line, at_any_depth=True)
                if record is None:  # with no newline, it is still being written
                    self._damaged += line.endswith(b"\n") and not line.isspace()
                elif kept := self._travel.portable(record):
                    if address := self._travel.owner_address(record):
                        self._addresses.add(address)
                    if (strings := records.strings_in(kept)) is None:
                        self._damaged += 1
                        continue
                    # Another program's file may give a key twice, and only the last was scanned.
                    as_it_is = is_transcript and kept == record and line.endswith(b"\n")
                    file.write(line if as_it_is else records.encode(kept))
                    self._model = (is_transcript and self._travel.model_in(kept)) or self._model
                    yield from strings

    def _redacted(self, lines: bytes, redactor: Redactor) -> Iterator[bytes | memoryview]:
        at = 0
        while (suspect := redactor.first_suspect(lines, at)) is not None:
            start, end = lines.rfind(b"\n", 0, suspect) + 1, lines.index(b"\n", suspect) + 1
            record = records.decode(lines[start:end], at_any_depth=True)
            yield memoryview(lines)[at:start]
            yield records.encode(records.changed(record, redactor.redact, self._replace_if_signed))
            at = end
        yield memoryview(lines)[at:]

    def _replace_if_signed(self, old: dict[str, Any], new: dict[str, Any]) -> Record:
        return self._travel.stand_in_for(old) or new


def redact_bytes(data: bytes, redactor: Redactor) -> bytes:
    return redactor.redact(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
