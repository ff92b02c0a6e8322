"""Packing a session: its files as far as they are whole, with secrets replaced."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from onward.agents import AGENTS
from onward.agents.protocol import Record
from onward.model.parcel import RELATIVE_PATH, PackedSession
from onward.model.task import Session
from onward.model.text import count, some
from onward.model.verdict import Finding
from onward.parcels import records
from onward.parcels.pieces import Piece, cut, map_pieces, whole
from onward.redaction.batches import BatchScanner
from onward.redaction.redactor import Redactor
from onward.redaction.scanning import Secret, load_all_rules, start_loading_rules
from onward.sessions.locating import Located, header_of
from onward.sessions.reader import SessionReader
from onward.system.files import BUFFER, total_size
from onward.system.gauges import Gauge, Meter

MAX_SIDE_FILE_BYTES = 100_000_000
_AHEAD = 3


class _Part(NamedTuple):
    """A piece of one of the session's files, and where it is copied to."""

    name: str  # of the file
    piece: Piece
    copy: Path


class _Scanned(Struct):
    """What one part was found to hold."""

    secrets: list[Secret] = []
    addresses: set[str] = set()  # of the session's accounts
    damaged: int = 0  # lines
    model: str | None = None  # the last that the transcript names


class OutgoingSession:
    """A session that is being sent.

    It is copied as it is scanned, and packed from that copy, as its agent may be writing to it.
    """

    def __init__(
        self, session: Session, transcript: Path, scratch: Path, env: Mapping[str, str]
    ) -> None:
        self._session, self._transcript = session, transcript
        self.role = session.role
        self._scratch, self._env = scratch, env
        self._travel = AGENTS[session.agent].travel()
        self._scanner = BatchScanner()
        self._model: str | None = None
        self._damaged = 0
        self._unfit: list[str] = []
        self._addresses: set[str] = set()
        self._parts: dict[str, list[_Part]] = {}  # by the name of their file
        self.files: dict[str, Path] = {}

    def gather(self, redactor: Redactor, gauge: Gauge) -> None:
        """Copy the session's files, and teach their secrets to the redactor."""
        self._scratch.mkdir()
        start_loading_rules()
        self._parts = dict(self._cut_files())
        load_all_rules()  # before the forks, so that they share the rules
        parts = self._all_parts()
        pieces, show = [part.piece for part in parts], partial(gauge, "Scanning")
        for found in map_pieces(lambda n: self._scan(parts[n]), pieces, _Scanned, show):
            redactor.add(*found.secrets)
            self._damaged += found.damaged
            self._addresses |= found.addresses
            self._model = found.model or self._model

    def owner_addresses(self) -> list[Secret]:
        """Return the e-mail addresses of the session's accounts, to be redacted everywhere.

        One that is part of the sender's paths is left out, or those could not be rewritten.
        """
        folder = header_of(Located(self._session.agent, self._transcript)).folder
        paths = f"{self._transcript} {folder}"
        addresses = sorted(each for each in self._addresses if each not in paths)
        return [Secret("e-mail address", each, "") for each in addresses]

    def redact(self, redactor: Redactor, gauge: Gauge) -> None:
        """Join each file's parts, with their secrets replaced, and list the result in `files`."""
        meter = Meter(gauge, "Redacting", total_size(part.copy for part in self._all_parts()))
        for number, (name, parts) in enumerate(self._parts.items()):
            self.files[name] = self._scratch / f"{number}.redacted"
            with self.files[name].open("wb") as file:
                if records.has_records(name):
                    for lines, suspects in _searched(parts, redactor):
                        file.writelines(self._redacted(meter.count(lines), suspects, redactor))
                else:
                    file.writelines(redact_bytes(_use_up(part), redactor) for part in parts)

    def described(self) -> PackedSession:
        session = self._session
        return PackedSession(
            agent=session.agent,
            id=session.id,
            role=session.role,
            folder=header_of(Located(session.agent, self._transcript)).folder,
            transcript=str(self._transcript),
            files=tuple(self._parts),
            model=self._model and self._model[:100],
            unusable=session.unusable,
        )

    def reader(self) -> SessionReader:
        return SessionReader(self._session.agent, self._transcript)

    def left_behind(self) -> Iterator[Finding]:
        unreadable = [count(self._damaged, "damaged line")] if self._damaged else []
        if parts := [*unreadable, *self._unfit]:
            yield Finding("session_part", f"Of the session {self._session.id}: {some(parts)}")

    def _all_parts(self) -> list[_Part]:
        return [part for parts in self._parts.values() for part in parts]

    def _cut_files(self) -> Iterator[tuple[str, list[_Part]]]:
        luggage = self._travel.luggage(self._transcript, self._env)
        for number, (name, path) in enumerate(luggage.items()):
            stem, has_records = self._scratch / str(number), records.has_records(name)
            too_large = not has_records and path.stat().st_size > MAX_SIDE_FILE_BYTES
            if too_large or not re.match(RELATIVE_PATH, name):
                self._unfit.append(name)
                continue
            pieces = cut(self._with_all_lines(path, stem)) if has_records else [whole(path)]
            yield name, [_Part(name, each, Path(f"{stem}.{each.start}")) for each in pieces]

    def _with_all_lines(self, path: Path, spare: Path) -> Path:
        """Return a plain file with the lines of `path`: itself, or else a new one at `spare`."""
        if self._travel.has_plain_lines:
            return path
        with spare.open("wb", BUFFER) as file:
            last = b"\n"
            for line in filter(None, self._travel.lines(path, self._env)):
                file.write(line if last.endswith(b"\n") else b"\n" + line)
                last = line
        return spare

    def _scan(self, part: _Part) -> _Scanned:
        """Copy a part and scan it. This may run in a forked process, so it returns all it finds."""
        found = _Scanned()
        if records.has_records(part.name):
            found.secrets = self._scanner.scan(self._copy_records(part, found))
        else:
            part.copy.write_bytes(data := part.piece.path.read_bytes())
            found.secrets = self._scanner.scan([data.decode(errors="replace")])
        return found

    def _copy_records(self, part: _Part, found: _Scanned) -> list[str]:
        """Copy the records that may travel, and return their strings."""
        texts: list[str] = []
        travel, is_transcript = self._travel, part.name == next(iter(self._parts))
        with part.copy.open("wb", BUFFER) as file:
            for line in part.piece.lines():
                record = records.decode(line, at_any_depth=True)
                if record is None:  # with no newline, it is still being written
                    found.damaged += line.endswith(b"\n") and not line.isspace()
                elif kept := travel.portable(record):
                    if address := travel.owner_address(record):
                        found.addresses.add(address)
                    if (strings := records.strings_in(kept)) is None:
                        found.damaged += 1
                        continue
                    # Another program's file may give a key twice, and only the last was scanned.
                    as_it_is = is_transcript and kept == record and line.endswith(b"\n")
                    file.write(line if as_it_is else records.encode(kept))
                    found.model = (is_transcript and travel.model_in(kept)) or found.model
                    texts += strings
        return texts

    def _redacted(
        self, lines: bytes, suspects: list[slice], redactor: Redactor
    ) -> Iterator[bytes | memoryview]:
        at = 0
        for line in suspects:
            record = records.decode(lines[line], at_any_depth=True)
            yield memoryview(lines)[at : line.start]
            yield records.encode(records.changed(record, redactor.redact, self._replace_if_signed))
            at = line.stop
        yield memoryview(lines)[at:]

    def _replace_if_signed(self, old: dict[str, Any], new: dict[str, Any]) -> Record:
        return self._travel.stand_in_for(old) or new


def _searched(parts: list[_Part], redactor: Redactor) -> Iterator[tuple[bytes, list[slice]]]:
    """Yield each part's lines, and where those are that may hold a secret.

    The search releases the GIL, so threads search the next parts while the caller writes this one.
    """

    def search(part: _Part) -> tuple[bytes, list[slice]]:
        lines = _use_up(part)
        return lines, list(redactor.suspect_lines(lines))

    with ThreadPoolExecutor(2) as threads:
        ahead = deque(threads.submit(search, part) for part in parts[:_AHEAD])
        for part in parts[_AHEAD:]:
            ahead.append(threads.submit(search, part))
            yield ahead.popleft().result()
        yield from (each.result() for each in ahead)


def _use_up(part: _Part) -> bytes:
    """Return the content of the part's copy, and delete the copy to save space."""
    content = part.copy.read_bytes()
    part.copy.unlink()
    return content


def redact_bytes(data: bytes, redactor: Redactor) -> bytes:
    return redactor.redact(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
