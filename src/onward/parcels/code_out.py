"""Packing a checkout: a git bundle of its snapshot, and of the commits that the remote lacks."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from onward.model.text import count, some
from onward.model.verdict import FileChange, Finding
from onward.model.worktree import Snapshot
from onward.system.git import (
    NOBODY,
    GitError,
    Repository,
    answer,
    ask,
    borrowing,
    fields,
    git,
    streaming,
)
from onward.system.git_rules import UNWANTED
from onward.system.index import SUBMODULE, Index, private_index
from onward.worktrees.encryption import exposed_files, plain_texts
from onward.worktrees.ignored import ignored_in, outermost
from onward.worktrees.lfs import pointed_to
from onward.worktrees.outgoing import list_objects
from onward.worktrees.snapshots import take_snapshot

_KINDS = {b"A": "added", b"D": "deleted"}


class OutgoingCode:
    """The code of a task that is being sent.

    The repository is only read: new objects go to the scratch folder.
    """

    def __init__(
        self,
        repository: Repository,
        left_out: Collection[str],
        scratch: Path,
        users_files: Collection[str] = (),
    ) -> None:
        """Take a snapshot without the untracked files in `left_out` and `users_files`."""
        self._users_files = users_files
        self.repository, self.root, self._left_out = repository, repository.root, left_out
        self.env = borrowing(repository, scratch / "objects")
        self.snapshot = take_snapshot(repository, {*left_out, *users_files}, self.env)
        self.needs: list[str] = []
        self.commits: list[str] = []  # the work's own commits, without the snapshot's
        self.original: str | None = None  # a commit with the files from before the work
        self._revisions = b""

    def add_original(self, before: Mapping[str, tuple[str, bytes] | None]) -> None:
        """Also pack the snapshot with these files as they were: each a mode and its content.

        Call this before `choose_commits`.
        """
        zero, head = "0" * len(self.snapshot.files), self.snapshot.head
        with private_index(self.root, None, self.env | NOBODY) as index:
            index.git("read-tree", self.snapshot.files)
            gone = (f"0 {zero}\t{path}" for path, file in before.items() if file is None)
            back = (f"{f[0]} {self._stored(f[1])}\t{path}" for path, f in before.items() if f)
            index.update(map(os.fsencode, (*gone, *back)), "--add", "--replace", "--index-info")
            flags = ("--no-gpg-sign", "-m", "Before the work", *(("-p", head) if head else ()))
            self.original = index.git("commit-tree", *flags, index.write_tree()).decode().strip()

    def _stored(self, content: bytes) -> str:
        return answer(self.root, "hash-object", "-w", "--stdin", env=self.env, stdin=content)

    @property
    def _tips(self) -> list[str]:
        return [self.snapshot.files, *filter(None, [self.original])]

    def choose_commits(self, remote: str | None, known: Collection[str] = ()) -> Iterator[Finding]:
        """Choose the commits that the remote lacks, or all of them if there is no remote.

        The receiver is `known` to have some commits too. Yield a warning if the remote cannot be
        asked.
        """
        shallow = self.repository.common_dir / "shallow"
        shared = shallow.read_text().split() if shallow.exists() else []
        if shared and not remote:
            message = "This is a shallow clone, so the receiver needs a clone of the project too."
            yield Finding("shallow_clone", f"{message} `git fetch --unshallow` gets all of it.")
        shared += known
        try:
            shared += _on_remote(self.root, remote) if remote else ()
        except GitError:
            shared += answer(self.root, "rev-parse", f"--remotes={remote}").split()
            message = (
                f"{remote} could not be asked what it has. If `take` lacks commits, use --full."
            )
            yield Finding("remote_unreachable", message)
        self._revisions = "\n".join((*self._tips, *(f"^{each}" for each in shared))).encode()
        listed = self._ask("rev-list", "--boundary", "--stdin").split()
        self.needs = [line[1:] for line in listed if line.startswith("-")]
        ours = (*self._tips, self.snapshot.staged)
        self.commits = [line for line in listed if not (line.startswith("-") or line in ours)]

    def write_bundle(self, bundle: Path) -> None:
        _write_bundle(self.root, self.env, self._tips, self.needs, bundle)

    def objects(self) -> Iterator[tuple[bytes, str | None]]:
        """Yield the ids of the bundle's files and commits.

        A file comes with a path that it has had, and a commit with None.
        """
        return ((o.id, o.path) for o in list_objects(self.root, self.env, self._revisions))

    def exposed_files(self) -> dict[str, list[str]]:
        """Return the bundle's files that have git-crypt's plain text, with their objects' ids."""
        objects = list_objects(self.root, self.env, self._revisions)
        return exposed_files(self.repository, self.env, objects, self._recent_commits())

    def plain_texts(self) -> Iterator[bytes]:
        """Yield the encrypted files' content, which the task's sessions may have read."""
        return plain_texts(self.repository, self.env, self._recent_commits())

    def _recent_commits(self) -> list[str]:
        return [*self.needs[:10], *self.commits[:50]]

    def lfs_file(self, content: bytes) -> Path | None:
        """Return the file that a Git LFS pointer stands for, if it is on this machine."""
        return pointed_to(self.repository, content)

    def uncommitted(self) -> list[FileChange]:
        return changed_files(self.root, self.env, self.snapshot.head, self.snapshot.files)

    def left_behind(self) -> Iterator[Finding]:
        index = Index(self.root)
        ignored = outermost(ignored_in(self.root))
        untracked = set(map(os.fsdecode, index.untracked(UNWANTED)))
        linked = (os.fsdecode(p) for p, each in index.entries().items() if each.mode == SUBMODULE)
        for kind, (what, names) in {
            "ignored": ("Ignored files", [p for p in ignored if ".onward" not in p.split("/")]),
            "private": (
                "Files that are local to this machine",
                sorted(untracked.intersection(self._left_out)),
            ),
            "untracked": (
                "Your own untracked files from before the task (--with-untracked sends them)",
                sorted(self._users_files),
            ),
            "submodule": ("The files in the submodules", list(linked)),
            "nested_repository": ("Repositories inside", [p for p in untracked if p.endswith("/")]),
        }.items():
            if names:
                yield Finding(kind, f"{what}: {some(names, 30)}")
        stashes = int(ask(self.root, "rev-list", "--walk-reflogs", "--count", "refs/stash") or 0)
        if stashes:
            yield Finding("stash", count(stashes, "stash", "stashes"))

    def _ask(self, *arguments: str) -> str:
        return answer(self.root, *arguments, env=self.env, stdin=self._revisions)


