"""`land`: commit, merge the base, check the result, and only then move the base or push."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onward.actions.land._merge_and_check import Integration
from onward.actions.land._remove_worktree import (
    clear_worktree,
    close_and_remove_worktree,
    mark_closed,
    reason_to_keep,
    report_with,
    require_worktree,
)
from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._folders import follow_move
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._project_settings import removal_hook
from onward.actions.task._provide_worktree import change_base
from onward.actions.task._start_run import settle_checks, start_run
from onward.actions.task._task_lock import LockedTask, taking_over
from onward.actions.task.wait import wait_for
from onward.model.errors import Exit, NeedsPersonError, OnwardError
from onward.model.issue import Pull
from onward.model.report import Report
from onward.model.run import State, Tell
from onward.model.task import Role, TaskState
from onward.model.text import count, some
from onward.model.verdict import Finding
from onward.model.worktree import Landing, Worktree
from onward.runs import handoff_dir
from onward.runs.commit_text import commit_message, pull_request, title
from onward.runs.follow import Progress
from onward.runs.onward_requests import resolve_conflicts
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import write_atomically
from onward.system.git import answer, commit_of, is_ancestor, tree_of
from onward.system.home import Home
from onward.worktrees import merging, pushing
from onward.worktrees.checkouts import branch_tip
from onward.worktrees.hooks import Hook

# How often the base may move, or conflict anew, before a person is told.
MAX_ROUNDS = 5


class Way(Struct, frozen=True):
    squash: bool = False
    push: bool = False
    message: str | None = None


def land_task(
    home: Home, name: str, way: Way, choices: Choices, tell: Tell, progress: Progress
) -> Report:
    """The report's exit code is the landing's. A run that resolves a conflict is waited for."""
    for _ in range(MAX_ROUNDS):
        with Registry(home) as registry, taking_over(registry, name, "being landed") as held:
            report = _Lander(registry, held, way, choices, tell).land()
        if report and report.state.is_live:
            [report] = wait_for(home, [name], progress=progress)
            if report.state is not State.DONE:
                return report
        elif report:
            return report
    message = f"The base has moved or been in conflict {MAX_ROUNDS} times, and was left alone."
    raise NeedsPersonError("base_unsettled", message, "Look at the worktree, then land again.")


def landed_elsewhere(home: Home, name: str, remote: str, pull: Pull, tell: Tell) -> Report:
    """A forge has merged it. The base here follows if it can, and the rest is as after `land`."""
    with Registry(home) as registry, taking_over(registry, name, "being landed") as held:
        if held.task.worktree is None:
            mark_closed(registry, held.task)
            return replace(report_with(registry, held.task, held.run, []), exit_code=Exit.OK)
        return _Lander(registry, held, Way(), Choices(), tell).follow(remote, pull)


class _Lander:
    def __init__(
        self, registry: Registry, held: LockedTask, way: Way, choices: Choices, tell: Tell
    ) -> None:
        self._registry, self._way, self._choices, self._tell = registry, way, choices, tell
        self._lock, self._task, self._run = held
        self._worktree = require_worktree(held.task, "land")
        self._findings: list[Finding] = []

    def land(self) -> Report | None:
        """None if it must be tried again."""
        task, worktree = self._task, self._worktree
        if task.landing and task.landing.is_final and task.state is TaskState.CLOSED:
            return self._report(Exit.OK) if worktree.in_use else self._finish(None)
        self._vet()
        if self._way.push:
            return self._push(pushing.require_remote(Path(worktree.path), worktree.base))
        hook = removal_hook(self._registry, Path(worktree.main))
        with _our_turn(self._registry.home, worktree, self._tell):
            outcome = self._move_base()
        return self._finish(hook) if isinstance(outcome, Landing) else outcome

    def follow(self, remote: str, pull: Pull) -> Report:
        worktree, main = self._worktree, Path(self._worktree.main)
        hook = removal_hook(self._registry, main) if worktree.in_use else None
        clear_worktree(self._registry, self._task)
        theirs, ours = (
            pushing.fetch_branch(main, remote, worktree.base),
            branch_tip(main, worktree.base),
        )
        if theirs and ours and not is_ancestor(main, theirs, ours):
            why = "It has commits of its own."
            try:
                with _our_turn(self._registry.home, worktree, self._tell):
                    has_moved = merging.move_base(worktree, ours, answer(main, "rev-parse", theirs))
            except OnwardError as error:
                has_moved, why = False, str(error)
            if not has_moved:
                message = f"Your {worktree.base} was left behind {remote}'s. {why}"
                self._findings.append(Finding("base_behind", message))
        merged = pull.merge_commit or pull.head
        self._record(
            Landing(worktree.base, commit_of(main, f"{merged}^") or worktree.start, merged)
        )
        return self._finish(hook)

    def _vet(self) -> None:
        registry, task, choices = self._registry, self._task, self._choices
        require_available(registry, task, self._run, owner_or_default(registry.home, choices.owner))
        follow_move(task, choices)
        if choices.base:
            change_base(self._worktree, choices.base)
        apply_choices(task, choices)
        settle_checks(registry, task, choices)
        merging.require_ready(task, self._worktree)
        clear_worktree(registry, task)
        task.landing = None

    def _move_base(self) -> Landing | Report | None:
        worktree, root = self._worktree, Path(self._worktree.path)
        base_tip = merging.require_base(worktree)
        work = self._integration()
        if not work.merge(f"refs/heads/{worktree.base}"):
            return self._resolve()
        if tree_of(root, "HEAD") == tree_of(root, base_tip):  # landed by hand, or before a crash
            return self._record(Landing(worktree.base, worktree.start, base_tip))
        merging.require_base_free(worktree, base_tip, answer(root, "rev-parse", "HEAD"))
        if not work.holds():
            return self._report(Exit.REJECTED)
        commit = merging.landing_commit(worktree, base_tip, work.message, squash=self._way.squash)
        if not merging.move_base(worktree, base_tip, commit):
            self._tell("note", f"{worktree.base} has moved meanwhile.")
            return None
        return self._record(Landing(worktree.base, base_tip, commit))

    def _push(self, remote: str) -> Report:
        task, worktree, root = self._task, self._worktree, Path(self._worktree.path)
        merging.require_base(worktree)
        base = pushing.fetch_branch(root, remote, worktree.base) or f"refs/heads/{worktree.base}"
        # Teammates push to an issue's branch too.
        shared = task.issue.branch if task.issue else None
        theirs = shared and pushing.fetch_branch(root, remote, shared)
        is_ahead = theirs and not is_ancestor(root, theirs, "HEAD")
        if theirs:
            pushing.require_not_rewritten(worktree, theirs)
        work = self._integration()
        if not all(map(work.merge, (theirs, base) if theirs and is_ahead else (base,))):
            return self._resolve()
        if not (verdict := work.holds()):
            return self._report(Exit.REJECTED)
        if extra := int(answer(root, "rev-list", "--count", worktree.start, "--not", base)):
            message = f"It carries {count(extra, 'commit')} of {worktree.base} that {remote} lacks."
            self._findings.append(Finding("base_ahead", message))
        pushing.push_branch(worktree, remote, shared or worktree.branch)
        handoff_dir.prepare(task)
        place = (
            task.handoff_dir if task.has_own_handoff_dir else self._registry.home.task_dir(task.id)
        )
        file = Path(place, handoff_dir.DESCRIPTION_FILE)
        text = pull_request(task, self._registry.runs(task), verdict)
        write_atomically(file, text.encode())
        onto, commit = answer(root, "rev-parse", base, "HEAD").split()
        self._record(Landing(worktree.base, onto, commit, remote, str(file), title(task)))
        return self._report(Exit.OK)

    def _integration(self) -> Integration:
        message = self._way.message or commit_message(self._task, self._registry.runs(self._task))
        return Integration(
            self._registry, self._task, self._run, message, self._findings, self._tell
        )

    def _resolve(self) -> Report:
        task, worktree = self._task, self._worktree
        self._tell("fail", f"In conflict with {worktree.base}: {some(worktree.conflicts)}")
        choices = replace(self._choices, role=Role.IMPLEMENT, baseline=False)
        apply_choices(task, choices)
        task.assignment, task.base_tree = resolve_conflicts(worktree), None
        self._registry.save_task(task)
        with self._registry.admission():
            return start_run(self._registry, task, self._lock, None, choices)

    def _record(self, landing: Landing) -> Landing:
        self._task.landing = landing
        self._registry.save_task(self._task)
        return landing

    def _finish(self, hook: Hook | None) -> Report:
        registry, task, worktree = self._registry, self._task, self._worktree
        if worktree.in_use and (reason := reason_to_keep(registry, task, worktree)):
            message = f"The worktree {worktree.path} stays, as {reason}."
            self._findings.append(Finding("worktree_kept", message))
            mark_closed(registry, task)
        else:
            self._findings += close_and_remove_worktree(registry, task, worktree, hook, self._tell)
        return self._report(Exit.OK)

    def _report(self, exit_code: Exit) -> Report:
        report = report_with(self._registry, self._task, self._run, self._findings)
        if exit_code is not Exit.OK:
            report.headline = f"Not landed: {self._worktree.base} is as it was"
        return replace(report, exit_code=exit_code)


@contextmanager
def _our_turn(home: Home, worktree: Worktree, tell: Tell) -> Iterator[None]:
    """Two landings at once would each check a tree that lacks the other's work."""
    key = hashlib.sha256(os.fsencode(f"{worktree.main}\0{worktree.base}")).hexdigest()[:16]
    path = home.state / "landings" / f"{key}.lock"
    with ExitStack() as stack:
        if (lock := locks.acquire(path)) is not None:
            stack.callback(os.close, lock)
        else:
            tell("note", f"Waiting for another task to land on {worktree.base}.")
            stack.enter_context(locks.locked(path))
        yield
