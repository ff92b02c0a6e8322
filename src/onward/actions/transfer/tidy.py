"""`tidy`: remove what a sent task has left here, once it is proven to have arrived."""

from collections.abc import Sequence
from pathlib import Path

from onward.actions.land._remove_worktree import (
    clear_worktree,
    close_and_remove_worktree,
    mark_closed,
    require_removable,
)
from onward.actions.task._project_settings import removal_hook
from onward.actions.task._task_lock import task_lock
from onward.actions.task._trusted_commands import UntrustedError
from onward.actions.transfer._offer_news import record_news
from onward.actions.transfer._offers import discard_declined, forget
from onward.actions.transfer._routes import carrier_of_sent, git_carrier
from onward.actions.transfer.recall import repository_of, require_sent
from onward.actions.transfer.withdrawals import finish_recalls
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.parcel import OfferState
from onward.model.remedies import Remedy
from onward.model.run import Tell
from onward.model.task import Task
from onward.model.transfer import Sent, Tidied
from onward.model.worktree import Stage, Worktree
from onward.store.registry import Registry
from onward.system.git import borrowing
from onward.system.home import Home
from onward.system.scratch import scratch_folder
from onward.tasks.transitions.handovers import confirm_taken
from onward.worktrees.arriving import worktree_at
from onward.worktrees.committing import private_files
from onward.worktrees.snapshots import take_snapshot


def tidy_tasks(
    home: Home, names: Sequence[str], tell: Tell, *, confirmed: bool, dry_run: bool
) -> list[Tidied]:
    """Tidy the named tasks, or else every sent task. One that must stay does not stop the rest."""
    finish_recalls(home, None, tell)
    with Registry(home) as registry, scratch_folder(home) as scratch:
        tasks = [registry.task(name) for name in names] or list(
            filter(_is_untidy, registry.tasks())
        )
        results = []
        for task in tasks:
            try:
                with task_lock(registry, task.id, "being tidied") as (_, locked):
                    _require_arrived(registry, locked, scratch, confirmed=confirmed)
                    results.append(_tidy(registry, locked, scratch, tell, dry_run=dry_run))
            except UntrustedError:
                raise
            except OnwardError as error:
                again = Remedy.onward("Tidy again", "tidy", task.handle)
                problem = error.problem.retried_by(again).encodable()
                reason = f"{problem.message} {problem.hint}"
                results.append(Tidied(task.name, False, reason, [], problem))
        return results


def _is_untidy(task: Task) -> bool:
    half_removed = task.worktree and task.worktree.stage is Stage.REMOVING
    return bool(task.sent and (task.state is TaskState.SENT or half_removed))


def _require_arrived(registry: Registry, task: Task, scratch: Path, *, confirmed: bool) -> None:
    home, sent = registry.home, require_sent(task)
    if sent.acknowledged:
        return
    posted = None
    if sent.report.remote:
        posted = carrier_of_sent(home, repository_of(task), sent, scratch).find(sent.report.parcel)
    if posted and posted.offer.state is not OfferState.TAKEN:
        record_news(registry, [posted.offer])
        refs = git_carrier(repository_of(task), sent.report.remote, scratch)
        discard_declined(home, Path(task.project_folder), refs, posted.offer)
        message = f"It is {posted.offer.state}, and not taken."
        other = "Send it again." if posted.offer.state is OfferState.DECLINED else "Wait."
        raise OnwardError(
            ErrorKind.NOT_RECEIVED,
            message,
            other,
            Remedy.onward("Recall the task", "recall", task.handle),
        )
    if not (posted or sent.delivered):
        raise OnwardError(ErrorKind.NOT_RECEIVED, "Sending it was interrupted.", "Send it again.")
    if not (posted or confirmed):
        message = "Onward cannot tell whether it has arrived."
        raise OnwardError(
            ErrorKind.NOT_RECEIVED,
            message,
            "",
            Remedy.retry("Confirm that it has", confirm_received=True),
        )


def _tidy(registry: Registry, task: Task, scratch: Path, tell: Tell, *, dry_run: bool) -> Tidied:
    """Close a task and remove its worktree. A main checkout is never touched."""
    sent, worktree, hook = require_sent(task), task.worktree, None
    if worktree and worktree.in_use:
        _require_as_sent(task, worktree, sent, scratch)
        require_removable(registry, task, worktree)
        hook = None if dry_run else removal_hook(registry, Path(worktree.main))
    if dry_run:
        return Tidied(task.name, False, None, [])
    task = confirm_taken(registry, task)
    forget(registry.home, sent, repository_of(task), scratch)
    if worktree is None:
        mark_closed(registry, task)
        return Tidied(task.name, True, None, [])
    clear_worktree(registry, task)
    return Tidied(task.name, True, None, close_and_remove_worktree(registry, task, hook, tell)[1])


def _require_as_sent(task: Task, worktree: Worktree, sent: Sent, scratch: Path) -> None:
    if repository := worktree_at(Path(worktree.path)):
        env = borrowing(repository, scratch / "objects")
        if take_snapshot(repository, private_files(task, repository.root), env) != sent.snapshot:
            raise OnwardError(
                ErrorKind.CHANGED_SINCE,
                f"{worktree.path} has changed since it was sent.",
                "",
                Remedy.onward(
                    "Remove it, and keep the changes in a ref",
                    "task close",
                    task.handle,
                    remove=True,
                ),
            )
