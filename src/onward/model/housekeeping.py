"""What `usage` and `gc` report."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from onward.model.activity import Tokens
from onward.model.options import AgentName


class Spent(Struct, kw_only=True):
    """What some runs and guarded sessions have used."""

    runs: int
    cost_usd: float | None  # of the runs that reported one. None if no run that had a cost did
    unknown_cost_runs: int
    sessions: int  # guarded ones
    unknown_cost_sessions: int
    tokens: Tokens
    seconds: float
    dones: int  # how often an agent said that it was done
    false_dones: int  # how many of those the evidence contradicted


class DayUsage(Spent, kw_only=True):
    day: date


class RepositoryUsage(Spent, kw_only=True):
    repository: str
    folder: str


class AgentUsage(Spent, kw_only=True):
    agent: AgentName


class PlanUsage(Spent, kw_only=True):
    plan: str
    id: str


class Usage(Struct):
    since: datetime | None
    total: Spent
    days: list[DayUsage]
    repositories: list[RepositoryUsage]
    agents: list[AgentUsage]
    plans: list[PlanUsage] = []  # only of the runs that belong to one


class Stored(Struct):
    """A file, a folder or a git ref that Onward keeps. A ref has a `repository`, and no size."""

    kind: Literal["logs", "cache", "ref", "saved", "session", "snapshots", "backup"]
    name: str  # its path, or the ref
    task: str | None
    bytes: int | None
    repository: str | None = None


class Cleanup(Struct, kw_only=True):
    dry_run: bool
    folder: str  # the state folder
    sizes: dict[str, int]  # in bytes, by what they are used for, before anything was removed
    removed: list[Stored]  # or, in a dry run, what would be
    freed_bytes: int
    kept: list[Stored]  # what may exist nowhere else, and goes only when it is named
    busy: list[str]  # closed tasks that were passed over, as a command was working on them
