"""Ticking tasks' boxes in the text of their plan's file."""

from collections.abc import Sequence
from pathlib import Path

from onward.model.errors import OnwardError
from onward.model.plan import PlanTask
from onward.plans.reading.drafts import Tick
from onward.plans.reading.rereading import matches
from onward.plans.reading.source import Source
from onward.plans.reading.whole_file import drafts_of, plan_of


def tick_all(content: bytes, path: Path, tasks: Sequence[PlanTask]) -> bytes:
    """Return the file with the tasks' boxes ticked, and every other byte as it was.

    This version of the file may be older than the one that the tasks were read from. A task that
    it lacks is passed over. If it is no valid plan, it is returned unchanged.
    """
    try:
        source = Source(content, path)
        ticks = _ticks_for(tasks, source)
    except OnwardError:
        return content
    lines = list(source.lines)
    for line, start, end, text in sorted(ticks, reverse=True):  # as an edit moves what follows it
        lines[line] = lines[line][:start] + text + lines[line][end:]
    return source.encoded(lines)


def _ticks_for(tasks: Sequence[PlanTask], source: Source) -> list[Tick]:
    read = drafts_of(source)
    plan = plan_of(read, source)
    ticks = {each.name: draft.ticks for each, draft in zip(plan.tasks, read.tasks, strict=True)}
    return [tick for name in matches(tasks, plan) for tick in ticks[name]]
