"""Onward's own checkout of a task, in which the checks run on trees that the folder never has."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from onward.evidence.crossing.dependencies import setup_inputs
from onward.evidence.trees import task_trees
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.verdict import CheckProgress
from onward.model.worktree import Stage, Worktree
from onward.store.events import new_log_folder
from onward.system import locks
from onward.system.files import write_atomically
from onward.system.git import GitError, repository_at
from onward.system.home import Home
from onward.system.tree_files import TreeFiles
from onward.system.trees import UNWANTED
from onward.worktrees.editable import wrong_code_in_copy
from onward.worktrees.ignored import ignored_in
from onward.worktrees.setup import set_up
from onward.worktrees.spare.borrowed import Lender
from onward.worktrees.spare.environment import relocated, spare_environment
from onward.worktrees.spare.mirror import Mirror, Sources, copy_of
from onward.worktrees.spare.place import remove_spare, spare_folder
from onward.worktrees.spare.repository import make_repository, untracked_in
from onward.worktrees.spare.siblings import link_siblings
from onward.worktrees.spare.tracked import tracked_sources


class Spare(NamedTuple):
    folder: Path  # where the checks run
    env: dict[str, str]
    root: Path  # what `Trees.root` is for the task
    original_root: Path
    is_borrowing: bool  # it has the task's ignored files, as there is no `setup` to make its own

    def command(self, check: str) -> str:
        """Return the check as it must run here, in case it spells out the task's folder."""
        return relocated(check, self.original_root, self.root)


@contextmanager
def spare_checkout(
    home: Home,
    task: Task,
    tree: str,
    progress: CheckProgress,
    *,
    without: Collection[str] = (),
    fresh: bool = False,
) -> Iterator[Spare]:
    """Yield the task's spare checkout at one of its trees. Uses of it cannot be nested.

    `without` names ignored files or folders, from the root, that it must lack. `fresh` discards
    what earlier uses installed or built. Raise OnwardError if it cannot test its own code.
    """
    with locks.locked(home.task_dir(task.id) / "spare.lock"):
        try:
            if fresh:
                remove_spare(home, task.id)
            spare = _Preparation(home, task, progress).bring_to(tree, without)
        except (GitError, OSError) as error:
            raise OnwardError(
                ErrorKind.SETUP_FAILED,
                f"Onward cannot make its own checkout of these files: {error}",
                "It needs free disk space, and any original file over 4 MB must be committed.",
                _check_again(task),
            ) from error
        yield spare


def _check_again(task: Task) -> Remedy:
    return Remedy.onward("Then check again", "check", task.handle)


class _LastSetup(msgspec.Struct):
    inputs: str = ""  # a digest. Empty until a set-up has passed
    made: list[bytes] = []  # the files and folders that it made


