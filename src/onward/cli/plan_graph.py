"""What `plan run --dry-run` prints: the tasks as a graph, drawn from top to bottom."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter

import click

from onward.cli.output import print_json, styled
from onward.model.plan import PlanFile, PlanFormat, PlanReport, PlanTask, PlanTaskState
from onward.model.text import count, one_line, some

_MOST_LANES = 12
_FORMATS = {
    PlanFormat.SECTIONS: "Each `##` section is a task. Only `After:` lines give an order.",
    PlanFormat.LIST: "Each top-level item is a task. They run in the order written.",
    PlanFormat.NUMBERED: "Each numbered section is a task. They run in the order written.",
    PlanFormat.STORIES: "Each story is a task. They run one after another, by priority.",
}


def show_dry_run(report: PlanReport, read: PlanFile, *, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(_lines(report, read)))


def _lines(report: PlanReport, read: PlanFile) -> Iterator[str]:
    """Yield the lines of a dry run. `report` has the same tasks as `read`, in the same order."""
    ticked = sum(task.state is PlanTaskState.TICKED for task in report.tasks)
    tasks = count(len(report.tasks), "task") + (f", {ticked:,} already ticked" if ticked else "")
    yield styled(f"Plan {report.plan}: {tasks}", bold=True)
    yield _FORMATS[read.format]
    yield ""
    yield from _graph(report, read)
    if read.context:
        lines = count(sum(bool(line.strip()) for line in read.context.splitlines()), "line")
        yield f"Every agent is also given the text outside the tasks ({lines})."
    yield from (styled(note, fg="yellow") for note in (*read.notes, report.notice) if note)
    yield styled(f"Nothing was started. The work would land on the branch {report.branch}.")


def _graph(report: PlanReport, read: PlanFile) -> Iterator[str]:
    names = {task.name: shown.task for task, shown in zip(read.tasks, report.tasks, strict=True)}
    tasks = _in_running_order(read.tasks)
    rows = list(_drawing(tasks))
    if max(len(beside) for beside, _ in rows) > 2 * _MOST_LANES:  # too wide to follow by eye
        rows = [(_dot(task), "") for task in tasks]
    width = max(len(beside) for beside, _ in rows) + 2
    for task, (beside, below) in zip(tasks, rows, strict=True):
        title = f"  {one_line(task.title)}" if task.title != names[task.name] else ""
        name = styled(names[task.name], bold=not task.is_ticked)
        yield beside.ljust(width) + name + styled(title)
        yield from (below.ljust(width) + styled(each, dim=True) for each in _details(task, names))
    yield ""


def _details(task: PlanTask, names: dict[str, str]) -> Iterator[str]:
    facts = [
        f"line {task.line}",
        "ticked, so not run" if task.is_ticked else "",
        f"after {some([names[each] for each in task.after], 20)}" if task.after else "",
        f"agent {task.agent}" if task.agent else "",
        f"model {task.model}" if task.model else "",
    ]
    yield " · ".join(filter(None, facts))
    yield from (f"check: {one_line(check, 2000)}" for check in task.checks)


def _in_running_order(tasks: Sequence[PlanTask]) -> list[PlanTask]:
    """Return the tasks in the file's order, but each below all that it is after."""
    places = {task.name: place for place, task in enumerate(tasks)}
    sorter = TopologicalSorter(
        {places[task.name]: map(places.__getitem__, task.after) for task in tasks}
    )
    sorter.prepare()
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heapq.heappush(ready, place)
        sorter.done(first := heapq.heappop(ready))
        ordered.append(tasks[first])
    return ordered


def _drawing(tasks: Sequence[PlanTask]) -> Iterator[tuple[str, str]]:
    """Yield the drawing beside each task, and below it.

    A lane is the line that runs down from a task to the last task that is after it.
    """
    waiting = Counter(name for task in tasks for name in task.after)
    lanes: list[str | None] = []
    for task in tasks:
        waiting.subtract(task.after)
        joined = {lanes.index(name) for name in task.after}
        lanes = [name if name and waiting[name] else None for name in [*lanes, None]]
        own = min((lane for lane in joined if not lanes[lane]), default=lanes.index(None))
        beside = _row(lanes, joined, own, _dot(task))
        lanes[own] = task.name if waiting[task.name] else None
        while lanes and not lanes[-1]:
            lanes.pop()
        yield beside, " ".join("│" if name else " " for name in lanes)


def _row(lanes: list[str | None], joined: set[int], own: int, dot: str) -> str:
    left, right = min(joined | {own}), max(joined | {own})
    cells = []
    for lane, name in enumerate(lanes):
        filler = "─" if left <= lane < right else " "
        side = 0 if lane == left else 2 if lane == right else 1
        joint = ("├┼┤" if name else "└┴┘")[side]
        cells += [
            dot if lane == own else joint if lane in joined else "│" if name else filler,
            filler,
        ]
    return "".join(cells).rstrip()


def _dot(task: PlanTask) -> str:
    return "✓" if task.is_ticked else "○"
