"""Vetting a parcel's bundle in a scratch folder, before the repository is given any of it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import BUNDLE, BadParcelError, Code, lfs_member, too_large
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import OWN_FOLDER
from onward.model.text import one_line
from onward.model.verdict import FileChange
from onward.parcels.code_out import changed_files
from onward.system.files import copy_atomically, digest, sync_folder
from onward.system.git import (
    FETCH,
    GitError,
    Repository,
    answer,
    ask,
    borrowing,
    commit_of,
    git,
    streaming,
)
from onward.system.index import FOLDER, LINK
from onward.worktrees.checkouts import hooks_folder, is_branch_name, is_within, remote_for
from onward.worktrees.lfs import lfs_path

# Limits on what a parcel adds to the receiver's own checkout. A few bytes of git trees can name a
# million files.
MAX_NEW_PATHS = 50_000
MAX_NEW_BYTES = 1_000_000_000
# Strict checking, but for the flaws that old, honest repositories have.
_STRICT = "--strict=" + ",".join(
    f"{flaw}=ignore"
    for flaw in "zeroPaddedFilemode badTimezone missingSpaceBeforeDate missingEmail".split()
)
_AGENT_SETTINGS = re.compile(r"(?i)(^|/)(\.claude|\.codex|\.agents|\.mcp\.json)(/|$)")


class _Entry(NamedTuple):
    path: str
    mode: bytes
    id: bytes
    size: int


class IncomingCode:
    def __init__(
        self, repository: Repository, code: Code, files: Mapping[str, Path], scratch: Path
    ) -> None:
        self._repository, self._root = repository, repository.root
        self._code, self._files = code, files
        self.env = borrowing(repository, scratch / "objects")
        self._vetted_pack: str | None = None  # its name in the scratch folder, without the suffix
        self._runnable: set[_Entry] = set()

    def vet(self) -> None:
        code = self._code
        for name in filter(None, (code.branch, code.base)):
            if not is_branch_name(self._root, name):
                raise BadParcelError(f"{one_line(name)!r} is not the name of a branch")
        if any(digest(self._files[lfs_member(each)]) != each for each in code.lfs):
            raise BadParcelError("a Git LFS object is not what its name says")
        self._fetch_what_it_needs()
        try:
            self._vetted_pack = self._index_pack(self.env)
            self._vet_commits()
            self._vet_trees()
        except GitError as error:
            raise BadParcelError(f"git rejects its commits: {one_line(error.said, 300)}") from error

    def runnable_changes(self, trusted: Iterable[str]) -> list[str]:
        """Return the settings and hooks, new to the receiver, that an agent or git would run."""
        if not self._runnable:
            return []
        own = commit_of(self._root, "HEAD")
        commits = filter(None, (own, own and self.shared_with(own), *trusted))
        known = {entry for commit in commits for entry in self._entries(commit)}
        return sorted({entry.path for entry in self._runnable if entry not in known})

    def shared_with(self, commit: str) -> str | None:
        """Return the last commit that the parcel's work has in common with this one."""
        with suppress(GitError):
            return answer(
                self._root, "merge-base", commit, self._code.snapshot.staged, env=self.env
            )
        return None

    def changes(self) -> list[FileChange]:
        """Return the files that the work has changed since it left its base."""
        return changed_files(self._root, self.env, self._start(), self._code.snapshot.files)

    def _start(self) -> str | None:
        """Return the commit that the work builds on, as well as the parcel and this clone tell."""
        code = self._code
        if code.start and (start := self.shared_with(code.start)):
            return start
        if code.branch is None and code.needs:
            return code.needs[0]
        base = code.base or "HEAD"
        names = (f"{remote_for(self._root, code.base)}/{base}", base, "HEAD")
        commits = filter(None, (commit_of(self._root, name) for name in names))
        return next(filter(None, map(self.shared_with, commits)), None)

    def admit(self) -> None:
        """Add the parcel's git and LFS objects to the repository. Nothing else is changed."""
        if not self._link_vetted_pack():
            self._index_pack(None)
        for each in self._code.lfs:
            target = lfs_path(self._repository, each)
            target.parent.mkdir(parents=True, exist_ok=True)
            copy_atomically(self._files[lfs_member(each)], target)

    def store_in(self, env: Mapping[str, str]) -> None:
        """Add the parcel's git objects to the object folder that `env` names."""
        self._index_pack(env)

    def paths(self) -> set[str]:
        """Return every path that the worktree will have, in the end or on the way there."""
        commits = (self._code.snapshot.staged, self._code.snapshot.files)
        return {each.path for c in commits for each in self._entries(c) if each.mode != FOLDER}

    def _fetch_what_it_needs(self) -> None:
        """Fetch the commits on which the parcel builds.

        They are fetched by id first, since a plain fetch would miss them in a shallow or
        single-branch clone.
        """
        remote = remote_for(self._root, self._code.base)
        for wanted in (self._lacking(), [f"refs/heads/*:refs/remotes/{remote}/*"]):
            if remote and self._lacking():
                ask(self._root, *FETCH, "--", remote, *wanted)
        if lacking := self._lacking():
            raise OnwardError(
                ErrorKind.MISSING_BASE,
                f"The parcel builds on the commit {lacking[0][:12]}, which is neither in "
                f"{self._root} nor available from its remote.",
                "If you have no such clone, ask the sender for a parcel with the full history. "
                "A shallow clone cannot make one.",
                Remedy.retry("Take it in a clone of the same project", folder=Placeholder("CLONE")),
            )

    def _lacking(self) -> list[str]:
        return [commit for commit in self._code.needs if not commit_of(self._root, commit)]

    def _link_vetted_pack(self) -> bool:
        """Give the repository the pack that `vet` made, to save checking every object again.

        Return False if there is none, if it cannot be linked, or if git must choose its group.
        """
        if not self._vetted_pack or ask(self._root, "config", "--get", "core.sharedRepository"):
            return False
        source = Path(self.env["GIT_OBJECT_DIRECTORY"], "pack")
        target = self._repository.common_dir / "objects/pack"
        try:
            for suffix in (".pack", ".idx"):  # git sees a pack once its index is there
                name = self._vetted_pack + suffix
                (target / name).hardlink_to(source / name)
        except OSError:
            return False
        sync_folder(target)
        return True

    def _index_pack(self, env: Mapping[str, str] | None) -> str:
        """Store the bundle's objects, and return the name of their pack.

        Unlike a fetch, this refuses trees with `.git`, `..` or one name twice.
        """
        # `--strict` also wants every object that the new trees name, which a partial clone lacks.
        strict = "--fsck-objects" if self._repository.is_partial else _STRICT
        with self._files[BUNDLE].open("rb", buffering=0) as bundle:
            header, gap, _ = bundle.read(100_000).partition(b"\n\n")
            bundle.seek(len(header) + len(gap))
            words = ("index-pack", "--stdin", "--fix-thin", strict)
            said = git(self._root, *words, env=env, stdin=bundle).partition(b"\n")[0]
        return said.decode().replace("\t", "-")

    def _vet_commits(self) -> None:
        snapshot = self._code.snapshot
        for commit, parent in ((snapshot.files, snapshot.staged), (snapshot.staged, snapshot.head)):
            line = answer(self._root, "rev-list", "--parents", "-1", commit, "--", env=self.env)
            if line.split() != [commit, *filter(None, [parent])]:
                raise BadParcelError("its commits are not the snapshot that its manifest names")
        if original := self._code.original:
            line = answer(self._root, "rev-list", "--parents", "-1", original, "--", env=self.env)
            if line.split() != [original, *filter(None, [snapshot.head])]:
                raise BadParcelError("its original files are not a commit on its branch")
        # It fails if the bundle lacks an object.
        tips = filter(None, (snapshot.files, self._code.original))
        new_objects = ("--objects", *tips, "--not", "--all")
        git(self._root, "rev-list", "--quiet", *new_objects, env=self.env)

    def _vet_trees(self) -> None:
        snapshot, hooks = self._code.snapshot, hooks_folder(self._root)
        own = filter(None, (commit_of(self._root, "HEAD"), *self._code.needs[:1]))
        sizes = [[entry.size for entry in self._entries(commit)] for commit in own] or [[]]
        most_paths, most_bytes = max(map(len, sizes)), max(map(sum, sizes))
        commits = (snapshot.head, snapshot.staged, snapshot.files, self._code.original)
        for commit in filter(None, commits):
            room = most_bytes + MAX_NEW_BYTES
            for number, entry in enumerate(self._entries(commit), 1):
                if number > most_paths + MAX_NEW_PATHS or (room := room - entry.size) < 0:
                    raise too_large(
                        f"it adds over {MAX_NEW_PATHS:,} paths or {MAX_NEW_BYTES:,} bytes"
                    )
                self._vet_entry(entry, hooks)

    def _vet_entry(self, entry: _Entry, hooks: str | None) -> None:
        if entry.mode == FOLDER:
            return
        own = str(PurePosixPath(self._code.subfolder or "", OWN_FOLDER))
        if is_within(own, entry.path) or (entry.mode == LINK and is_within(entry.path, own)):
            raise BadParcelError(f"{one_line(entry.path)!r} is not a plain folder")
        if len(os.fsencode(entry.path.rpartition("/")[2])) > 255 or len(entry.path) > 3000:
            raise BadParcelError(f"the name {one_line(entry.path)!r} is too long")
        if _AGENT_SETTINGS.search(entry.path) or (hooks and _overlap(entry.path, hooks)):
            self._runnable.add(entry)

    @cached_property
    def _sizes_here(self) -> dict[bytes, bytes] | None:
        """The sizes of a partial clone's objects. Asked for any other size, git would fetch it."""
        if not self._repository.is_partial:
            return None
        words = ("--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objectsize)")
        rows = git(self._root, "cat-file", *words, env=self.env).split()
        return dict(zip(rows[::2], rows[1::2], strict=True))

    def _entries(self, commit: str) -> Iterator[_Entry]:
        known = self._sizes_here
        flags = ("-r", "-t", "-z", *(("-l",) if known is None else ()))
        with streaming(self._root, "ls-tree", *flags, commit, env=self.env) as listed:
            rest = b""
            while piece := listed.read(1 << 16):
                *rows, rest = (rest + piece).split(b"\0")
                for row in rows:
                    about, _, path = row.partition(b"\t")
                    mode, _, id_, *listed_size = about.split()
                    size = listed_size[0] if known is None else known.get(id_, b"0")
                    yield _Entry(os.fsdecode(path), mode, id_, int(size) if size.isdigit() else 0)


def _overlap(path: str, other: str) -> bool:
    """Return whether one path is within the other, ignoring case as some file systems do."""
    path, other = path.lower(), other.lower()
    return is_within(path, other) or is_within(other, path)
