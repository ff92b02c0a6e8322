"""Deciding where a parcel's work goes. Nothing of the receiver's own is ever in its way."""

import os
from contextlib import suppress
from pathlib import Path

from onward.actions.task._reuse_name import UsedByNamesakes
from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import Manifest
from onward.model.remedies import Placeholder, Remedy
from onward.model.role import Role
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.model.worktree import Worktree
from onward.parcels.code_in import IncomingCode
from onward.system.git import Repository, commit_of, current_branch
from onward.worktrees import creating
from onward.worktrees.arriving import worktree_at, would_overwrite
from onward.worktrees.checkouts import (
    branch_tip,
    checkouts,
    is_shared_branch,
    operation_in_progress,
    remote_for,
)
from onward.worktrees.committing import private_files
from onward.worktrees.pushing import fetch_branch
from onward.worktrees.snapshots import differs_from_head, take_snapshot


class WorktreeChooser:
    def __init__(
        self,
        main: Repository,
        task: Task,
        manifest: Manifest,
        code: IncomingCode,
        used: UsedByNamesakes,
    ) -> None:
        self._used = used._replace(branches=[]) if manifest.issue else used
        self._main, self._root, self._task = main, main.root, task
        self._manifest, self._code, self._head = manifest, code, manifest.code.snapshot.head
        self.warnings: list[Finding] = []

    def place(self, into: Path | None, begun: Worktree | None) -> Worktree | None:
        """Return the worktree for the parcel, or None if the main checkout will do.

        `begun` is the worktree that an interrupted attempt had chosen.
        """
        if into is None:
            self._require_same_project()
        if begun and self._is_still_ours(begun):
            return begun
        old = self._task.own_worktree
        if old and (into is None or str(into) == old.path) and self._is_untouched(old):
            return old
        sent = self._task.sent
        in_main = sent and sent.report.changes and not self._task.worktree
        if (old or in_main) and Path(self._task.folder).exists():
            message = f"Your earlier work in {self._task.folder} stays as it is."
            self.warnings.append(Finding("old_folder", message))
        return None if into is None and self._has_no_work() else self._new_worktree(into)

    def _require_same_project(self) -> None:
        own = commit_of(self._root, "HEAD")
        is_shallow = self._main.is_shallow
        if (
            own
            and self._head
            and not (self._manifest.code.needs or is_shallow or self._code.shared_with(own))
        ):
            message = f"The parcel has no commit in common with {self._root}."
            raise OnwardError(
                ErrorKind.MISSING_BASE,
                message,
                "Take it in a clone of its project.",
                Remedy.retry("Take an orphan branch", into=Placeholder("NEW_FOLDER")),
            )

    def _has_no_work(self) -> bool:
        """Return whether the parcel is only a brainstorm, which needs no branch yet."""
        manifest = self._manifest
        only_talk = all(each.role is Role.BRAINSTORM for each in manifest.sessions)
        if not (only_talk and manifest.role is Role.BRAINSTORM and manifest.code.branch is None):
            return False
        if differs_from_head(self._root, manifest.code.snapshot, self._code.env):
            return False
        return self._head in manifest.code.needs or self._code.shared_with("HEAD") == self._head

    def _is_untouched(self, old: Worktree) -> bool:
        """Return whether the worktree is as it was sent, so that the parcel can reuse it."""
        repository, sent = worktree_at(Path(old.path)), self._task.sent
        if not (repository and sent and repository.common_dir == self._main.common_dir):
            return False
        if operation_in_progress(repository) or current_branch(repository.root) != old.branch:
            return False
        now = take_snapshot(repository, private_files(self._task, repository.root), self._code.env)
        return (
            now == sent.snapshot
            and self._can_move_forward(old.branch)
            and not would_overwrite(repository.root, now, self._code.paths(), self._code.env)
        )

    def _is_still_ours(self, begun: Worktree) -> bool:
        path = Path(begun.path)
        elsewhere = (each for each in checkouts(self._root) if each.path != path)
        if begun.main != str(self._root) or any(each.branch == begun.branch for each in elsewhere):
            return False
        if not self._can_move_forward(begun.branch):
            return False
        if worktree_at(path):
            return current_branch(path) in (None, begun.branch)
        return not os.path.lexists(path) or (path.is_dir() and os.listdir(path) in ([], [".git"]))  # noqa: PTH208

    def _can_move_forward(self, branch: str) -> bool:
        tip = branch_tip(self._root, branch)
        return tip is None or self._code.shared_with(tip) == tip

    def _new_worktree(self, into: Path | None) -> Worktree:
        code, base = self._manifest.code, self._base()
        branch = self._branch(base)
        wanted = into or creating.path_for(self._task.options.worktree_template, self._root, branch)
        path = creating.free_path(self._root, wanted, self._used.paths)
        if into and path != into:
            if not (into.is_dir() and not any(into.iterdir())):
                raise OnwardError(
                    ErrorKind.PATH_TAKEN,
                    f"{into} is taken.",
                    "",
                    Remedy.retry("Name another", into=Placeholder("DIR")),
                )
            path = into
        elif path != wanted:
            self.warnings.append(Finding("name_taken", f"{wanted} is taken, and is left alone."))
        tip = branch_tip(self._root, base) or commit_of(self._root, self._tracking(base))
        start = (tip and self._code.shared_with(tip)) or self._head or code.snapshot.staged
        return Worktree(str(path), str(self._root), branch, base, start, code.subfolder or "")

    def _base(self) -> str:
        code = self._manifest.code
        base = code.branch if is_shared_branch(code.branch) else code.base
        if base and (branch_tip(self._root, base) or self._is_on_the_remote(base)):
            return base
        own = current_branch(self._root) or base or "main"
        if base and own != base:
            message = (
                f"The task started from the sender's branch {base}, which you do not have. "
                f"Here it lands on {own}, with any commits of {base} that {own} lacks."
            )
            self.warnings.append(Finding("base_missing", message))
        return own

    def _is_on_the_remote(self, branch: str) -> bool:
        """Return whether the remote has the branch. It is fetched if this clone has not seen it."""
        ref, remote = self._tracking(branch), remote_for(self._root, branch)
        if remote and not commit_of(self._root, ref):
            with suppress(OnwardError):  # a parcel in a file can be taken offline
                fetch_branch(self._root, remote, branch)
        return bool(commit_of(self._root, ref))

    def _branch(self, base: str) -> str:
        """Return the branch for the parcel's work.

        An existing branch is moved only if it is a feature branch, is behind, and is not checked
        out.
        """
        wanted = self._manifest.code.branch
        if wanted is None or wanted == base or is_shared_branch(wanted):
            wanted = creating.branch_for(self._task.name)
        is_free = all(each.branch != wanted for each in checkouts(self._root))
        tip = branch_tip(self._root, wanted)
        ours = tip == self._head or wanted.startswith(creating.PREFIX)
        is_free = is_free and wanted not in self._used.branches
        if tip and is_free and ours and self._can_move_forward(wanted):
            return wanted
        branch = creating.free_branch(self._root, wanted, self._used.branches)
        if branch != wanted:
            message = f"Your branch {wanted} stays as it is. The work is on {branch}."
            self.warnings.append(Finding("name_taken", message))
        return branch

    def _tracking(self, branch: str) -> str:
        return f"refs/remotes/{remote_for(self._root, branch)}/{branch}"
