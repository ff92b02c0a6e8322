"""`undo`: take a landing back with a revert commit, and reopen the task with its work."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._carried_plan import require_not_undone_singly
from onward.actions.land._check_revert import RevertChecker, scratch_worktree
from onward.actions.land._landed_change import Change, landed_change
from onward.actions.land._landing_lock import landing_lock
from onward.actions.land._remove_worktree import close_and_remove_worktree
from onward.actions.land._stacked_tasks import follow_landing, landing_with_plan
from onward.actions.land._unpushed_revert import about_the_remote
from onward.actions.land.land import MAX_ROUNDS
from onward.actions.plan._launch import wake_finished_plan
from onward.actions.plan._merged_pull import finish_if_merged
from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_available, require_no_other_owner
from onward.actions.task._project_settings import removal_hook
from onward.actions.task._provide_worktree import (
    read_settings_again,
    set_up_now,
    store_new_worktree,
)
from onward.actions.task._start_run import give_port, require_no_other_task, settle_checks
from onward.actions.task._task_lock import taking_over
from onward.evidence.trees import task_trees
from onward.model.entries import LandingUndone
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.history import TaskState
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.verdict import CheckResult, Finding
from onward.model.worktree import Landing, Snapshot, Stage, Worktree
from onward.runs.commit_text import commit_message
from onward.store.registry import Registry
from onward.system.git import commit_of, git, is_ancestor, tree_of
from onward.system.home import Home
from onward.tasks.transitions.landings import record_undo
from onward.tasks.transitions.lifecycle import update_worktree
from onward.worktrees import moving_base, reverting
from onward.worktrees.checkouts import branch_tip, require_shared_history

# Keeps the work from the revert until the task's new worktree has it.
_UNDONE_REFS = "refs/onward/undone"


def undo_landing(home: Home, name: str, choices: Choices, tell: Tell) -> Report:
    """Revert a task's landing, and give the task a worktree with its work on top of the revert.

    Run again, it does only what is left to do. The checks in `choices` are for the revert alone.
    """
    with Registry(home) as registry:
        task = registry.task(name)
        if (plan := task.plan or task.lands_plan) and not task.history.undone:
            finish_if_merged(registry, plan.id, tell)  # the work may be on the plan's base by now
    with Registry(home) as registry, taking_over(registry, name, "being undone") as (_, task):
        findings: list[Finding] = []
        if task.history.undone:
            findings.append(Finding("undone_already", "The landing was already undone."))
        else:
            task = _Undoer(registry, task, choices, findings, tell).take_back()
            wake_finished_plan(registry, task)
        findings += about_the_remote(registry, task)
        task = _restore_work(registry, task, findings, tell)
        return replace(report_on(registry, task, findings), exit_code=Exit.OK)


class _Undoer:
    def __init__(
        self, registry: Registry, task: Task, choices: Choices, findings: list[Finding], tell: Tell
    ) -> None:
        self._registry, self._choices = registry, choices
        self._findings, self._tell = findings, tell
        landing, worktree = _require_landed(registry, task)
        # The landing that brought the work to the branch on which it is to be reverted.
        self._brought_by = landing_with_plan(registry, task, landing) or landing
        landing = replace(landing, base=self._brought_by.base)
        self._landing = follow_landing(registry, worktree.main, landing)
        self._main = Path(worktree.main)
        _require_free(registry, task, worktree, choices.owner)
        if worktree.stage is Stage.REMOVING:  # the landing was killed at its very end
            task, _ = close_and_remove_worktree(registry, task, None, tell)
        self._task = task
        self._worktree = replace(task.worktree or worktree, base=self._landing.base)

    def take_back(self) -> Task:
        home, base = self._registry.home, self._landing.base
        with landing_lock(home, self._worktree, self._tell):
            for _ in range(MAX_ROUNDS):
                if task := self._try_once():
                    return task
                self._tell("note", f"{base} has moved meanwhile.")
        message = f"{base} has moved {MAX_ROUNDS} times, and was left alone."
        raise OnwardError(ErrorKind.BASE_UNSETTLED, message, "", Remedy.retry())

    def _try_once(self) -> Task | None:
        """Return the reopened task, or None if the base moved while the revert was checked."""
        home, main, landed = self._registry.home, self._main, self._landing.commit
        tip = self._require_on_base()
        if revert := reverting.find_revert(main, self._task.name, landed, tip):  # `undo` was killed
            return self._record(revert, tree_of(main, f"{revert}^"))
        change = landed_change(home, self._task, self._worktree, self._landing)
        with scratch_worktree(home, self._task, tip) as scratch:
            tree = reverting.tree_with_change(scratch, tip, change.after, change.before)
            if tree == tree_of(main, tip):
                require_not_undone_singly(self._registry, self._task, self._landing.base)
                message = f"{self._landing.base} no longer has the work, so it needs no revert."
                self._findings.append(Finding("undone_already", message))
                return self._record(tip, reverting.tree_with_change(scratch, tip, *change))
        message = reverting.revert_message(self._task.name, landed)
        revert = reverting.commit_tree(main, tree, [tip], message)
        moving_base.require_base_free(self._worktree, tip, revert)
        checks = self._check(revert, change, tip)
        if not moving_base.move_base(self._worktree, tip, revert):
            return None
        return self._record(revert, tree_of(main, tip), checks)

    def _require_on_base(self) -> str:
        """Return the base's tip. Refuse a base that does not have the landing."""
        base, landed = self._landing.base, self._brought_by.commit
        if not (tip := branch_tip(self._main, base)):
            raise OnwardError(
                ErrorKind.BAD_BASE, f"The branch {base} is gone.", "Restore it first."
            )
        if not is_ancestor(self._main, landed, tip):
            require_shared_history(self._main, landed, tip)
            raise OnwardError(
                ErrorKind.BASE_REWRITTEN,
                f"{base} lacks {landed[:8]}, the commit that landed the task.",
                "If it is behind its remote, pull first. If it was rewritten, revert by hand.",
            )
        return tip

    def _check(self, revert: str, change: Change, tip: str) -> tuple[CheckResult, ...]:
        registry, choices = self._registry, self._choices
        task = apply_choices(replace(self._task, worktree=self._worktree), choices)
        task = read_settings_again(registry, settle_checks(registry, task, choices))
        hook = removal_hook(registry, self._main)
        checker = RevertChecker(
            registry.home, give_port(registry, task), hook, self._findings, self._tell
        )
        return checker.check(revert, change.before, tip)

    def _record(self, revert: str, with_work: str, checks: tuple[CheckResult, ...] = ()) -> Task:
        """Store the undo, with the tree `with_work` as the task's one commit after the revert.

        The commits that landed would not do: the base has them, so a merge would bring nothing.
        """
        task, ref = self._task, f"{_UNDONE_REFS}/{self._task.id}"
        parents = (revert, *self._squashed_plan(revert))
        work = reverting.commit_tree(self._main, with_work, parents, commit_message(task))
        git(self._main, "update-ref", ref, work)
        kept = Snapshot(work, work, work)
        worktree = replace(
            self._worktree, start=revert, start_squashed_as=None, kept=kept, kept_ref=ref
        )
        undone = LandingUndone(self._landing, revert, checks)
        return record_undo(self._registry, task, undone, worktree)

    def _squashed_plan(self, revert: str) -> list[str]:
        """Return the commit of the plan's branch that this task landed, if the base lacks it.

        Without that parent, a merge would miss whatever is later deleted on the plan's branch.
        """
        tip = self._task.lands_plan and commit_of(self._main, self._task.lands_plan.tip)
        return [tip] if tip and not is_ancestor(self._main, tip, revert) else []


