"""What each format's reader returns: tasks that are not yet named, ordered or validated."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from onward.model.options import AgentName
from onward.model.plan import PlanFormat


class Tick(NamedTuple):
    """The edit that ticks one box: `text` replaces the columns from `start` to `end`."""

    line: int
    start: int
    end: int
    text: str = "x"


class After(NamedTuple):
    """One `After:` line, with its names as they were typed."""

    line: int
    names: str


class Draft(Struct, kw_only=True):
    title: str
    text: str
    line: int
    is_ticked: bool
    ticks: list[Tick]
    own_name: str | None = None  # what the file calls it, which no other task may share
    label: str = ""  # its number as written, such as "Task 3"
    subject: str = ""  # the title without that number
    priority: float = 0
    after: list[After] = []
    checks: list[str] = []
    agent: AgentName | None = None
    model: str | None = None


class Drafts(Struct):
    format: PlanFormat
    tasks: list[Draft]
    context: str
    notes: list[str] = []


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))
