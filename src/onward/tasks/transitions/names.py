"""What changes for a task when a newer one takes its name."""

from onward.model.task import Task
from onward.store.registry import Registry
from onward.tasks.transitions._change import change


def set_handoff_dir(registry: Registry, draft: Task) -> Task:
    return change(registry, draft, handoff_name=draft.handoff_name, handoff_dir=draft.handoff_dir)
