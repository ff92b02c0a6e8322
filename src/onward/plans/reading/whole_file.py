"""From a file's bytes to a plan whose tasks are named, ordered and within the limits."""

from pathlib import Path

from onward.model.plan import MAX_TASKS, PlanFile, PlanTask
from onward.model.text import size
from onward.plans.reading.drafts import Draft, Drafts
from onward.plans.reading.markdown import read_markdown
from onward.plans.reading.naming import names_of
from onward.plans.reading.ordering import order_of
from onward.plans.reading.source import Source, read_content
from onward.plans.reading.stories import is_json, read_stories

MAX_TASK_BYTES = 800_000  # leaves room in a prompt for what earlier tasks did


def read_plan(path: Path) -> PlanFile:
    """Return the plan in a file. What is wrong with it is an error that names the line."""
    return parse_plan(read_content(path), path)


def parse_plan(content: bytes, path: Path) -> PlanFile:
    """Return the plan in a file's bytes. `path` gives only the suffix, and a name for errors."""
    source = Source(content, path)
    return plan_of(drafts_of(source), source)


def drafts_of(source: Source) -> Drafts:
    return read_stories(source) if is_json(source) else read_markdown(source)


def plan_of(read: Drafts, source: Source) -> PlanFile:
    _require_within_limits(read, source)
    names = names_of(read.tasks, source)
    order = order_of(read, names, source)
    tasks = (_task(draft, name, order[name]) for draft, name in zip(read.tasks, names, strict=True))
    return PlanFile(
        format=read.format, context=read.context, tasks=tuple(tasks), notes=tuple(read.notes)
    )


def _require_within_limits(read: Drafts, source: Source) -> None:
    if not read.tasks:
        advice = (
            "Give each task a heading such as `## parser`, or an item such as `- [ ] Parse it`."
        )
        is_prd = is_json(source)
        raise source.error(0, "The file has no tasks.", "Add a story." if is_prd else advice)
    if len(read.tasks) > MAX_TASKS:
        message = f"A plan may have up to {MAX_TASKS:,} tasks, and this one has more."
        raise source.error(read.tasks[MAX_TASKS].line, message, "Split it into several plans.")
    room = MAX_TASK_BYTES - len(read.context.encode())
    for task in read.tasks:
        if len(task.text.encode()) > room and not task.is_ticked:
            raise source.error(
                task.line,
                f"This task and the text outside the tasks are over {size(MAX_TASK_BYTES)}.",
                "Move long text to another file, and ask the agent to read that.",
            )


def _task(draft: Draft, name: str, after: tuple[str, ...]) -> PlanTask:
    return PlanTask(
        name=name,
        title=draft.title,
        text=draft.text,
        line=draft.line + 1,
        after=after,
        checks=tuple(dict.fromkeys(draft.checks)),
        agent=draft.agent,
        model=draft.model,
        is_ticked=draft.is_ticked,
    )
