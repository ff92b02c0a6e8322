"""`usage`: what runs and guarded sessions have cost, by day, repository and agent."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from onward.actions.housekeeping._guarded_spending import charges_outside_runs
from onward.actions.housekeeping._projects import project_folders
from onward.model.activity import Tokens
from onward.model.entries import Occasion, VerdictGiven
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import Run, only
from onward.model.housekeeping import AgentUsage, DayUsage, PlanUsage, RepositoryUsage, Spent, Usage
from onward.model.options import AgentName
from onward.model.report import moment
from onward.model.run import RunFacts
from onward.model.task import Task
from onward.model.text import encodable
from onward.model.verdict import Judgement
from onward.runs.reports import rounded
from onward.store.guarded import guarded_sessions
from onward.store.plans import created_plans
from onward.store.registry import Registry
from onward.system.git import find_repository
from onward.system.home import Home
from onward.worktrees.checkouts import main_checkout, project_name

Key = TypeVar("Key")
MAX_DAYS = 366


class _Counted(NamedTuple):
    """A run, a review of rewritten tests that no run includes, or a part of a guarded session."""

    at: float
    agent: AgentName
    project: Path
    facts: RunFacts
    run: Run | None = None
    judgements: tuple[Judgement, ...] = ()  # one for each time that its agent said it was done
    session: str | None = None
    seconds: float = 0  # of a session
    lacks_cost: bool = False  # its session has recorded no cost since
    plan: str | None = None  # the id of the plan that its task belongs to, or lands

    @property
    def day(self) -> date:
        return moment(self.at).astimezone().date()


def total_usage(home: Home, since: float | None) -> Usage:
    """Add up the runs that started at `since` or later, and what guarded sessions did since.

    A sender's runs are not ours.
    """
    with Registry(home) as registry:
        tasks = registry.tasks()
        counted = (*_runs(registry, tasks, since or 0), *_sessions(registry, tasks))
        plans = {each.id: each.name for each in created_plans(registry)}
    runs = sorted((each for each in counted if each.at >= (since or 0)), key=lambda each: each.at)
    return Usage(
        since=None if since is None else moment(since),
        total=Spent(**_sums(runs)),
        days=[DayUsage(day=day, **sums) for day, sums in _by(runs, lambda each: each.day)],
        repositories=[
            RepositoryUsage(
                repository=encodable(project_name(path)), folder=encodable(str(path)), **sums
            )
            for path, sums in _by(runs, lambda each: each.project)
        ],
        agents=[
            AgentUsage(agent=agent, **sums) for agent, sums in _by(runs, lambda each: each.agent)
        ],
        plans=[
            PlanUsage(plan=plans[key], id=key, **sums)
            for key, sums in _by(runs, lambda each: each.plan)
            if key and key in plans
        ],
    )


def daily_usage(home: Home, days: int) -> Usage:
    """Add up the last `days` calendar days, today among them. Idle days are listed too."""
    if not 1 <= days <= MAX_DAYS:
        raise OnwardError(ErrorKind.USAGE, f"Usage is shown for 1 to {MAX_DAYS} days.", "")
    today = datetime.now().astimezone().date()
    wanted = [today - timedelta(days=ago) for ago in reversed(range(days))]
    usage = total_usage(home, datetime.combine(wanted[0], time.min).timestamp())
    by_day = {day: DayUsage(day=day, **_sums([])) for day in wanted}
    by_day |= {each.day: each for each in usage.days}
    return replace(usage, days=list(by_day.values()))


def _runs(registry: Registry, tasks: list[Task], since: float) -> Iterator[_Counted]:
    project_of = cache(_project_of)
    folders = project_folders(tasks)
    for task in tasks:
        link = task.plan or task.lands_plan
        plan = link.id if link else None
        judged = [v for v in only(task.history.own, VerdictGiven) if v.occasion is Occasion.STEP]
        for run in (each for each in task.history.own_runs if each.start.at >= since):
            judgements = tuple(each.verdict.judgement for each in judged if each.run == run.id)
            now = run if run.end else registry.run(run.id)
            project = project_of(folders[task.id])
            yield _Counted(
                run.start.at, run.spec.agent, project, now.facts, now, judgements, plan=plan
            )
        for review in task.history.reviews_outside_runs:
            if review.sender is None and review.at >= since:
                facts = RunFacts(cost_usd=review.cost_usd, tokens=review.tokens)
                yield _Counted(
                    review.at, review.agent, project_of(folders[task.id]), facts, plan=plan
                )


def _sessions(registry: Registry, tasks: list[Task]) -> Iterator[_Counted]:
    """Yield each verdict of the guard, and each charge. A fork's copy of a charge is left out."""
    project_of, seen = cache(_project_of), set()
    for session in reversed(guarded_sessions(registry)):
        project = project_of(Path(session.folder))
        blank = _Counted(0, session.agent, project, RunFacts(), session=session.id)
        for turn in session.turns:
            yield blank._replace(at=turn.at, judgements=(turn.verdict.judgement,))
        charges = list(charges_outside_runs(registry, session, tasks))
        priced_until = max((each.at for each in charges if each.cost_usd), default=0)
        for charge in (each for each in charges if (each.at, each.response) not in seen):
            seen.add((charge.at, charge.response))
            yield blank._replace(
                at=charge.at or session.latest.at,
                facts=RunFacts(cost_usd=charge.cost_usd, tokens=charge.tokens),
                seconds=charge.seconds,
                lacks_cost=charge.at > priced_until,
            )


def _project_of(folder: Path) -> Path:
    """Return the main checkout of the folder's repository, or the folder if it has none."""
    repository = find_repository(folder)
    return main_checkout(repository) if repository else folder


def _by(runs: list[_Counted], key: Callable[[_Counted], Key]) -> list[tuple[Key, dict[str, Any]]]:
    groups = defaultdict(list)
    for each in runs:
        groups[key(each)].append(each)
    return [(name, _sums(group)) for name, group in groups.items()]


def _sums(counted: list[_Counted]) -> dict[str, Any]:
    """Return the fields of `Spent`. A run that never started its agent is known to be free."""
    runs = [each.run for each in counted if each.run]
    costs = [each.facts.cost_usd for each in counted if each.facts.cost_usd is not None]
    tokens = Tokens.sum(each.facts.tokens for each in counted)
    unknown = sum(run.facts.cost_usd is None and run.facts.steps > 0 for run in runs)
    judgements = [judgement for each in counted for judgement in each.judgements]
    seconds = sum(max(0, run.updated - run.start.at) for run in runs)
    return {
        "runs": len(runs),
        "cost_usd": None if (unknown or tokens.total) and not costs else rounded(sum(costs, 0.0)),
        "unknown_cost_runs": unknown,
        "sessions": len({each.session for each in counted if each.session}),
        "unknown_cost_sessions": len({each.session for each in counted if each.lacks_cost}),
        "tokens": tokens,
        "seconds": round(seconds + sum(each.seconds for each in counted), 1),
        "dones": len(judgements),
        "false_dones": judgements.count(Judgement.CONTRADICTED),
    }
