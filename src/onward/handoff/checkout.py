"""The git facts of a folder, found without writing anything anywhere."""

import hashlib
import os
import time
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from onward.system.files import signature, typed_path
from onward.system.git import (
    ask,
    commit_of,
    current_branch,
    fields,
    find_repository,
    git,
    is_ancestor,
)
from onward.system.git_rules import NOT_WORK, SETTLED_SECONDS, UNWANTED
from onward.system.untracked import is_folder_of_work, list_untracked

MAX_DIGESTS = 200
GONE = "gone"
THE_REST = "*"  # stands for the uncommitted files past MAX_DIGESTS
_TEXT_BYTES = 10_000_000


class Checkout:
    """A folder's branch, commit and uncommitted files, with paths relative to `root`.

    Handoffs never count as uncommitted work, and neither do the files in `unseen`.
    """

    def __init__(
        self, folder: Path, unseen: Collection[Path] = (), differing: list[bytes] | None = None
    ) -> None:
        """`differing` is from `Trees.differing_at_last_snapshot`, if that was just taken."""
        repository = find_repository(folder)
        self.is_git = repository is not None
        self.root = repository.root if repository else folder
        self._folder = folder
        self._unseen = {os.path.relpath(path, self.root) for path in unseen}
        self.branch: str | None = None
        self.commit: str | None = None
        self.dirty: list[str] = []
        if differing is not None and (head := self.resolve("HEAD")):
            self.commit, self.branch = head, current_branch(self.root)
            self.dirty = self._dirty_given(differing)
        elif self.is_git:
            self._read_status()

    def ask(self, *arguments: str) -> str | None:
        return ask(self.root, "--literal-pathspecs", *arguments) if self.is_git else None

    def locate(self, cited: str) -> str | None:
        """Return a cited path relative to the root, or None if it is outside.

        It is read from the root, or from the author's folder if it exists only there.
        """
        paths = [
            typed_path(cited.replace("\0", ""), str(base)) for base in (self.root, self._folder)
        ]
        path = next(filter(os.path.lexists, paths), paths[0])
        return str(path.relative_to(self.root)) if path.is_relative_to(self.root) else None

    def has(self, cited: str) -> bool:
        """Return whether a cited path is inside the root, and exists."""
        path = self.locate(cited)
        return path is not None and self.exists(path)

    def is_work(self, path: str) -> bool:
        return path not in self._unseen and not NOT_WORK.search(path.encode())

    @cached_property
    def trunk(self) -> str | None:
        """The branch into which others are merged: the remote's copy, if that is further on."""
        names = ("origin/HEAD", "origin/main", "origin/master")
        refs = [*(f"refs/remotes/{name}" for name in names), "refs/heads/main", "refs/heads/master"]
        form = "--format=%(if)%(symref)%(then)%(symref:short)%(else)%(refname:short)%(end)"
        latest_first = self.ask("for-each-ref", "--sort=-committerdate", form, *refs) or ""
        return next(iter(latest_first.split()), None)

    @property
    def on_trunk(self) -> bool:
        return self.is_trunk(self.branch)

    def is_trunk(self, branch: str | None) -> bool:
        return branch in ("main", "master") or (self.trunk or "").removeprefix("origin/") == branch

    def commits_ahead(self) -> int:
        if self.on_trunk or not (self.trunk and self.commit):
            return 0
        return int(self.ask("rev-list", "--count", f"{self.trunk}..HEAD", "--") or 0)

    def recent_commits(self, number: int) -> list[str]:
        log = self.ask("log", f"-{number}", "--no-show-signature", "--format=%h %s") or ""
        return log.splitlines()

    def resolve(self, name: str) -> str | None:
        return commit_of(self.root, name) if self.is_git else None

    def is_ancestor(self, commit: str, of: str) -> bool:
        return is_ancestor(self.root, commit, of)

    def differing(self, old: str, new: str) -> set[str]:
        listed = self.ask("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new) or ""
        return set(filter(self.is_work, listed.split("\0")[:-1]))

    def digests(self, cited: Iterable[str]) -> dict[str, str]:
        """Return digests of what a commit cannot vouch for: uncommitted and cited files."""
        listed = dict.fromkeys([*self.dirty[:MAX_DIGESTS], *filter(self.is_work, cited)])
        digests = {path: self.digest(path) for path in listed}
        if rest := self.digest_of_the_rest(listed):
            digests[THE_REST] = rest
        return digests

    def digest_of_the_rest(
        self, listed: Collection[str], committed: Iterable[str] = ()
    ) -> str | None:
        paths = sorted({*self.dirty, *committed}.difference(listed))
        rest = [f"{path} {self.digest(path)}" for path in paths]
        return hashlib.sha256("\n".join(rest).encode()).hexdigest()[:12] if rest else None

    def exists(self, path: str) -> bool:
        """Return whether the path exists. Unlike Path.exists, a name too long raises nothing."""
        return os.path.lexists(self.root / path)

    def digest(self, path: str) -> str:
        """Return a short digest of the file.

        Line endings are ignored, as they differ between checkouts of the same text.
        """
        if not self.exists(path):
            return GONE
        file = self.root / path
        try:
            if file.is_symlink() or not file.is_file():
                return "other"
            if (about := file.stat()).st_size <= _TEXT_BYTES:
                return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:12]
            is_settled = about.st_ctime < time.time() - SETTLED_SECONDS
            return _large_digest(file, signature(file) if is_settled else object())
        except OSError:
            return "unreadable"

    def _dirty_given(self, differing: list[bytes]) -> list[str]:
        """Return the files that `git status` would, without its look at every file."""
        staged = fields(git(self.root, "diff-index", "--cached", "-z", "--name-only", "HEAD", "--"))
        packages = list_untracked(self.root, "--exclude-standard", may_matter=_may_be_packages)
        paths = {*differing, *staged, *packages}
        return sorted(filter(self.is_work, {path.decode(errors="replace") for path in paths}))

    def _read_status(self) -> None:
        flags = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall")
        for entry in git(self.root, "status", *flags).decode(errors="replace").split("\0")[:-1]:
            if entry.startswith("# branch.oid ") and not entry.endswith("(initial)"):
                self.commit = entry.split()[-1]
            elif entry.startswith("# branch.head ") and not entry.endswith("(detached)"):
                self.branch = entry.split()[-1]
            elif entry[0] != "#":
                self.dirty.append(entry.split(" ", {"1": 8, "u": 10, "?": 1}[entry[0]])[-1])
        self.dirty = sorted(filter(self.is_work, set(self.dirty)))


def _may_be_packages(path: Path) -> bool:
    """Return whether the path may have installed packages, which no snapshot lists."""
    return is_folder_of_work(path) or any(f"{part}/" in UNWANTED for part in path.parts)


@lru_cache(MAX_DIGESTS)
def _large_digest(file: Path, _version: object) -> str:
    """Return the digest. The file is read once for each version, as each step writes a handoff."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()[:12]
