"""Finding secrets in every version of every file of some commits, and in their messages."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from onward.redaction.examples import is_example
from onward.redaction.redactor import Redactor
from onward.redaction.scanning import Secret, find_secrets
from onward.system.git import GitError, blobs, git

_OVERLAP = 25_000


class Leak(NamedTuple):
    where: str  # a path, or a commit for its message
    secrets: list[Secret]

    @property
    def label(self) -> str:
        return self.secrets[-1].label


class Commits(Protocol):
    """Commits that are about to go somewhere."""

    root: Path
    env: dict[str, str]  # with which git finds them
    needs: list[str]  # the commits that they build on, which are there already

    def objects(self) -> Iterator[tuple[bytes, str | None]]: ...

    def lfs_file(self, content: bytes) -> Path | None: ...


class SourceScan:
    """Scans every version of every file for secrets.

    A key that was committed and deleted again is still there.
    """

    def __init__(
        self, code: Commits, redactor: Redactor | None = None, *, thorough: bool = True
    ) -> None:
        """Unless `thorough`, leave out Kingfisher, whose rules take half a second to load."""
        self._code, self._redactor, self._thorough = code, redactor or Redactor(), thorough
        self._found: dict[tuple[str, str], Secret] = {}
        self.lfs_files: list[Path] = []

    def leaks(self) -> list[Leak]:
        """Return the secrets that the remote does not have yet, and teach all to the redactor."""
        objects = list(self._code.objects())
        contents = blobs(self._code.root, (id_ for id_, _ in objects), self._code.env)
        for (id_, path), pieces in zip(objects, contents, strict=True):
            self._scan(path or id_[:10].decode(), pieces)
        self._redactor.add(*self._found.values())
        new: dict[str, list[Secret]] = {}
        for (where, value), secret in self._found.items():
            if not secret.is_guess and not self._is_shared_already(where, value):
                new.setdefault(where, []).append(secret)
        return [Leak(where, new[where]) for where in sorted(new)]

    def _scan(self, where: str, pieces: Iterable[bytes]) -> None:
        for data in _overlapping(pieces):
            known = (each for each in self._redactor.known_in(data) if each.is_distinctive)
            for secret in (*find_secrets(data, thorough=self._thorough, guess=False), *known):
                self._keep(where, secret, data)
            if (file := self._code.lfs_file(data)) and file not in self.lfs_files:
                self.lfs_files.append(file)
                with file.open("rb") as opened:
                    self._scan(where, iter(lambda: opened.read(1 << 20), b""))

    def _keep(self, where: str, secret: Secret, data: bytes) -> None:
        """Remember the secret, unless a more serious find of it in that file is known."""
        earlier = self._found.get((where, secret.value))
        if not earlier or earlier.is_guess or (earlier.is_example and not secret.is_guess):
            example = is_example(secret.value, where, data)
            self._found[where, secret.value] = secret._replace(is_example=example)

    def _is_shared_already(self, path: str, value: str) -> bool:
        """Return whether the remote has the secret in the same file, like a test's fake key."""
        for commit in self._code.needs[:10]:
            with suppress(GitError):
                before = git(self._code.root, "cat-file", "blob", f"{commit}:{path}")
                if value.encode(errors="surrogateescape") in before:
                    return True
        return False


def _overlapping(pieces: Iterable[bytes]) -> Iterator[bytes]:
    tail = b""
    for piece in pieces:
        yield tail + piece
        tail = piece[-_OVERLAP:]
