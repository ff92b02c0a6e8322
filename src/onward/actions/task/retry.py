"""`retry`: start a task again from its base, with a fresh session and the same requests."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._stacked_tasks import require_committed, require_nothing_stacked
from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._earlier_attempt import (
    has_changed_its_folder,
    keep_checkout,
    remove_attempt,
    require_base_without_attempt,
    restore_plan,
    set_handoff_aside,
)
from onward.actions.task._folders import usable_folder
from onward.actions.task._leases import require_available
from onward.actions.task._provide_worktree import provide_worktree, read_settings_again
from onward.actions.task._start_run import has_lost_its_worktree, settle_checks, start_run
from onward.actions.task._task_lock import LockedTask, taking_over
from onward.model.entries import Retried, RunStarted
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import only
from onward.model.remedies import Placeholder, Remedy
from onward.model.report import Report
from onward.model.role import Role
from onward.model.run import Tell
from onward.model.task import Task, TrackedFiles
from onward.model.verdict import Finding
from onward.runs.agent_launch import usable_executable
from onward.runs.briefing import keep_copies
from onward.store.registry import Registry
from onward.system.git import commit_of, require_repository
from onward.system.home import Home
from onward.tasks.next_run import plan_run, work_role
from onward.tasks.observing import standing_of
from onward.tasks.transitions.attempts import start_again
from onward.worktrees.checkouts import remote_for
from onward.worktrees.creating import choose_base


def retry_task(home: Home, name: str, choices: Choices, tell: Tell) -> Report:
    """Set the current attempt aside, start the next one, and return at once.

    Killed at any point, it can be run again.
    """
    with Registry(home) as registry, taking_over(registry, name, "being retried") as (lock, task):
        _require_not_landed(task)
        require_available(registry, task, choices.owner)
        role = _role_to_retry(task)
        task = settle_checks(registry, apply_choices(task, choices, role), choices)
        if not task.remote:
            usable_executable(home, task, task.agent_for(role))
        notes: list[Finding] = []
        if not _awaits_its_first_run(task):
            task = _Retrier(registry, role, notes, tell).start_again(task, choices.base)
        with registry.admission():
            plan = plan_run(task, standing_of(registry, task), role, choices.agent, choices.model)
            return start_run(registry, LockedTask(lock, task), plan, None, choices, notes)


class _Retrier:
    """Ends one attempt and prepares the next. What the user should know is added to `notes`."""

    def __init__(self, registry: Registry, role: Role, notes: list[Finding], tell: Tell) -> None:
        self._registry, self._role, self._notes, self._tell = registry, role, notes, tell

    def start_again(self, task: Task, base: str | None) -> Task:
        keep_copies(self._registry.home, task)
        if task.worktree:
            return self._replace_worktree(task, base)
        usable_folder(Path(task.folder))
        if base or has_lost_its_worktree(task) or has_changed_its_folder(self._registry.home, task):
            return self._leave_checkout(task, base)
        tracked = TrackedFiles(byproducts=task.tracked.byproducts)
        set_handoff_aside(task, is_copy=False)
        return self._record(replace(task, tracked=tracked), None)

    def _replace_worktree(self, task: Task, base: str | None) -> Task:
        """Remove the task's worktree and make a new one. Whatever can refuse comes first."""
        assert task.worktree
        main = require_repository(Path(task.worktree.main), "a retry")
        base = choose_base(main, base or task.worktree.base)[0]
        if base == task.worktree.branch:
            message = f"{base} is the task's own branch."
            raise OnwardError(ErrorKind.BAD_BASE, message, "Name another.")
        _require_issue_branch_unpushed(task, main.root, base)
        require_nothing_stacked(self._registry, task)
        require_committed(self._registry, main.root, base)
        read_settings_again(self._registry, task)
        self._tell("step", "Setting the earlier attempt aside")
        task = remove_attempt(self._registry, task, self._notes)
        assert task.worktree
        emptied = replace(task, worktree=replace(task.worktree, kept=None))
        return self._record_in_new_worktree(emptied, base, task.worktree.kept_ref)

    def _leave_checkout(self, task: Task, base: str | None) -> Task:
        """Move a task that had no worktree into one, as the checkout may have the user's edits."""
        repository = require_repository(Path(task.folder), "a retry")
        chosen, tip = choose_base(repository, base or task.options.base or task.branch)
        _require_issue_branch_unpushed(task, repository.root, chosen)
        if base is None:
            require_base_without_attempt(self._registry.home, task, chosen, tip)
        ref = keep_checkout(task, repository, tip, self._notes)
        return self._record_in_new_worktree(task, chosen, ref)

    def _record_in_new_worktree(self, task: Task, base: str, kept_ref: str | None) -> Task:
        with self._registry.admission():
            task, made = provide_worktree(self._registry, task, base)
            self._notes += made
            set_handoff_aside(task, is_copy=task.has_own_handoff_dir)
            return self._record(task, kept_ref)

    def _record(self, draft: Task, kept_ref: str | None) -> Task:
        """Store the retry. A plan that came before the work stays, as requests may refer to it."""
        has_plan = self._role is not Role.BRAINSTORM and draft.last_session(Role.BRAINSTORM)
        ended = [s.id for s in draft.sessions if not (has_plan and s.role is Role.BRAINSTORM)]
        requests = [each.id for each in draft.history.unlanded_messages if each.role is self._role]
        if has_plan:
            restore_plan(self._registry.home, draft, self._role)
        retried = Retried(self._role, tuple(requests), tuple(ended), kept_ref)
        if pull := draft.history.pull:
            message = (
                f"The pull request {pull.number} has the earlier attempt, and the new one will "
                f"get its own. Close it at {pull.url}"
            )
            self._notes.append(Finding("pull_request", message))
        return start_again(self._registry, replace(draft, pull_branch=None), retried)


