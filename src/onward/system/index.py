"""Git's index, and working on a private copy of it."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from onward.system.files import digest
from onward.system.git import Repository, fields, git
from onward.system.git_rules import BY_CHANGE_TIME

# Git's modes for what is not a plain file.
FOLDER = b"040000"
LINK = b"120000"
SUBMODULE = b"160000"
_CHECKSUM_BYTES = 20  # at the end of an index


class Entry(NamedTuple):
    flag: bytes  # the letter of `ls-files -v`
    mode: bytes

    @property
    def assume_unchanged(self) -> bool:
        return self.flag.islower()

    @property
    def skip_worktree(self) -> bool:
        return self.flag in b"Ss"


class Index:
    """A git index: the checkout's own, unless `env` names another."""

    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.env = env

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git(self.root, *BY_CHANGE_TIME, *arguments, env=self.env, stdin=stdin)

    def update(self, lines: Iterable[bytes], *flags: str) -> None:
        if listed := b"".join(line + b"\0" for line in lines):
            self.git("update-index", "-z", *flags, stdin=listed)

    def write_tree(self) -> str:
        return self.git("write-tree", "--missing-ok").decode().strip()

    def checksum(self) -> str:
        """Return a text that changes with the content of a private index."""
        return index_checksum(Path((self.env or {})["GIT_INDEX_FILE"]))

    def entries(self) -> dict[bytes, Entry]:
        rows = (row.partition(b"\t") for row in fields(self.git("ls-files", "-z", "-s", "-v")))
        return {path: Entry(about[:1], about[2:8]) for about, _, path in rows}

    def forget_flags(self, entries: dict[bytes, Entry]) -> None:
        """Make git look at files that it was told not to, except those a sparse checkout hides."""
        assumed = [path for path, entry in entries.items() if entry.assume_unchanged]
        skipped = [path for path, entry in entries.items() if entry.skip_worktree]
        present = [path for path in skipped if self.size(path) is not None]
        self.update(assumed, "--no-assume-unchanged", "--stdin")
        self.update(present, "--no-skip-worktree", "--stdin")

    def differing(self, excluded: Iterable[str] = ()) -> set[bytes]:
        return self.untracked(excluded, "--modified")  # a deleted file counts as modified

    def untracked(self, excluded: Iterable[str] = (), *flags: str) -> set[bytes]:
        """Return the untracked files. A nested repository is listed as its folder, with a slash."""
        patterns = [f"--exclude={pattern}" for pattern in excluded]
        listed = self.git("ls-files", "-z", "--others", "--exclude-standard", *patterns, *flags)
        return set(fields(listed))

    def unmerged(self) -> list[bytes]:
        rows = fields(self.git("ls-files", "-z", "--unmerged"))
        return list(dict.fromkeys(row.partition(b"\t")[2] for row in rows))

    def size(self, path: bytes) -> int | None:
        try:
            return (self.root / os.fsdecode(path)).lstat().st_size
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return None
            raise


def index_checksum(file: Path) -> str:
    """Return a text that changes with the content of an index file."""
    with contextlib.suppress(FileNotFoundError), file.open("rb") as opened:
        opened.seek(-_CHECKSUM_BYTES, os.SEEK_END)
        own = opened.read()
        return own.hex() if any(own) else digest(file)  # with `index.skipHash`, it is zeros
    return ""


@contextlib.contextmanager
def private_index(
    root: Path, copy_of: Repository | None, env: Mapping[str, str], scratch: Path | None = None
) -> Iterator[Index]:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        if copy_of:
            # Keep the index's time: git compares it with a file's to notice a same-second edit.
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(copy_of.git_dir / "index", folder)
        yield Index(root, {**env, "GIT_INDEX_FILE": f"{folder}/index"})
