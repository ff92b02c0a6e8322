"""The tools that look over a task's work, and land it."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from onward.actions.task._chosen_options import Choices
from onward.actions.task.delegate import delegate_fix, delegate_review
from onward.actions.task.delegated_jobs import start_job
from onward.actions.task.diff import diff_task
from onward.actions.task.log import task_log
from onward.mcp.arguments import LONGEST_WAIT, Checks, Named, Owned
from onward.mcp.progress import follow_job
from onward.mcp.tools import READS, RUNS_ANYTHING, Call, Tool
from onward.model.options import AgentName, Text
from onward.model.order import Order
from onward.model.report import Diff, LogEntry, Report
from onward.model.text import one_line

_PATCH_CHARACTERS = 30_000
_FILES = 200
_ENTRIES = 20
_ENTRY_CHARACTERS = 2000

Offset = Annotated[int, Meta(ge=0, description="The last result's `next_offset`.")]


class Check(Owned):
    checks: Checks = ()


class Review(Owned):
    agent: AgentName | None = None
    model: Text | None = None
    fix: Annotated[bool, Meta(description="Send the last review's findings to the worker.")] = False


class Land(Owned):
    squash: bool = False


class Paged(Named):
    offset: Offset = 0


class DiffPage(Diff):
    files: int  # how many have changed, as `changes` may list only the first
    next_offset: int | None


class LogPage(Struct):
    entries: list[LogEntry]
    next_offset: int | None


def check(call: Call, asked: Check) -> Report:
    """Run a task's checks on its files as they are now. On POLL, call `wait`."""
    task_id, owner = call.task(asked.task), call.owner(asked.owner)
    order = Order(verb="check", task=task_id, checks=asked.checks or None, owner=owner)
    job = start_job(call.home, task_id, order, call.caller_limits)
    return follow_job(call, task_id, job, LONGEST_WAIT)


def diff(call: Call, asked: Paged) -> DiffPage:
    """Read all that a task has changed, a page at a time."""
    whole, start = diff_task(call.home, call.task(asked.task)), asked.offset
    end = start + _PATCH_CHARACTERS
    if has_more := end < len(whole.patch):
        end = whole.patch.rfind("\n", start, end) + 1 or end
    listed = 0 if start else _FILES
    page = replace(
        whole,
        patch=whole.patch[start:end],
        changes=whole.changes[:listed],
        left_out=whole.left_out[:listed],
    )
    return DiffPage(**asdict(page), files=len(whole.changes), next_offset=end if has_more else None)


def review(call: Call, asked: Review) -> Report:
    """Have a second agent review a task's diff, and return at once. Then `wait`."""
    choices = Choices(agent=asked.agent, model=asked.model, owner=call.owner(asked.owner))
    start = delegate_fix if asked.fix else delegate_review
    return start(call.home, call.task(asked.task), choices, call.caller_limits)


def log(call: Call, asked: Paged) -> LogPage:
    """Read a task's history: requests, runs, questions and verdicts. The latest page is first."""
    entries = task_log(call.home, call.task(asked.task))
    end = max(len(entries) - asked.offset, 0)
    page = entries[max(end - _ENTRIES, 0) : end]
    for entry in page:
        if len(entry.text) > _ENTRY_CHARACTERS:
            entry.text = one_line(entry.text, _ENTRY_CHARACTERS)
    return LogPage(page, asked.offset + _ENTRIES if end > _ENTRIES else None)


def land(call: Call, asked: Land) -> Report:
    """Merge a finished worktree task into its base if the checks pass, and close it. Only when
    the user wants that. On POLL, call `wait`."""
    task_id, owner = call.task(asked.task), call.owner(asked.owner)
    order = Order(verb="land", task=task_id, squash=asked.squash, owner=owner)
    job = start_job(call.home, task_id, order, call.caller_limits)
    return follow_job(call, task_id, job, LONGEST_WAIT)


TOOLS = (
    Tool("check", check, RUNS_ANYTHING),
    Tool("diff", diff, READS),
    Tool("review", review, RUNS_ANYTHING),
    Tool("log", log, READS),
)
LAND = Tool("land", land, RUNS_ANYTHING)
