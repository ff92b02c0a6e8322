"""Installing a session from a parcel, without losing one that is here."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from onward.agents import AGENTS
from onward.agents.protocol import Record
from onward.model.options import AgentOptions
from onward.model.parcel import BadParcelError, PackedSession
from onward.model.task import Session
from onward.model.text import one_line
from onward.model.verdict import Finding
from onward.parcels import records
from onward.parcels.paths import Rewriter
from onward.parcels.pieces import Piece, cut, map_pieces, whole
from onward.system.files import BUFFER, copy_atomically, replacing
from onward.system.gauges import Gauge, Meter


class IncomingSession:
    """A parcel's session, and what becomes of any copy of it that is already here.

    Copies are compared by the records that they have, as redaction and paths change bytes. An older
    one here is backed up and replaced. A newer one stays and is used. If each has records that the
    other lacks, both stay, and the parcel's gets another id.
    """

    def __init__(
        self, packed: PackedSession, files: dict[str, Path], parcel: str, env: Mapping[str, str]
    ) -> None:
        self.packed, self._files, self._env = packed, files, env
        self._agent = AGENTS[packed.agent]
        self._travel = self._agent.travel()
        self._vet()
        self.id, self.warnings = packed.id, list[Finding]()
        self._older: list[Path] = []
        self._newer: Path | None = None
        if not self._compare():
            self.id = _forked_id(packed.id, parcel)
            self._compare()
            message = (
                f"Your session {packed.id} has diverged from the parcel's, and is kept. The "
                f"parcel's is {self.id}."
            )
            self.warnings.append(Finding("session_diverged", message))

    @property
    def is_here(self) -> bool:
        """True if this machine had a copy of the session before."""
        return bool(self._older or self._newer)

    def transcript(self, folder: Path) -> Path:
        return self._newer or self._place(self.packed.files[0], folder)

    def as_session(self, folder: Path) -> Session:
        packed = self.packed
        return Session(
            packed.agent, self.id, str(self.transcript(folder)), packed.role, packed.unusable
        )

    def install(
        self, folder: Path, rewrite: Rewriter, options: AgentOptions, backups: Path, gauge: Gauge
    ) -> None:
        """Write the session's files into the agent's home.

        Backups are made first, the transcript follows its side files, and other copies are removed
        last.
        """
        if self._newer:
            return
        ours = {
            path for old in self._older for path in self._travel.luggage(old, self._env).values()
        }
        targets = {name: self._place(name, folder) for name in reversed(self.packed.files)}
        filed = {path for old in self._older for path in self._agent.session_files(old)}
        self._back_up(filed | ours.intersection(targets.values()), backups)
        for name, target in targets.items():
            if target in ours or not target.exists() or name == self.packed.files[0]:
                target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with replacing(target, 0o600) as file:
                    file.writelines(self._content(name, rewrite, options, gauge))
        for path in filed.difference(targets.values()):
            path.unlink(missing_ok=True)

    def _vet(self) -> None:
        places = [
            self._travel.place(name, self.packed.id, Path("/"), self._env) for name in self._files
        ]
        if None in places or len(set(places)) < len(self.packed.files):
            raise BadParcelError(f"the session {self.packed.id} has a file that has no place")
        if any(above in places for place in places if place for above in place.parents):
            raise BadParcelError(f"the session {self.packed.id} has a file in a folder's place")
        if not (places[0] and places[0].stem.endswith(self.packed.id)):
            raise BadParcelError(
                f"{one_line(self.packed.files[0])!r} is not its session's transcript"
            )

    @cached_property
    def _theirs(self) -> set[str]:
        return self._identities(whole(self._files[self.packed.files[0]]).lines())

    def _compare(self) -> bool:
        """Find older and newer copies here. Return False if one has diverged from the parcel's."""
        copies = self._agent.find_transcripts(self.id, self._env)
        identities = {
            path: self._identities(self._travel.lines(path, self._env)) for path in copies
        }
        self._older = [path for path in copies if identities[path] <= self._theirs]
        self._newer = next((path for path in copies if identities[path] > self._theirs), None)
        if self._newer:
            message = f"Your copy of the session {self.id} is newer than the parcel's, and is used."
            self.warnings.append(Finding("session_newer", message))
        return self._newer is not None or len(self._older) == len(copies)

    def _identities(self, lines: Iterable[bytes]) -> set[str]:
        return set(
            filter(None, map(self._travel.identity, filter(None, map(records.decode, lines))))
        )

    def _place(self, name: str, folder: Path) -> Path:
        path = self._travel.place(name.replace(self.packed.id, self.id), self.id, folder, self._env)
        assert path
        return path

    def _back_up(self, paths: set[Path], backups: Path) -> None:
        home = self._agent.home(self._env)
        for path in paths:
            copy = backups / self.packed.agent / path.relative_to(home)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy_atomically(path, copy, 0o600)
        if paths:
            message = f"Your older copy of the session {self.id} is now in {backups}."
            self.warnings.append(Finding("session_backup", message))

    def _content(
        self, name: str, rewrite: Rewriter, options: AgentOptions, gauge: Gauge
    ) -> Iterator[bytes]:
        """Yield a file's content as it must be on this machine."""
        file = whole(self._files[name])
        settle = partial(self._settled_records, rewrite=rewrite, options=options)
        if not records.has_records(name):
            texts = (line.decode(errors="surrogateescape") for line in file.lines())
            return (rewrite(text).encode(errors="surrogateescape") for text in texts)
        if self._travel.has_plain_lines and len(pieces := list(cut(file.path))) > 1:
            return _on_several_cores(settle, pieces, gauge)
        return settle(Meter(gauge, "Installing", file.size).counting(file.lines()))

    def _settled_records(
        self, lines: Iterable[bytes], rewrite: Rewriter, options: AgentOptions
    ) -> Iterator[bytes]:
        old_id, new_id = f'"{self.packed.id}"'.encode(), f'"{self.id}"'.encode()
        mended = self._travel.mended(filter(None, map(records.decode, lines)))
        for kept in filter(None, map(self._travel.portable, mended)):
            moved = records.changed(kept, rewrite, self._whole)
            encoded = records.encode(self._travel.settled(moved, options, self._env))
            yield encoded if old_id == new_id else encoded.replace(old_id, new_id)

    def _whole(self, old: dict[str, Any], new: dict[str, Any]) -> Record:
        return old if self._travel.stand_in_for(old) else new


def _on_several_cores(
    change: Callable[[Iterable[bytes]], Iterable[bytes]], pieces: list[Piece], gauge: Gauge
) -> Iterator[bytes]:
    """Yield what `change` makes of each piece's lines. It waits beside their file meanwhile."""
    results = [Path(f"{piece.path}.{piece.start}") for piece in pieces]

    def write(number: int) -> int:
        with results[number].open("wb", BUFFER) as file:
            return sum(map(file.write, change(pieces[number].lines())))

    map_pieces(write, pieces, int, partial(gauge, "Installing"))
    for result in results:
        yield result.read_bytes()
        result.unlink()


def _forked_id(session: str, parcel: str) -> str:
    """Return a new id for a diverged session, the same on each try at taking that parcel."""
    return str(uuid.UUID(bytes=uuid.uuid5(uuid.UUID(session), parcel).bytes, version=4))
