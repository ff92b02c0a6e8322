"""One screen about a plan: what needs a person, what has landed, and what waits for what."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from onward.model.plan import PlanReport, PlanState, PlanTaskReport, PlanTaskState
from onward.model.remedies import shell_line
from onward.model.text import columns, count, dollars, harmless, one_line
from onward.model.verdict import Judgement
from onward.model.worktree import Landing

WIDTH, HEIGHT = 80, 23  # a small terminal, less a line for the prompt
_MARGIN = 10
_LONGEST_ALIGNED_NAME = 24
_HEADLINES = {
    PlanState.NOT_STARTED: "has not started",
    PlanState.RUNNING: "is running",
    PlanState.NEEDS_YOU: "needs you",
    PlanState.PAUSED: "is paused",
    PlanState.STOPPED: "is stopped",
    PlanState.LOST: "was interrupted",
    PlanState.DONE: "is done",
    PlanState.LANDED: "has landed",
}
_LOST = "Its process has ended, as after a reboot. No work is lost."
# The sections of the screen, in their order.
LABELS = {
    PlanTaskState.NEEDS_YOU: "Needs you",
    PlanTaskState.RUNNING: "Running",
    PlanTaskState.LANDED: "Landed",
    PlanTaskState.WAITING: "Waiting",
    PlanTaskState.SKIPPED: "Skipped",
    PlanTaskState.TICKED: "Ticked",
}


class Line(NamedTuple):
    """A line of the screen. Its text is safe to print. With no label, it starts at the left."""

    text: str
    label: str | None = None
    is_command: bool = False

    def __str__(self) -> str:
        return self.text if self.label is None else f"{self.label:<{_MARGIN}}{self.text}"


def screen_text(report: PlanReport) -> str:
    return "\n".join(map(str, screen(report)))


def screen(report: PlanReport, width: int = WIDTH, height: int | None = HEIGHT) -> list[Line]:
    """Return the screen. Tasks that do not fit in `height` rows are only counted.

    Names and commands are never cut, since a person has to type them.
    """
    top, bottom = _top(report, width), _bottom(report)
    sections = [
        _Section(label, tasks, width - _MARGIN, is_whole=height is None)
        for state, label in LABELS.items()
        if (tasks := [each for each in report.tasks if each.state is state])
    ]

    def lines() -> list[Line]:
        is_cut = any(each.shown < len(each.tasks) for each in sections)
        more = [_command("All tasks", *_verb(report, "status"), "--all")] if is_cut else []
        return [*top, *(line for each in sections for line in each.lines()), *bottom, *more]

    if height is not None:
        _fit(sections, lambda: _rows(lines(), width) <= height, height)
    return lines()


def headline(report: PlanReport) -> str:
    """Return the plan's state, how many of its tasks have landed, and its cost."""
    states = Counter(each.state for each in report.tasks)
    to_run = len(report.tasks) - states[PlanTaskState.TICKED]
    parts = [f"{states[PlanTaskState.LANDED]:,} of {count(to_run, 'task')} landed"]
    if needing := states[PlanTaskState.NEEDS_YOU]:
        parts.append(f"{count(needing, 'needs', 'need')} you")
    parts += filter(None, [dollars(report.cost_usd)])
    if report.max_cost and report.cost_usd is not None:
        parts[-1] += f" of {dollars(report.max_cost)}"
    state = f"is merged into {report.base}" if report.is_merged else _HEADLINES[report.state]
    return harmless(f"Plan {report.plan} {state}: {', '.join(parts)}")


def next_command(report: PlanReport) -> str | None:
    """Return the command that a person most likely wants next, for the plan as a whole."""
    if report.state is PlanState.RUNNING:
        return shell_line(*_verb(report, "wait"))
    if report.state in (PlanState.PAUSED, PlanState.STOPPED, PlanState.LOST):
        return shell_line(*_verb(report, "resume"), *_more_money(report))
    if report.state is not PlanState.DONE or not _has_work(report):
        return None
    if report.landing_task and not report.is_merged:
        return report.landing_task.next
    return shell_line(*_verb(report, "land"))


def about_task(task: PlanTaskReport) -> str:
    """Return why the task is in its state or, if it has landed, its cost and evidence."""
    if task.state is not PlanTaskState.LANDED:
        return _plain(task.reason or "")
    proof = ": ".join(filter(None, (task.verdict, task.evidence)))
    return _plain("  ".join(filter(None, (dollars(task.cost_usd), proof))))


