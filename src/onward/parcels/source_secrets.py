"""Secrets in the code that a parcel would carry. It is never rewritten, so they stop the send."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Placeholder, Remedy
from onward.parcels.code_out import OutgoingCode
from onward.redaction.redactor import Redactor
from onward.redaction.scanning import Secret, find_secrets
from onward.system.files import typed_path
from onward.system.git import GitError, blobs, git

_OVERLAP = 25_000


class Leak(NamedTuple):
    where: str  # a path, or a commit for its message
    label: str


class SourceScan:
    """Scans every version of every file in the bundle for secrets.

    A key that was committed and deleted again is still there.
    """

    def __init__(self, code: OutgoingCode, redactor: Redactor) -> None:
        self._code, self._redactor = code, redactor
        self._found: dict[tuple[str, str], Secret] = {}
        self.lfs_files: list[Path] = []

    def leaks(self) -> list[Leak]:
        """Return the secrets that the remote does not have yet, and teach all to the redactor."""
        objects = list(self._code.objects())
        contents = blobs(self._code.root, (id_ for id_, _ in objects), self._code.env)
        for (id_, path), pieces in zip(objects, contents, strict=True):
            self._scan(path or id_[:10].decode(), pieces)
        self._redactor.add(*self._found.values())
        new = (key for key in self._found if not self._is_shared_already(*key))
        return sorted(
            {where: Leak(where, self._found[where, value].label) for where, value in new}.values()
        )

    def _scan(self, where: str, pieces: Iterable[bytes]) -> None:
        for data in _overlapping(pieces):
            known = (each for each in self._redactor.known_in(data) if each.is_distinctive)
            for secret in (*find_secrets(data), *known):
                self._found.setdefault((where, secret.value), secret)
            if (file := self._code.lfs_file(data)) and file not in self.lfs_files:
                self.lfs_files.append(file)
                with file.open("rb") as opened:
                    self._scan(where, iter(lambda: opened.read(1 << 20), b""))

    def _is_shared_already(self, path: str, value: str) -> bool:
        """Return whether the remote has the secret in the same file, like a test's fake key."""
        for commit in self._code.needs[:10]:
            with suppress(GitError):
                before = git(self._code.root, "cat-file", "blob", f"{commit}:{path}")
                if value.encode(errors="surrogateescape") in before:
                    return True
        return False


def require_allowed(leaks: list[Leak], given: Collection[str], root: Path) -> None:
    """Raise unless `given` allows every leak.

    A path in it may be absolute, or relative to the root or to the current folder.
    """
    places = (typed_path(each, start) for each in given for start in ("", str(root)))
    allowed = {*given, *(os.path.relpath(place, root) for place in places)}
    if open_ := [leak for leak in leaks if leak.where not in allowed and "all" not in allowed]:
        listed = "".join(f"\n    {leak.where}: {leak.label}" for leak in open_[:50])
        raise OnwardError(
            ErrorKind.SECRET_IN_SOURCE,
            f"Nothing was sent. The code, or a commit not yet pushed, may hold a secret:{listed}",
            "Remove it, from the commits too, unless it may be sent. The path `all` allows any.",
            Remedy.retry("Send it anyway", allow_secret=Placeholder("PATH")),
        )


def _overlapping(pieces: Iterable[bytes]) -> Iterator[bytes]:
    tail = b""
    for piece in pieces:
        yield tail + piece
        tail = piece[-_OVERLAP:]
