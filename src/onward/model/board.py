"""What the board shows. These fields are the JSON contract: add, never change."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from onward.model.activity import Tokens
from onward.model.errors import Problem
from onward.model.feedback import FollowReport
from onward.model.handoff import HandoffCheck
from onward.model.history import TaskState
from onward.model.issue import Column, IssueReport
from onward.model.options import AgentName, Permissions
from onward.model.plan import PlanReport
from onward.model.pull import CheckState
from onward.model.report import QueuedMessage
from onward.model.role import Role
from onward.model.run import Doing, Purpose, State
from onward.model.transfer import OfferReport, Transit
from onward.model.verdict import ChangeSize, Judgement


class Attention(StrEnum):
    NEEDED = "needed"  # nothing happens until a person acts
    READY = "ready"  # the work is done, and can be reviewed or landed


class RemoteWork(Struct, frozen=True):
    host: str | None  # the worker's name. None while the run is queued
    waits_for: str | None  # why no worker has the run, or why there is no news of it


class Work(Struct, frozen=True, kw_only=True):
    """A task on this machine."""

    task: str
    id: str
    handle: str  # as in a report
    task_state: TaskState
    run: str
    state: State
    verdict: Judgement | None
    agent: AgentName  # the one that last had the task, which may be a reviewer
    work_agent: AgentName  # the one that goes on with the work
    doing: Doing | None
    question: str | None
    waiting: str | None  # the needle of its agent's wait on a terminal
    project: str
    issue: int | None
    plan: str | None  # the id of the plan that it belongs to
    role: Role
    has_worktree: bool
    can_restore: bool  # its worktree was deleted or removed, and `restore` would bring it back
    checks: tuple[str, ...]  # without hidden ones, and those of a parcel that are not yet trusted
    has_checks: bool  # of any kind
    is_reviewing: bool
    is_review_stopped: bool
    is_review_failed: bool
    findings: int | None  # of its last review
    landed_on: str | None
    updated: float
    open_findings: int
    holds: int
    tests_rewritten: int
    needs_you: str | None  # why, if nothing will happen until a person acts
    is_pushed: bool
    pushed_to: str | None  # the remote of its last push, even if the work has gone on since
    size: ChangeSize | None
    cost_usd: float | None  # of all its runs
    follow: FollowReport | None = None  # as in a report
    remote: RemoteWork | None = None  # set if its latest run went to the fleet


class GuardedWork(Struct, frozen=True, kw_only=True):
    """A session that a person started in the agent itself, with the guard's last verdict."""

    id: str
    agent: AgentName
    folder: str
    project: str
    verdict: Judgement
    reason: str
    holds: tuple[str, ...]  # the message of each
    tests_rewritten: int
    updated: float
    task: str | None  # the name of the open task that adopted it before that verdict
    suggested_name: str  # for a task of it


class Handover(Struct, frozen=True):
    sender: str | None
    to: str | None
    state: Transit
    reason: str | None = None
    offer: str | None = None  # what to take, given to its recipient alone


class PullCheck(Struct, frozen=True):
    name: str
    state: CheckState
    is_required: bool
    url: str  # chosen by whoever posted the result, so it may be anything


class PullComment(Struct, frozen=True):
    author: str
    place: str  # the file and the line, if it is about one
    text: str  # its start, on one line


class PullNews(Struct, frozen=True, kw_only=True):
    """What the forge said of a pull request when it was last asked."""

    is_open: bool
    is_merged: bool
    is_draft: bool = False
    is_queued: bool = False
    ci: CheckState | None = None  # the worst state among `checks`
    checks: tuple[PullCheck, ...] = ()  # of its last commit, less Onward's own status
    comments: tuple[PullComment, ...] = ()  # those that `pr follow` counts as open
    outsiders: tuple[str, ...] = ()  # who else has commented: bots, and people who cannot push
    objectors: tuple[str, ...] = ()  # people who can push, whose last review asks for changes


class CardPull(Struct, frozen=True):
    number: int
    url: str
    is_merged: bool = False  # as its issue says, which needs no `news`
    news: PullNews | None = None  # None if it has not been read


class Card(Struct, frozen=True, kw_only=True):
    key: str  # task:HANDLE, issue:NUMBER, offer:ID or session:ID
    title: str
    column: Column
    attention: Attention | None
    mine: bool
    work: Work | None = None
    issue: IssueReport | None = None
    handover: Handover | None = None
    session: GuardedWork | None = None
    pull: CardPull | None = None
    former_keys: tuple[str, ...] = ()  # of the cards that have become this one, such as its offer's


class PlanCard(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    attention: Attention | None
    max_cost: float | None
    is_out_of_money: bool  # it can only resume with a higher `max_cost`
    report: PlanReport


class PlanPreview(Struct, frozen=True):
    """A plan's dry run, with what a person should know before it starts."""

    report: PlanReport
    notices: tuple[str, ...]


class Survey(Struct, kw_only=True):
    """What a repository's remote and forge had when they were last asked."""

    at: float = 0
    me: str = ""
    site: str | None = None
    repository: str | None = None
    linked_names: list[str] = []  # the names that tasks know it by, which may be older ones
    writers: list[str] = []
    issues: list[IssueReport] = []
    offers: list[OfferReport] = []
    pull_urls: dict[int, str] = {}  # of the issues' pull requests, by their numbers
    pulls: dict[str, PullNews] = {}  # by their addresses
    problem: Problem | None = None


class Setting(Struct, frozen=True, kw_only=True):
    """Where the board is, and what its forms start from."""

    folder: str
    is_repository: bool
    forge: str | None
    people: list[str]
    agent: AgentName
    permissions: Permissions
    is_host_outdated: bool  # the terminals' host was started before Onward was upgraded
    problem: Problem | None


class TimelineLine(Struct, array_like=True):
    """One line of a task's timeline."""

    at: float
    # From a run's log: asked, said, call, pass, fail, note, step or end. From the history: run,
    # question, answer, verdict, review, test_review, hold, acceptance, conflict, landing, undo,
    # retry, handover, closed, reopened, pull, follow, feedback, feedback_answer, base_failures
    # or follow_end.
    kind: str
    text: str


class Stretch(Struct):
    """What a timeline has gained, and all the messages that the agent has yet to get."""

    entries: list[TimelineLine]
    queued: list[str]
    messages: list[QueuedMessage]  # the same, each with the id by which it can be withdrawn


class RunReport(Struct):
    run: str
    started: datetime
    state: State
    verdict: Judgement | None
    steps: int
    cost_usd: float | None
    tokens: Tokens
    purpose: Purpose
    role: Role
    agent: AgentName


class TaskHandoff(Struct):
    text: str
    check: HandoffCheck