class _Section:
    """The tasks in one state, of which the first `shown` are listed."""

    def __init__(
        self, label: str, tasks: list[PlanTaskReport], width: int, *, is_whole: bool
    ) -> None:
        self._label, self._width, self._is_whole = label, width, is_whole
        self.tasks, self.shown = tasks, len(tasks)
        if tasks[0].state is PlanTaskState.LANDED:  # what was landed without proof comes first
            tasks.sort(key=lambda each: each.verdict is Judgement.VERIFIED)

    def lines(self) -> list[Line]:
        shown, rest = self.tasks[: self.shown], len(self.tasks) - self.shown
        lengths = (columns(each.task) for each in shown)
        align = max((n for n in lengths if n <= _LONGEST_ALIGNED_NAME), default=0)
        lines = [line for task in shown for line in self._entry(task, align)]
        lines += [Line(f"and {rest:,} more" if shown else count(rest, "task"), "")] if rest else []
        return [lines[0]._replace(label=self._label), *lines[1:]]

    def _entry(self, task: PlanTaskReport, align: int) -> Iterator[Line]:
        name = harmless(task.task) + " " * (align - columns(task.task)) + "  "
        about, room = about_task(task), self._width - columns(name)
        if task.state is PlanTaskState.NEEDS_YOU:
            most = None if self._is_whole else 4 if len(self.tasks) <= 2 else 2
            rows = _wrapped(name + about, self._width, most, "  ")
            yield from (Line(row, "") for row in rows)
            yield from [Line(f"  {harmless(task.next)}", "", is_command=True)] if task.next else []
            return
        title = "" if task.title.casefold() == task.task.casefold() else _plain(task.title)
        if self._is_whole or not about or columns(about) + 12 < room:
            about = " · ".join(filter(None, (about, title)))
        yield Line((name + (about if self._is_whole else _cut(about, room))).rstrip(), "")


def _fit(sections: list[_Section], fits: Callable[[], bool], height: int) -> None:
    """List one task of each section, then those that need a person, then the others in turn."""
    if sum(len(each.tasks) for each in sections) <= height and fits():
        return

    def show_one_more(section: _Section) -> bool:
        section.shown += 1
        if not (has_room := section.shown <= len(section.tasks) and fits()):
            section.shown -= 1
        return has_room

    for section in sections:
        section.shown = 0
    for section in sections:
        show_one_more(section)
    while sections[0].tasks[0].state is PlanTaskState.NEEDS_YOU and show_one_more(sections[0]):
        pass
    while [each for each in sections if show_one_more(each)]:
        pass


def _top(report: PlanReport, width: int) -> list[Line]:
    reason = report.reason or (_LOST if report.state is PlanState.LOST else "")
    rows = _wrapped(_plain(reason), width, 3) + _wrapped(report.notice or "", width, 2)
    return [Line(headline(report)), *map(Line, rows), Line("")]


def _bottom(report: PlanReport) -> list[Line]:
    lines = [Line(""), Line(_plain(_whereabouts(report)), "Branch")]
    if part := report.part:
        tasks = f"{count(len(part.tasks), 'task')} already {_where(part.landing)}"
        lines.append(Line(_plain(tasks), ""))
    if (task := report.landing_task) and (pull := task.pull_request):
        lines.append(Line(_plain(f"Pull request {pull.number}: {pull.url}"), ""))
    if task and task.hand_over:
        lines.append(Line(_plain(f"Its landing task {task.task}: {task.hand_over}"), ""))
    needing = (each for each in report.tasks if each.state is PlanTaskState.NEEDS_YOU)
    stuck = next((each for each in needing if " plan skip " not in (each.next or "")), None)
    if command := next_command(report):
        lines.append(Line(command, "Next", is_command=True))
    if stuck and report.state is not PlanState.LANDED:
        lines.append(_command("To skip", *_verb(report, "skip"), stuck.task))
    return lines


def _whereabouts(report: PlanReport) -> str:
    if landing := report.landing:
        return f"{report.branch}, {_where(landing)}"
    return f"{report.branch}, from {report.base}"


def _where(landing: Landing) -> str:
    where = f"pushed to {landing.pushed_to}" if landing.pushed_to else f"landed on {landing.base}"
    return f"{where} as {landing.commit[:8]}"


def _more_money(report: PlanReport) -> tuple[str, ...]:
    """Return the flag that doubles a spent cost limit. Without it, the plan would pause again."""
    from onward.plans.budget import is_spent  # which `onward --help` should not have to load

    if not is_spent(report.max_cost, report.cost_usd):
        return ()
    return "--max-cost", f"{max((report.cost_usd or 0) + (report.max_cost or 0), 0.01):.2f}"


def _has_work(report: PlanReport) -> bool:
    return any(each.state is PlanTaskState.LANDED for each in report.tasks)


def _verb(report: PlanReport, verb: str) -> tuple[str, ...]:
    return "onward", "plan", verb, report.handle or report.plan


def _command(label: str, *words: str) -> Line:
    return Line(shell_line(*words), label, is_command=True)


def _rows(lines: Sequence[Line], width: int) -> int:
    """Return how many rows a terminal needs for the lines, since it wraps the long ones."""
    return sum(max(1, -(-columns(str(line)) // width)) for line in lines)


def _plain(text: str) -> str:
    return one_line(harmless(text), 1000)


def _cut(text: str, room: int) -> str:
    if columns(text) <= room:
        return text
    text = text[: max(room, 0)]
    while text and columns(text) >= room:
        text = text[:-1]
    return f"{text.rstrip()}…" if text else ""


def _wrapped(text: str, width: int, most: int | None, indent: str = "") -> list[str]:
    """Break the text into at most `most` rows. Wide characters take two columns each."""
    letters = width if columns(text) == len(text) else width // 2
    rows = textwrap.wrap(text, max(letters, 10), subsequent_indent=indent, break_on_hyphens=False)
    if most is None or len(rows) <= most:
        return rows
    return [*rows[: most - 1], _cut(f"{rows[most - 1]} …", width)]
