"""What people say to agents. A message waits until a step delivers it, or it is withdrawn."""

from collections.abc import Iterable

from onward.model.entries import MessageAdded, MessagesDelivered, MessagesWithdrawn
from onward.model.history import Message
from onward.model.role import Role
from onward.model.task import Task
from onward.store.registry import Registry
from onward.tasks.transitions._change import change


def add_message(
    registry: Registry, task: Task, role: Role, text: str, *, by_own_agent: bool = False
) -> Task:
    """Queue a message for a role. If that role has an open question, this is the answer.

    Saying the same thing twice before it is delivered, as a retry does, says it once.
    """
    with registry.transaction():
        task = registry.task_by_id(task.id)
        question = task.history.open_question(role)
        is_repeat = any(each.text == text for each in task.history.waiting_messages(role))
        if is_repeat and question is None:
            return task
        answers = question.id if question else None
        return change(registry, task, MessageAdded(role, text, answers, by_own_agent))


def mark_delivered(registry: Registry, task: Task, messages: Iterable[Message]) -> Task:
    ids = tuple(each.id for each in messages if not each.delivered)
    return change(registry, task, MessagesDelivered(ids)) if ids else task


def withdraw(registry: Registry, task: Task, messages: Iterable[Message]) -> Task:
    ids = tuple(each.id for each in messages)
    return change(registry, task, MessagesWithdrawn(ids)) if ids else task