def changed_files(
    root: Path, env: Mapping[str, str], old: str | None, new: str
) -> list[FileChange]:
    """Return the files that differ between two commits. With no `old`, all are added."""
    old = old or answer(root, "hash-object", "-t", "tree", "--stdin")
    flags = ("-r", "-z", "--no-renames", "--name-status", old, new)
    rows = fields(git(root, "diff-tree", *flags, env=env))
    return [
        FileChange(path.decode(errors="replace"), _KINDS.get(kind, "modified"), 0, 0)
        for kind, path in zip(rows[::2], rows[1::2], strict=True)
    ]


def _on_remote(root: Path, remote: str) -> list[str]:
    """Return the commits known here that the remote's branches have.

    The remote is asked, because the branches of tracking refs may have been deleted since.
    """
    listed = answer(root, "ls-remote", "--heads", "--", remote)
    rows = (row.split("\t") for row in listed.splitlines())
    tips = {name.removeprefix("refs/heads/"): commit for commit, name in rows}
    asked = "".join(f"{commit}\nrefs/remotes/{remote}/{name}\n" for name, commit in tips.items())
    known = answer(
        root, "cat-file", "--batch-check=%(objectname)", stdin=asked.encode()
    ).splitlines()
    # Where the branch has moved on to a commit that we lack, what we last saw of it must do.
    found = (
        tip if " " not in tip else seen for tip, seen in zip(known[::2], known[1::2], strict=True)
    )
    return [commit for commit in found if " " not in commit]


def write_bundle_of_pushed(repository: Repository, head: str, bundle: Path) -> Snapshot:
    """Write a bundle for work that is all in `head`, a commit which the receiver has."""
    root, env = repository.root, borrowing(repository, bundle.with_name("pushed")) | NOBODY

    def unchanged_after(parent: str) -> str:
        flags = ("--no-gpg-sign", "-m", "Onward", "-p", parent)
        return answer(root, "commit-tree", *flags, f"{head}^{{tree}}", env=env)

    staged = unchanged_after(head)
    files = unchanged_after(staged)
    _write_bundle(root, env, [files], [head], bundle)
    return Snapshot(head, staged, files)


def _write_bundle(
    root: Path, env: dict[str, str], tips: list[str], needs: list[str], bundle: Path
) -> None:
    """Write a bundle with `pack-objects`, as `git bundle create` would need a ref here.

    Its one ref names the first of the tips.
    """
    tip = tips[0]
    version = "v2 git bundle" if len(tip) == 40 else "v3 git bundle\n@object-format=sha256"
    listed = "".join(f"-{commit}\n" for commit in needs)
    revisions = "".join(f"{each}\n" for each in (*tips, *(f"^{c}" for c in needs)))
    words = ("pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
    with (
        bundle.open("wb") as file,
        streaming(root, *words, env=env, stdin=revisions.encode()) as pack,
    ):
        file.write(f"# {version}\n{listed}{tip} refs/onward/parcel\n\n".encode())
        shutil.copyfileobj(pack, file)
