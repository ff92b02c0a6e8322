"""Working out what each task comes after, and refusing unknown names and cycles."""

import difflib
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from onward.model.errors import OnwardError
from onward.model.plan import PlanFormat
from onward.model.text import one_line
from onward.plans.reading.drafts import After, Draft, Drafts
from onward.plans.reading.naming import folded
from onward.plans.reading.outline import plain
from onward.plans.reading.source import Source

_NOTHING = ("", "none", "nothing", "n/a", "-", "–", "—", "无", "なし")
_MOST_SHOWN = 10
_Order = dict[str, dict[str, int]]  # for each task, what it is after and on which line


def order_of(read: Drafts, names: list[str], source: Source) -> dict[str, tuple[str, ...]]:
    """Return, for each task's name, the names of the tasks that must land before it."""
    tasks = dict(zip(names, read.tasks, strict=True))
    order = {} if read.format is PlanFormat.SECTIONS else _one_after_another(tasks)
    finder = _Finder(tasks, source)
    for name, task in tasks.items():
        if task.after or name not in order:
            order[name] = {found: each.line for each in task.after for found in finder.find(each)}
    _refuse_cycle(order, read.format, source)
    return {name: tuple(after) for name, after in order.items()}


def _one_after_another(tasks: dict[str, Draft]) -> _Order:
    """Put each task after the one before it, and after the last one that still has to run."""
    order: _Order = {}
    previous = last_open = None
    for name, task in sorted(tasks.items(), key=lambda each: each[1].priority):
        before = [previous] if task.is_ticked else [last_open, previous]
        order[name] = dict.fromkeys(filter(None, before), task.line)
        previous, last_open = name, last_open if task.is_ticked else name
    return order


class _Finder:
    """Finds the tasks that an `After:` line means: by name, by heading or by number."""

    def __init__(self, tasks: dict[str, Draft], source: Source) -> None:
        self.source, self.names = source, list(tasks)
        meanings = defaultdict(set)
        for name, task in tasks.items():
            start = re.split(r"[:：]| [-–—(]", task.title)[0]
            for alias in (task.title, start, task.subject, task.label, *task.label.split()[1:]):
                meanings[_key(alias)].add(name)
        self._known = {
            key: min(names) for key, names in meanings.items() if key and len(names) == 1
        }
        self._known |= {_key(name): name for name in tasks} | {name: name for name in tasks}

    def find(self, after: After) -> list[str]:
        if whole := self._one(after.names):
            return [whole]
        parts = re.split(r"[,，、;；]", after.names)
        return [name for part in parts for name in self._several(part.strip(), after.line)]

    def _one(self, words: str) -> str | None:
        is_one_name = len(words) < 500
        return self._known.get(words) or (self._known.get(_key(words)) if is_one_name else None)

    def _several(self, part: str, line: int) -> list[str]:
        if name := self._one(part):
            return [name]
        if _key(part) in _NOTHING:
            return []
        for separator in (r"(?:^| )(?:and|&|\+) ", r"\s+"):
            found = [self._one(words) for words in re.split(separator, part) if words]
            if all(found):
                return list(filter(None, found))
        raise self._unknown(one_line(plain(part), 80), line)

    def _unknown(self, name: str, line: int) -> OnwardError:
        close = difflib.get_close_matches(name, self.names, 1)
        advice = f"Did you mean {close[0]!r}?" if close else "Name tasks of this plan, with commas."
        return self.source.error(
            line, f"`After:` names {name!r}, which is not a task here.", advice
        )


def _key(words: str) -> str:
    return folded(plain(words)).strip("\"'“”()[]#.。 ")


def _refuse_cycle(order: _Order, kind: PlanFormat, source: Source) -> None:
    try:
        TopologicalSorter(order).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        shown = cycle if len(cycle) <= _MOST_SHOWN else [*cycle[:5], "…", *cycle[-2:]]
        implied = " A numbered section with no such line is after the one above it."
        if len(cycle) == 2 and kind is PlanFormat.SECTIONS:
            implied = " If the line is another task's, start that task's heading with `## `."
        elif kind is not PlanFormat.NUMBERED:
            implied = ""
        raise source.error(
            order[cycle[0]][cycle[1]],
            f"The order has a cycle, so none of these can start: {' after '.join(shown)}.",
            "Remove one of these names from its `After:` line." + implied,
        ) from None
