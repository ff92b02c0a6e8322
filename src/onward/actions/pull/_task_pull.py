"""A task's forge, its pull request there, and what it last pushed."""

from pathlib import Path
from typing import NamedTuple

from onward.actions.issue._tracker import tracker_for
from onward.actions.land._after_squash import has_work_beyond
from onward.actions.land._remove_worktree import require_worktree
from onward.forges.protocol import Forge
from onward.forges.tracker import Tracker
from onward.model.entries import LandingTried, Occasion, VerdictGiven
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import after, last, only
from onward.model.issue import Pull
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.verdict import Finding, Verdict
from onward.model.worktree import Landing, PullLink
from onward.store.registry import Registry
from onward.system.git import FETCH, ask, commit_of
from onward.system.home import Home
from onward.tasks.transitions.landings import record_pull
from onward.worktrees.pushing import fetch_branch, require_remote


class Push(NamedTuple):
    """A commit that Onward pushed, with its verdict then, or a later one if checks failed since."""

    landing: Landing
    verdict: Verdict


def stored_task(home: Home, name: str) -> Task:
    with Registry(home) as registry:
        return registry.task(name)


def tracker_of(home: Home, task: Task) -> Tracker:
    """Return the forge and the remote that the task pushes to. Raise if there is no token."""
    worktree = require_worktree(task, "land")
    main = Path(worktree.main)
    return tracker_for(home, main, require_remote(main, worktree.base))


def branch_of(task: Task) -> str:
    """Return the name that the task's branch has on the remote."""
    return task.remote_branch or require_worktree(task, "land").branch


def pull_of(forge: Forge, task: Task) -> Pull | None:
    """Return the task's pull request, which may be closed or merged, or None if it has none."""
    link = task.history.pull
    is_here = link and link.url == forge.url_of(link.number, is_pull=True)
    known = forge.pull(link.number) if link and is_here else None
    if known and known.is_open:
        return known
    found = forge.pull_from(branch_of(task))
    if found and (found.is_open or (not known and _has_a_push_of(task, found))):
        return found
    return known


def _has_a_push_of(task: Task, pull: Pull) -> bool:
    """Return whether a merged pull request is this task's, and not only of a branch so named."""
    pushes = (each.landing for each in only(task.history.since_arrival, LandingTried))
    is_pushed = any(each and not each.is_final and each.commit == pull.head for each in pushes)
    return is_pushed and task.history.last_push is not None


def require_not_closed(task: Task, pull: Pull) -> None:
    if not (pull.is_open or pull.merged_at):
        message = f"The pull request {pull.number} was closed without being merged."
        another = Remedy.onward("Open a new one", "land", task.handle, pr=True)
        raise OnwardError(ErrorKind.NO_PULL_REQUEST, message, "", another)


def latest_push(task: Task) -> Push | None:
    """Return this machine's last push of the task, unless the task has landed since."""
    own = task.history.since_arrival
    tried = last(own, LandingTried, lambda each: each.landing is not None)
    if not (tried and tried.landing) or tried.landing.is_final:
        return None
    before = own[: len(own) - len(after(own, tried))]
    judged = last(before, VerdictGiven, lambda each: each.occasion is Occasion.LANDING)
    if judged is None:
        return None
    again = last(own, VerdictGiven, lambda each: each.verdict.tree == judged.verdict.tree)
    return Push(tried.landing, (again if again and again.verdict.failed_checks else judged).verdict)


def has_unpushed_work(task: Task) -> bool:
    """Return whether the task's worktree, or its plan's branch, has more than was last pushed."""
    push = task.history.last_push
    return push is None or has_work_beyond(task, push.commit)


def is_all_merged(task: Task, remote: str, pull: Pull) -> bool:
    """Return whether the pull request is merged, and had all of the task's work."""
    if pull.merged_at:
        fetch_head(Path(require_worktree(task, "land").main), remote, pull)
    return pull.merged_at is not None and not has_work_beyond(task, pull.head)


def fetch_head(main: Path, remote: str, pull: Pull) -> None:
    """Fetch the pull request's last commit, which may be a teammate's, on a deleted branch."""
    if not commit_of(main, pull.head):
        ask(main, *FETCH, "--", remote, f"refs/pull/{pull.number}/head")


def remote_tip(main: Path, remote: str, branch: str | None) -> str | None:
    ref = branch and fetch_branch(main, remote, branch)
    return commit_of(main, ref) if ref else None


def remember_pull(
    home: Home, task: Task, forge: Forge, pull: Pull, *, queued: str | None = None
) -> Task:
    """Note the pull request in the task's history. `queued` is its head, if in a merge queue."""
    link = PullLink(pull.number, forge.url_of(pull.number, is_pull=True), pull.base, queued)
    with Registry(home) as registry:
        return record_pull(registry, registry.task_by_id(task.id), link)


def link_to(forge: Forge, pull: Pull) -> Finding:
    return Finding("pull_request", f"Its pull request: {forge.url_of(pull.number, is_pull=True)}")
