"""Asking a repository's forge for its issues, and its remote for its offers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._tracker import tracker_if_any
from onward.actions.transfer._recipients import own_name
from onward.actions.transfer.inbox import list_offers
from onward.forges.listing import Listing
from onward.model.board import Survey
from onward.model.errors import OnwardError, explain
from onward.store.registry import Registry
from onward.system.git import find_repository
from onward.system.home import Home
from onward.worktrees.checkouts import remote_for


def survey(home: Home, folder: Path, earlier: Survey) -> Survey:
    """What cannot be had now stays as it was, and `problem` says why."""
    found = replace(earlier, at=time.time(), problem=None)
    with _noting_failure(found):
        if not (find_repository(folder) and remote_for(folder, None)):
            return Survey(at=found.at)
        _read_issues(home, folder, found)
    with _noting_failure(found):
        found.offers = list_offers(home, folder, None, everything=True, keys_at_hand=True)
    return found


def _read_issues(home: Home, folder: Path, found: Survey) -> None:
    tracker = tracker_if_any(home, folder)
    if tracker is None:
        found.me, found.site, found.repository = own_name(home, folder), None, None
        found.issues, found.writers, found.linked_names = [], [], []
        return
    listing = Listing(tracker.forge, home.state)
    found.issues, found.me, found.writers = listing.reports(), listing.me, listing.writers
    found.site, found.repository = tracker.forge.site, tracker.forge.repository
    with Registry(home) as registry:
        links = [task.issue for task in registry.tasks() if task.issue]
    found.linked_names = sorted({link.repository for link in links if tracker.is_ours(link)})


@contextmanager
def _noting_failure(found: Survey) -> Iterator[None]:
    try:
        yield
    except (OnwardError, OSError) as error:
        found.problem = found.problem or explain(error)