class _Preparation:
    def __init__(self, home: Home, task: Task, progress: CheckProgress) -> None:
        self._home, self._task, self._progress = home, task, progress
        self._trees = task_trees(home, task)
        self._borrows = not (task.own_worktree and task.options.setup)
        self._place = spare_folder(home, task.id)
        self._way = self._place / ("borrowed" if self._borrows else "set-up")
        self._root = self._way / "in" / (self._trees.root.name or "root")

    def bring_to(self, tree: str, without: Collection[str]) -> Spare:
        self._place.mkdir(mode=0o700, parents=True, exist_ok=True)
        files = TreeFiles(self._trees, tree)
        self._write_files(files, without)
        task = self._task_in_spare()
        Path(task.folder).mkdir(parents=True, exist_ok=True)
        if not self._borrows:
            self._set_up(task, files)
        env = spare_environment(self._home.env, task, self._trees.root, is_borrowing=self._borrows)
        spare = Spare(Path(task.folder), env, self._root, self._trees.root, self._borrows)
        self._prove(task, spare, files)
        return spare

    def _write_files(self, files: TreeFiles, without: Collection[str]) -> None:
        trees, root = self._trees, self._root
        tracked = tracked_sources(trees, files.id, trees.snapshot())
        extra = Lender(trees, root, without).sources() if self._borrows else self._copies(without)
        sources = {p: s for p, s in extra.items() if tracked.keys().isdisjoint(_above(p))} | tracked
        mirror = Mirror(root, self._way / "files")
        mirror.update(sources)
        if repository := repository_at(trees.root):
            make_repository(root, repository, files)
        mirror.discard(self._left_by_checks(sources))
        mirror.discard(p for p in without if self._borrows and _is_inside(p) and p not in sources)
        link_siblings(root, files, self._task.options.checks)

    def _left_by_checks(self, sources: Sources) -> list[str]:
        """Return the files that earlier checks have made here, except those that git ignores."""
        made = {os.fsdecode(path).rstrip("/") for path in self._last_setup().made}
        others = [path for path in self._untracked() if path not in sources]
        folders = {folder for path in sources for folder in _above(path)} if others else set()
        return [p for p in others if p not in folders and made.isdisjoint((p, *_above(p)))]

    def _copies(self, without: Collection[str]) -> Sources:
        """Return the files that `copy` gave the worktree, as the main checkout has them."""
        assert self._task.worktree
        main, names = Path(self._task.worktree.main), self._task.worktree.copied
        return {n: copy_of(main / n) for n in names if (main / n).is_file() and n not in without}

    def _untracked(self) -> list[str]:
        return untracked_in(self._root, self._trees, (*UNWANTED, "/target/"))

    def _task_in_spare(self) -> Task:
        """Return a draft of the task whose worktree is the spare."""
        task, original = self._task, self._trees.root
        subfolder = os.path.relpath(task.folder, original)
        worktree = task.own_worktree or Worktree("", str(original), task.branch or "", "", "")
        worktree = replace(worktree, path=str(self._root), subfolder=subfolder, stage=Stage.READY)
        checks = tuple(relocated(check, original, self._root) for check in task.options.checks)
        options = replace(task.options, checks=checks)
        return replace(task, folder=worktree.folder, worktree=worktree, options=options)

    def _last_setup(self) -> _LastSetup:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.msgpack.decode((self._way / "set-up").read_bytes(), type=_LastSetup)
        return _LastSetup()

    def _set_up(self, task: Task, files: TreeFiles) -> None:
        """Run the set-up, unless it has passed here with the same dependencies."""
        assert task.worktree
        options, record = task.options, self._way / "set-up"
        read = (options.setup, options.env, setup_inputs(files, options.setup))
        inputs = hashlib.sha256(ascii(read).encode()).hexdigest()
        if self._last_setup().inputs == inputs:
            return
        record.unlink(missing_ok=True)
        logs = new_log_folder(self._home, "spare")
        try:
            list(set_up(task, task.worktree, self._home.env, logs, self._progress))
        except OnwardError as error:  # its remedy would start the agent
            message = re.sub(r"^The set-up", "In Onward's own checkout, the set-up", str(error))
            advice, again = error.problem.advice, _check_again(task)
            raise OnwardError(ErrorKind.SETUP_FAILED, message, advice, again) from error
        made = [os.fsencode(path) for path in (*self._untracked(), *ignored_in(self._root))]
        write_atomically(record, msgspec.msgpack.encode(_LastSetup(inputs, made)))

    def _prove(self, task: Task, spare: Spare, files: TreeFiles) -> None:
        if fault := wrong_code_in_copy(task, self._trees.root, list(files), spare.env):
            raise OnwardError(
                ErrorKind.SETUP_FAILED,
                f"Onward's own checkout would test the wrong code. {fault}",
                "Only a task with a worktree runs `setup`.",
                _check_again(task),
            )


def _above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _is_inside(path: str) -> bool:
    return bool(Path(path).parts) and not Path(path).is_absolute() and ".." not in Path(path).parts
