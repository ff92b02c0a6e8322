"""Ticking a task's boxes in the text of its plan's file."""

from pathlib import Path

from onward.model.errors import OnwardError
from onward.model.plan import PlanTask
from onward.plans.reading.drafts import Tick
from onward.plans.reading.rereading import matches
from onward.plans.reading.source import Source
from onward.plans.reading.whole_file import drafts_of, plan_of


def tick(content: bytes, path: Path | str, task: PlanTask) -> bytes:
    """Return the file with the task's boxes ticked, and every other byte as it was.

    This version of the file may be older than the one that the task was read from. If it lacks the
    task, or is no valid plan, it is returned unchanged.
    """
    try:
        source = Source(content, Path(path))
        ticks = _ticks_for(task, source)
    except OnwardError:
        return content
    lines = list(source.lines)
    for line, start, end, text in ticks:
        lines[line] = lines[line][:start] + text + lines[line][end:]
    return source.encoded(lines)


def _ticks_for(task: PlanTask, source: Source) -> list[Tick]:
    read = drafts_of(source)
    plan = plan_of(read, source)
    ticks = {each.name: draft.ticks for each, draft in zip(plan.tasks, read.tasks, strict=True)}
    return next((ticks[name] for name in matches([task], plan)), [])
