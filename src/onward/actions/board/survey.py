"""Asking a repository's forge for its issues and pull requests, and its remote for its offers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from onward.actions.board._pulls import read_pulls
from onward.actions.issue._tracker import tasks_by_issue, tracker_for
from onward.actions.transfer._recipients import own_name
from onward.actions.transfer.inbox import list_offers
from onward.forges.finding import NoForgeError, NotSignedInError, answers_as_forge
from onward.forges.listing import Listing
from onward.forges.protocol import Forge
from onward.forges.tracker import Tracker
from onward.model.board import Survey
from onward.model.errors import OnwardError, explain
from onward.model.history import TaskState
from onward.model.issue import Column, IssueReport
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.git import find_repository
from onward.system.home import Home
from onward.worktrees.checkouts import remote_for


def survey(home: Home, folder: Path, earlier: Survey) -> Survey:
    """Return a new survey. A part that cannot be read stays as it was, and `problem` says why."""
    found = replace(earlier, at=time.time(), problem=None)
    with _noting_failure(found):
        if not (find_repository(folder) and remote_for(folder, None)):
            found = Survey(at=found.at)
            read_pulls(home, folder, None, found)  # of other projects' tasks
            return found
        read_pulls(home, folder, _read_issues(home, folder, found), found)
    with _noting_failure(found):
        found.offers = list_offers(home, folder, None, everything=True, keys_at_hand=True)
    return found


def _read_issues(home: Home, folder: Path, found: Survey) -> Forge | None:
    """Put the issues into `found`, and return their forge, or None if there is none."""
    tracker = _tracker(home, folder, found)
    if tracker is None:
        found.me, found.site, found.repository = own_name(home, folder), None, None
        found.issues, found.writers, found.linked_names = [], [], []
        return None
    listing = Listing(tracker.forge, home.state)
    found.issues, found.me, found.writers = listing.reports(), listing.me, listing.writers
    found.site, found.repository = tracker.forge.site, tracker.forge.repository
    with Registry(home) as registry:
        links = [task.issue for task in registry.tasks() if task.issue]
        tasks = tasks_by_issue(registry, tracker)
    found.linked_names = sorted({link.repository for link in links if tracker.is_ours(link)})
    for issue in found.issues:
        _find_unrecorded_merge(tracker, issue, tasks.get(issue.number))
    numbers = (issue.pr for issue in found.issues if issue.pr)
    found.pull_urls = {each: tracker.forge.url_of(each, is_pull=True) for each in numbers}
    return tracker.forge


def _tracker(home: Home, folder: Path, found: Survey) -> Tracker | None:
    """Return the tracker, or None if there is no forge. Raise if only the sign-in is missing."""
    try:
        return tracker_for(home, folder)
    except NotSignedInError as error:
        found.me = found.me or own_name(home, folder)
        had_issues = error.repository == found.repository and error.site in (None, found.site)
        if had_issues or (error.site and answers_as_forge(home, error.site, folder)):
            raise
    except NoForgeError:
        pass
    return None


def _find_unrecorded_merge(tracker: Tracker, issue: IssueReport, task: Task | None) -> None:
    """Add the pull request of a closed issue, if it was opened and merged without Onward."""
    is_left = task and task.state is TaskState.ACTIVE and task.own_worktree
    if is_left and issue.column is Column.DONE and issue.branch and not issue.pr:
        pull = tracker.forge.pull_from(issue.branch)
        if pull and pull.merged_at:
            issue.pr, issue.pr_merged = pull.number, True


@contextmanager
def _noting_failure(found: Survey) -> Iterator[None]:
    try:
        yield
    except (OnwardError, OSError) as error:
        found.problem = found.problem or explain(error)
