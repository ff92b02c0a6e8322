"""Recording what happens while a task's pull request is followed."""

from collections.abc import Iterable

from onward.model.entries import (
    BaseFailuresNamed,
    FeedbackAnswered,
    FeedbackTaken,
    FollowEnded,
    FollowStarted,
    FollowWaits,
)
from onward.model.feedback import Feedback, FollowState, FollowWay
from onward.model.history import last
from onward.model.task import Task
from onward.model.worktree import PullLink
from onward.store.registry import Registry
from onward.tasks.transitions._change import change


def start_following(registry: Registry, task: Task, pull: PullLink, way: FollowWay) -> Task:
    return change(registry, task, FollowStarted(pull, way))


def record_wait(registry: Registry, task: Task, what: str, *, is_trouble: bool = False) -> bool:
    """Record what is being waited for, and return True, unless that is the latest entry already."""
    if last(task.history.own[-1:], FollowWaits, lambda waits: waits.what == what):
        return False
    change(registry, task, FollowWaits(what, is_trouble))
    return True


def take_feedback(registry: Registry, task: Task, pull: int, items: Iterable[Feedback]) -> Task:
    return change(registry, task, FeedbackTaken(pull, tuple(items)))


def record_answer(registry: Registry, task: Task, items: Iterable[Feedback]) -> Task:
    return change(registry, task, FeedbackAnswered(tuple(each.key for each in items)))


def name_base_failures(registry: Registry, task: Task, base: str, names: Iterable[str]) -> Task:
    return change(registry, task, BaseFailuresNamed(base, tuple(names)))


def end_following(registry: Registry, task: Task, state: FollowState, message: str) -> Task:
    return change(registry, task, FollowEnded(state, message))
