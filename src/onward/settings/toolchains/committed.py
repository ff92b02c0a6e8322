"""The files of one commit. A worktree gets only those, so only those decide its set-up."""

import configparser
import json
import os
import posixpath
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from onward.system.git import ask, blobs, fields, git

MAX_BYTES = 1_000_000  # that are read of one file


class CommittedFiles:
    """Lists and reads a commit's files. Paths are from the repository's root."""

    def __init__(self, root: Path, commit: str) -> None:
        self.root = root
        listing = fields(git(root, "ls-tree", "-r", "-z", "--full-tree", commit))
        rows = (row.split(b"\t", 1) for row in listing)
        files = {os.fsdecode(name): about.split()[2] for about, name in rows if b"blob" in about}
        is_checked_out = cache(lambda folder: (root / folder).is_dir())  # not in a sparse clone
        self._ids = {k: id_ for k, id_ in files.items() if is_checked_out(posixpath.dirname(k))}
        self._texts: dict[str, str] = {}
        self.names = list(self._ids)

    def texts(self, names: Iterable[str]) -> list[str]:
        """Return each file's text, without a byte order mark or carriage returns."""
        names = list(names)
        if unread := [name for name in names if name not in self._texts]:
            contents = blobs(self.root, (self._ids[name] for name in unread))
            for name, pieces in zip(unread, contents, strict=True):
                self._texts[name] = _decoded(b"".join(pieces)[:MAX_BYTES])
        return [self._texts[name] for name in names]

    def is_ignored(self, path: str) -> bool:
        return ask(self.root, "check-ignore", "--", f"./{path}") is not None


def _decoded(data: bytes) -> str:
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, errors="replace").replace("\r\n", "\n")


@cache
def parsed(suffix: str, text: str) -> object:
    """Return the tables in a JSON, TOML or INI file, or None if it is broken.

    The project's own tool explains a broken file best, when the set-up runs it.
    """
    try:
        if suffix == ".json":
            return json.loads(text)
        return tomllib.loads(text) if suffix == ".toml" else _sections(text)
    except (ValueError, RecursionError, configparser.Error):
        return None


def _sections(text: str) -> dict[str, dict[str, list[str]]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {
        name: {key: re.findall(r"\S.*", value) for key, value in section.items()}
        for name, section in parser.items()
    }
