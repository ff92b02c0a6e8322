"""The commits that would land or leave, with the uncommitted work as the last of them."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from onward.model.task import Task
from onward.model.worktree import Worktree
from onward.system.diffs import ChangedFile, changed_files
from onward.system.git import (
    NOBODY,
    answer,
    borrowing,
    commit_of,
    git,
    require_repository,
)
from onward.system.index import private_index
from onward.worktrees.committing import fork_point, stage_work
from onward.worktrees.encryption import exposed_files
from onward.worktrees.lfs import pointed_to


class NewObject(NamedTuple):
    id: bytes
    path: str | None  # one that a file has had. None for a commit
    size: int


class OutgoingWork:
    """It is built in a scratch folder, so nothing is committed before it has been inspected."""

    def __init__(
        self, task: Task, worktree: Worktree, scratch: Path, remote: str | None, *, squash: bool
    ) -> None:
        """With `remote`, the work would be pushed there. With `squash`, its commits stay here."""
        self.root = Path(worktree.path)
        self.plan_file = worktree.plan_file
        self.repository = require_repository(self.root, "a worktree")
        self.env = borrowing(self.repository, scratch / "objects")
        self.fork = fork_point(worktree)
        with private_index(self.root, self.repository, self.env, scratch) as index:
            stage_work(index, task)
            self.tree = index.write_tree()
        self.tips = [tip for name in ("HEAD", "MERGE_HEAD") if (tip := commit_of(self.root, name))]
        pushed = remote and commit_of(self.root, f"refs/remotes/{remote}/{worktree.base}")
        # The commits that its destination has already.
        self.needs = ([pushed] if pushed else []) if remote else [self.fork]
        self.new_objects = self._list_objects([self.fork] if squash else self.tips)

    def objects(self) -> Iterator[tuple[bytes, str | None]]:
        """Yield the id of each new file and commit, with a path for a file."""
        return ((each.id, each.path) for each in self.new_objects)

    def commits(self) -> tuple[str, ...]:
        """Return the ids of the new commits, the newest first."""
        return tuple(each.id.decode() for each in self.new_objects if each.path is None)

    def lfs_file(self, content: bytes) -> Path | None:
        return pointed_to(self.repository, content)

    def exposed_files(self) -> dict[str, list[str]]:
        """Return the files that have git-crypt's plain text, each with its objects' ids."""
        return exposed_files(self.repository, self.env, self.new_objects, [self.fork])

    def changed_files(self) -> list[ChangedFile]:
        """Return the files that the work would change on its base."""
        return changed_files(self.root, self.env, self.fork, self.tree)

    def _list_objects(self, parents: Collection[str]) -> list[NewObject]:
        flags = ("--no-gpg-sign", "-m", "Onward", *(f"-p{parent}" for parent in parents))
        commit = answer(self.root, "commit-tree", *flags, self.tree, env=self.env | NOBODY)
        revisions = "\n".join((commit, *(f"^{each}" for each in self.needs))).encode()
        return list_objects(self.root, self.env, revisions)


def list_objects(root: Path, env: dict[str, str], revisions: bytes) -> list[NewObject]:
    """Return the files and commits of a range, which is as `git rev-list --stdin` takes it."""
    listed = git(root, "rev-list", "--objects", "--stdin", env=env, stdin=revisions)
    form = "--batch-check=%(objecttype) %(objectname) %(objectsize) %(rest)"
    lines = git(root, "cat-file", form, env=env, stdin=listed).split(b"\n")[:-1]
    return [
        NewObject(id_, os.fsdecode(path) if kind == b"blob" else None, int(size))
        for kind, id_, size, path in (line.split(b" ", 3) for line in lines)
        if kind in (b"blob", b"commit")
    ]
