"""Onward's own checkout of a task, in which the checks run on trees that the folder never has."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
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
from onward.system.git import GitError
from onward.system.git_rules import UNWANTED
from onward.system.home import Home
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees
from onward.worktrees.ignored import ignored_in
from onward.worktrees.setup import set_up
from onward.worktrees.spare.borrowed import Lender
from onward.worktrees.spare.environment import relocated, spare_environment
from onward.worktrees.spare.mirror import Mirror, Sources, copy_of
from onward.worktrees.spare.place import remove_spare, spare_folder
from onward.worktrees.spare.repository import make_repository, untracked_in
from onward.worktrees.spare.siblings import link_siblings
from onward.worktrees.spare.tracked import tracked_sources
from onward.worktrees.wrong_code import wrong_code_in_copy

# Python runs these as it starts, and they may import any other module.
_RUN_BY_THE_PROOF = re.compile(r"(site|user)customize|\.pth$")


class Spare(NamedTuple):
    folder: Path  # where the checks run
    env: dict[str, str]
    root: Path  # what `Trees.root` is for the task
    original_root: Path
    is_borrowing: bool  # it has the task's ignored files, as there is no `setup` to make its own

    def command(self, check: str) -> str:
        """Return the check as it must run here, in case it spells out the task's folder."""
        return relocated(check, self.original_root, self.root)


def spare_checkout(
    home: Home,
    task: Task,
    tree: str,
    progress: CheckProgress,
    *,
    without: Collection[str] = (),
    fresh: bool = False,
) -> AbstractContextManager[Spare]:
    """Return the task's spare checkout for a single use, which `SpareCheckout.at` describes."""
    return SpareCheckout(home, task, progress, without).at(tree, fresh=fresh)


def _check_again(task: Task) -> Remedy:
    return Remedy.onward("Then check again", "check", task.handle)


class _LastSetup(msgspec.Struct):
    inputs: str = ""  # a digest. Empty until a set-up has passed
    made: list[bytes] = []  # the files and folders that it made


class SpareCheckout:
    """A task's spare checkout. Use one for a single verdict, as it lists ignored files only once.

    `without` names ignored files or folders, from the root, that the checkout must lack. A caller
    that has the task's `trees` passes them, as they remember their last snapshot.
    """

    def __init__(
        self,
        home: Home,
        task: Task,
        progress: CheckProgress,
        without: Collection[str] = (),
        trees: Trees | None = None,
    ) -> None:
        self._home, self._task, self._progress, self._without = home, task, progress, without
        self._proved: TreeFiles | None = None  # the files with which the last proof passed
        self._trees = trees or task_trees(home, task)
        self._borrows = not (task.own_worktree and task.options.setup)
        self._place = spare_folder(home, task.id)
        self._way = self._place / ("borrowed" if self._borrows else "set-up")
        self._root = self._way / "in" / (self._trees.root.name or "root")

    @contextmanager
    def at(self, tree: str, *, fresh: bool = False) -> Iterator[Spare]:
        """Yield the checkout at one of the task's trees. Uses of it cannot be nested.

        `fresh` discards what earlier uses installed or built. Raise OnwardError if the checkout
        cannot test its own code.
        """
        with locks.locked(self._home.task_dir(self._task.id) / "spare.lock"):
            try:
                if fresh:
                    remove_spare(self._home, self._task.id)
                spare = self._bring_to(tree)
            except (GitError, OSError) as error:
                raise OnwardError(
                    ErrorKind.SETUP_FAILED,
                    f"Onward cannot make its own checkout of these files: {error}",
                    "It needs free disk space, and any original file over 4 MB must be committed.",
                    _check_again(self._task),
                ) from error
            yield spare

    def _bring_to(self, tree: str) -> Spare:
        self._place.mkdir(mode=0o700, parents=True, exist_ok=True)
        files = TreeFiles(self._trees, tree)
        self._write_files(files)
        task = self._task_in_spare()
        Path(task.folder).mkdir(parents=True, exist_ok=True)
        if not self._borrows:
            self._set_up(task, files)
        env = spare_environment(self._home.env, task, self._trees.root, is_borrowing=self._borrows)
        spare = Spare(Path(task.folder), env, self._root, self._trees.root, self._borrows)
        self._prove(task, spare, files)
        return spare

    @cached_property
    def _ignored_sources(self) -> Sources:
        if self._borrows:
            return Lender(self._trees, self._root, self._without).sources()
        return self._copies(self._without)

    def _write_files(self, files: TreeFiles) -> None:
        trees, root, without = self._trees, self._root, self._without
        tracked = tracked_sources(trees, files.id, trees.snapshot())
        extra = self._ignored_sources
        sources = {p: s for p, s in extra.items() if tracked.keys().isdisjoint(_above(p))} | tracked
        mirror = Mirror(root, self._way / "files")
        mirror.update(sources)
        if trees.repository:
            make_repository(root, trees.repository, files)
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
        self._proved = None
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
        if self._proved and _finds_same_modules(self._proved, files):
            return
        if fault := wrong_code_in_copy(task, self._trees.root, list(files), spare.env):
            raise OnwardError(
                ErrorKind.SETUP_FAILED,
                f"Onward's own checkout would test the wrong code. {fault}",
                "Only a task with a worktree runs `setup`.",
                _check_again(task),
            )
        self._proved = files


def _finds_same_modules(one: TreeFiles, other: TreeFiles) -> bool:
    """Return whether two trees differ only in the text of modules, which the proof never reads."""
    return not any(map(_RUN_BY_THE_PROOF.search, other)) and all(
        path.endswith(".py")
        and all(path in tree and tree[path].mode == "100644" for tree in (one, other))
        for path in one.differing(other)
    )


def _above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _is_inside(path: str) -> bool:
    return bool(Path(path).parts) and not Path(path).is_absolute() and ".." not in Path(path).parts
