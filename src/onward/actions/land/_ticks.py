"""A plan's file during a landing: discarding an agent's edits to it, and ticking its boxes."""

import os
from contextlib import suppress
from pathlib import Path

from onward.model.errors import OnwardError
from onward.model.plan import PlanTask
from onward.model.plan_history import Plan
from onward.model.task import Task
from onward.model.text import some
from onward.model.verdict import Finding
from onward.plans.ticking import tick_all
from onward.store.plans import plan_by_id
from onward.store.registry import Registry
from onward.system.files import leads_through_link
from onward.system.git import ask, commit_of, current_branch, find_repository, git
from onward.worktrees.committing import fork_point, shared_with_base
from onward.worktrees.journal import Journal
from onward.worktrees.plan_file import (
    content_at,
    differs_only_in_ticks,
    read_plain_file,
    rewrite,
    with_same_ticks,
)
from onward.worktrees.removing import save_files


def plan_of(registry: Registry, task: Task) -> Plan | None:
    """Return the plan that the task belongs to, or whose branch it lands."""
    link = task.plan or task.lands_plan
    return plan_by_id(registry, link.id) if link else None


def path_in_repository(plan: Plan) -> str | None:
    """Return the path of the plan's file from the root, if it is in the repository's folder."""
    file, ours = Path(plan.created.path).resolve(), find_repository(Path(plan.created.main))
    theirs = find_repository(file.parent) if file.parent.is_dir() else None
    if ours and theirs and ours.common_dir == theirs.common_dir:
        return os.path.relpath(file, theirs.root)
    return plan.created.path_in_repository


class Ticks:
    """Makes the plan's file in a worktree equal to its base's, plus the ticks that are earned."""

    def __init__(self, plan: Plan, task: Task, path: str) -> None:
        assert task.worktree
        self._plan, self._task, self._worktree, self._path = plan, task, task.worktree, path
        self._root = Path(task.worktree.path)

    @classmethod
    def of(cls, registry: Registry, task: Task) -> "Ticks | None":
        path = task.worktree.plan_file if task.worktree else None
        plan = plan_of(registry, task) if path else None
        return cls(plan, task, path) if plan and path else None

    def discard_edits(self, saved: Path) -> Finding | None:
        """Take back what a task's agent did to the file. Its version is kept in `saved`."""
        if self._task.lands_plan:  # here, the file has the ticks of the plan's branch
            return None
        file, finding = self._root / self._path, None
        content = read_plain_file(file)
        original = content_at(self._root, fork_point(self._worktree), self._path)
        if content not in (original, self._ticked(original)) and not self._is_copied:
            if content is not None and not (saved / self._path).exists():
                save_files(self._root, [self._path], saved)
            kept = "" if content is None else f" That version is in {saved / self._path}."
            message = f"Only Onward changes the plan, so edits to {self._path} were left out."
            finding = Finding("plan_edits", message + kept)
        with Journal.at(self._root, self._worktree.branch).writing():
            self._restore()
            self._commit(f"Put {self._path} back as {self._worktree.base} has it")
        return finding

    def without_conflict(self, conflicts: list[str]) -> list[str]:
        """Settle a conflict between ticks, and return the other files that are in conflict."""
        if self._path not in conflicts or self._has_users_edits():
            return conflicts
        others = [name for name in conflicts if name != self._path]
        with Journal.at(self._root, self._worktree.branch).writing():
            self._restore()
            if not others:
                git(self._root, "commit", "--quiet", "--no-edit", "--cleanup=strip")
        return others

    def tick(self) -> None:
        """Tick the boxes, and commit that. The base must have been merged."""
        if not self._is_in(fork_point(self._worktree)) and not self._has_users_edits():
            return
        file, names = self._root / self._path, some([each.name for each in self._earned])
        with Journal.at(self._root, self._worktree.branch).writing():
            if not self._has_users_edits():
                self._restore()
            if (content := read_plain_file(file)) is not None:
                rewrite(file, content, self._ticked(self._without_undone(content)) or content)
                self._commit(f"Tick {names} in {self._path}")

    def tick_users_file(self) -> None:
        """Tick the user's own file after the plan has landed, where git has not done that.

        That is needed for an untracked file, and for tasks that only the uncommitted version has.
        """
        file = Path(self._plan.created.path).resolve()
        with suppress(OSError, OnwardError):  # the landing is done, and the file may be read-only
            repository, content = find_repository(file.parent), read_plain_file(file)
            if self._task.lands_plan and repository and content is not None:
                is_on_base = current_branch(repository.root) == self._worktree.base
                if is_on_base or content_at(repository.root, "HEAD", self._path) is None:
                    rewrite(file, content, self._ticked(content) or content)

    @property
    def _earned(self) -> list[PlanTask]:
        whole, link = self._task.lands_plan, self._task.plan
        names = set(whole.tasks if whole else [link.task] if link else [])
        return [each for each in self._plan.file.tasks if each.name in names]

    @property
    def _is_copied(self) -> bool:
        return self._path in self._worktree.copied

    def _ticked(self, content: bytes | None) -> bytes | None:
        return content and tick_all(content, Path(self._plan.created.path), self._earned)

    def _without_undone(self, content: bytes) -> bytes:
        """Clear the ticks of tasks that were undone after an earlier part reached the base."""
        if not (whole := self._task.lands_plan):
            return content
        shared = shared_with_base(self._worktree, whole.tip)
        if shared is None or shared == self._plan.created.start:
            return content
        before, after = (content_at(self._root, each, self._path) for each in (shared, whole.tip))
        return with_same_ticks(content, before, after) if before and after else content

    def _has_users_edits(self) -> bool:
        """Return whether a person has edited the file on the plan's branch. That is their work."""
        if not (whole := self._task.lands_plan):
            return False
        start = ask(self._root, "merge-base", whole.tip, fork_point(self._worktree)) or whole.tip
        return not differs_only_in_ticks(self._root, start, whole.tip, self._path)

    def _is_in(self, commit: str) -> bool:
        return ask(self._root, "cat-file", "-t", f"{commit}:{self._path}") == "blob"

    def _restore(self) -> None:
        """Make the file as the merged base has it, in the index too."""
        fork, file = fork_point(self._worktree), self._root / self._path
        if self._is_in(fork):
            self._git("checkout", "--quiet", "--ignore-skip-worktree-bits", fork)
            return
        self._git("update-index", "--force-remove")
        if not (self._is_copied or leads_through_link(file.parent) or file.is_dir()):
            file.unlink(missing_ok=True)

    def _commit(self, message: str) -> None:
        """Commit this file alone. In an unfinished merge, the merge's commit will have it."""
        if not commit_of(self._root, "MERGE_HEAD") and self._git("diff", "--name-only", "HEAD"):
            self._git("commit", "--quiet", "--only", "--message", message)

    def _git(self, *words: str) -> bytes:
        return git(self._root, "--literal-pathspecs", *words, "--", self._path)
