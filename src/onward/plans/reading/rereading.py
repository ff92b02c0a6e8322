"""Recognising a plan's tasks in a later version of its file.

In a list or in numbered sections, Onward makes up the names. An edit can change those, so there a
task is recognised by its words.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from msgspec.structs import replace

from onward.model.plan import PlanFile, PlanFormat, PlanTask
from onward.plans.reading.naming import FreeNames, folded

_BOX_OR_BULLET = re.compile(r"\[ ?.? ?\]|^ *(?:[-*+]|\d+[.)]) ", re.M)
_NUMBER_OR_MARK = re.compile(r"^\W*(?:(?:\w+ )?\d[\d.]*[a-z]?[.:)：]|T\d+|\d+\.[\d.]+) |[ ✅✔✓.]+$")


def with_stored_names(stored: Sequence[PlanTask], reread: PlanFile) -> PlanFile:
    """Return the reread plan, in which each task that was there before has its stored name.

    A new task never gets a stored task's name, even if that task is gone from the file.
    """
    names = {new: old.name for new, old in matches(stored, reread).items()}
    free = FreeNames(task.name for task in stored)
    names |= {task.name: free.take(task.name) for task in reread.tasks if task.name not in names}
    tasks = (
        replace(task, name=names[task.name], after=tuple(names[each] for each in task.after))
        for task in reread.tasks
    )
    return replace(reread, tasks=tuple(tasks))


def matches(stored: Sequence[PlanTask], reread: PlanFile) -> dict[str, PlanTask]:
    """Return the stored task for each name in the reread plan that has one."""
    found: dict[str, PlanTask] = {}
    for key in _KEYS.get(reread.format, _BY_WORDS):
        used = {task.name for task in found.values()}
        waiting = defaultdict(list)
        for task in stored:
            if task.name not in used:
                waiting[key(task)].append(task)
        for task in reread.tasks:
            if task.name not in found and key(task) and (same := waiting.get(key(task))):
                found[task.name] = same.pop(0)
    return found


def _text(task: PlanTask) -> str:
    return " ".join(_BOX_OR_BULLET.sub("", task.text).split())


def _subject(task: PlanTask) -> str:
    return folded(_NUMBER_OR_MARK.sub("", task.title))


_Key = Callable[[PlanTask], Hashable]
_BY_NAME: tuple[_Key, ...] = (
    lambda task: (task.name, task.title),
    lambda task: folded(task.name),
    lambda task: (task.title, _text(task)),
)
_BY_WORDS: tuple[_Key, ...] = (
    lambda task: (task.name, task.title, _text(task)),
    lambda task: (task.title, _text(task)),
    lambda task: (_subject(task), _text(task)),
    lambda task: task.title,
    _subject,
    _text,
)
_KEYS = {
    PlanFormat.SECTIONS: _BY_NAME,
    # A story with no `id` has a made-up name, which a new story with the same first words may take.
    PlanFormat.STORIES: (*_BY_WORDS[:2], *_BY_NAME),
}