def _require_landed(registry: Registry, task: Task) -> tuple[Landing, Worktree]:
    landing, advice = task.history.landing, "There is nothing to undo."
    if landing and landing.is_final and task.worktree:
        return landing, task.worktree
    if landing:
        cause = f"was only pushed to {landing.pushed_to}, and has not landed on {landing.base}"
        advice = "Close its pull request, or revert it on the forge if that is merged."
    elif task.history.has_ever_landed:
        cause, advice = "has been worked on since it last landed", "Revert that landing by hand."
    else:
        cause = "has never landed here"
    raise OnwardError(
        ErrorKind.NOT_LANDED,
        f"The task {task.name} {cause}.",
        advice,
        Remedy.onward("See its history", "log", task.handle),
        *(
            Remedy.onward("Undo the older task of that name", "undo", other.id)
            for other in registry.tasks_named(task.name)
            if other.history.final_landing and other.project_folder == task.project_folder
        ),
    )


def _require_free(registry: Registry, task: Task, worktree: Worktree, owner: str | None) -> None:
    """Refuse a task that could not be reopened with a new worktree."""
    if task.state is TaskState.CLOSED and not task.sent:
        require_no_other_owner(registry, task, owner)
    else:
        require_available(registry, task, owner)
    for session in task.current_sessions:
        require_no_other_task(registry, session, task.id)
    if worktree.in_use:
        raise OnwardError(
            ErrorKind.WORKTREE_IN_USE,
            f"The task {task.name} has landed, and still has its worktree {worktree.path}.",
            "Nothing was changed.",
            Remedy.onward("Remove that first", "task close", task.handle, remove=True),
        )


def _restore_work(registry: Registry, task: Task, findings: list[Finding], tell: Tell) -> Task:
    """Give the task its new worktree and set that up, as far as this is still to do."""
    ref = f"{_UNDONE_REFS}/{task.id}"
    if task.state is not TaskState.ACTIVE or task.worktree is None:
        return task
    if task.worktree.kept_ref == ref:
        with registry.admission():
            task = store_new_worktree(registry, task, None, tell)
    if not (worktree := task.own_worktree):
        return task
    git(Path(worktree.main), "update-ref", "-d", ref)
    if task.tracked.first_tree is None:
        start = task_trees(registry.home, task).of_commit(worktree.start)
        tracked = replace(task.tracked, first_tree=start, base_tree=start)
        task = update_worktree(registry, task, worktree, tracked)
    try:
        return set_up_now(registry, task, tell)
    except OnwardError as error:  # the undo itself is done, and the next run sets up again
        findings.append(Finding("not_set_up", str(error)))
        return registry.task_by_id(task.id)