def _require_not_landed(task: Task) -> None:
    if landing := task.history.final_landing:
        raise OnwardError(
            ErrorKind.ALREADY_LANDED,
            f"The task {task.name} has landed, so {landing.base} already has its work.",
            "",
            Remedy.onward("Undo the landing first", "undo", task.handle),
        )


def _role_to_retry(task: Task) -> Role:
    """Return the role whose work starts again: the implementer, if it was asked anything."""
    asked = [each.role for each in task.history.unlanded_messages]
    for role in (Role.IMPLEMENT, work_role(task)):
        if role in asked:
            return role
    if task.charter.request:
        return work_role(task)
    raise OnwardError(
        ErrorKind.NO_MESSAGE,
        f"The task {task.name} has no request to start again with.",
        "",
        Remedy.onward("Give it one", "continue", task.handle, prompt=Placeholder("PROMPT")),
    )


def _awaits_its_first_run(task: Task) -> bool:
    """Return whether a `retry` was killed when only starting the run was left to do."""
    history = task.history
    is_latest = history.retry is not None and history.retry in history.since_arrival
    is_in_place = task.worktree is None or task.own_worktree is not None
    return is_latest and is_in_place and not only(history.attempt, RunStarted)


def _require_issue_branch_unpushed(task: Task, main: Path, base: str) -> None:
    """Refuse an issue's task whose branch is pushed: its new worktree would start from that."""
    branch, remote = task.issue and task.issue.branch, remote_for(main, base)
    if branch and commit_of(main, f"refs/remotes/{remote}/{branch}"):
        delete = ("git", "push", remote, "--delete", branch)
        raise OnwardError(
            ErrorKind.TASK_CONFLICT,
            f"The issue's branch {branch} is on {remote}, with the earlier attempt.",
            "Nothing was changed. Onward never replaces a branch that was pushed.",
            Remedy.outside("Delete it there first", *delete, folder=main),
        )
