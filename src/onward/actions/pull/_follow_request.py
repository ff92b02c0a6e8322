"""What an order to follow a pull request asks for, and whether it can be carried out."""

from pathlib import Path
from typing import Any

from onward.actions.land._remove_worktree import require_worktree
from onward.actions.pull._senders_pull import continue_senders_pull
from onward.actions.pull._task_pull import pull_of, remember_pull, tracker_of
from onward.actions.task._leases import require_available
from onward.actions.task._project_settings import removal_hook
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.feedback import FollowWay
from onward.model.order import Order
from onward.model.remedies import Remedy
from onward.model.worktree import PullLink
from onward.store.registry import Registry


def chosen_options(order: Order) -> dict[str, Any]:
    """Return the fields of `FollowWay` that the order sets."""
    given = {name: getattr(order, name) for name in FollowWay.__struct_fields__}
    return {name: each for name, each in given.items() if each is not None and each is not False}


def pull_to_follow(registry: Registry, name: str, owner: str | None) -> tuple[Tracker, PullLink]:
    """Return the task's forge and pull request. For a known one, the forge need not be up."""
    home, task = registry.home, registry.task(name)
    require_available(registry, task, owner)
    worktree = require_worktree(task, "follow")
    tracker = tracker_of(home, task)
    task, warning = continue_senders_pull(registry, tracker, task)
    link = task.history.pull
    removal_hook(registry, Path(worktree.main))  # so that it is trusted before anything is merged
    if link and link.url == tracker.forge.url_of(link.number, is_pull=True):
        return tracker, link
    if pull := pull_of(tracker.forge, task):
        if link := remember_pull(home, task, tracker.forge, pull).history.pull:
            return tracker, link
    raise OnwardError(
        ErrorKind.NO_PULL_REQUEST,
        f"The task {task.name} has no pull request.",
        warning.message if warning else "",
        Remedy.onward("Open one", "land", task.handle, pr=True),
    )
