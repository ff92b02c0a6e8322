"""What the fake knows of one repository, and what follows when a branch moves."""

import itertools
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

# Alice owns each repository, Bob may push, Carol may only read, and Dave is a stranger.
USERS = ("alice", "bob", "carol", "dave")
BOT = "github-actions[bot]"
ROLES = ("none", "read", "triage", "write", "maintain", "admin")
REVIEW_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
}
_CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)\b", re.IGNORECASE)
_ids = itertools.count(3_000_000_000)  # GitHub's have outgrown 32 bits


def new_id():
    return next(_ids)


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(kw_only=True)
class Record:
    id: int = field(default_factory=new_id)
    created_at: str = field(default_factory=now)
    updated_at: str = field(default_factory=now)

    def change(self, **fields):
        vars(self).update(fields, updated_at=now())


@dataclass(kw_only=True)
class Pull:
    branch: str
    base: str
    head: str
    base_commit: str
    draft: bool = False
    merged_at: str | None = None
    merged_by: str | None = None
    merge_commit: str | None = None
    queued_by: str | None = None
    computed_for: tuple | None = None  # the head and base that `mergeable` is known for


@dataclass(kw_only=True)
class Issue(Record):
    number: int
    user: str
    title: str
    body: str | None = None
    state: str = "open"
    state_reason: str | None = None
    closed_at: str | None = None
    assignees: list = field(default_factory=list)
    labels: list = field(default_factory=list)
    events: list = field(default_factory=list)
    pull: Pull | None = None

    def set_state(self, state, user, reason=None):
        if state != self.state:
            is_closed = state == "closed"
            reason = reason or ("completed" if is_closed else "reopened")
            self.change(state=state, state_reason=reason, closed_at=now() if is_closed else None)
            self.note("closed" if is_closed else "reopened", user)

    def note(self, event, user):
        self.events.append({"id": new_id(), "event": event, "actor": user, "created_at": now()})


@dataclass(kw_only=True)
class Comment(Record):
    number: int
    user: str
    body: str


@dataclass(kw_only=True)
class Review(Comment):
    state: str
    commit: str


@dataclass(kw_only=True)
class ReviewComment(Comment):
    review: int
    commit: str
    path: str
    line: int | None
    reply_to: int | None = None


@dataclass(kw_only=True)
class Status(Record):
    commit: str
    user: str
    state: str
    context: str = "default"
    description: str | None = None
    target_url: str | None = None


@dataclass(kw_only=True)
class CheckRun(Record):
    commit: str
    name: str
    conclusion: str | None  # None while it runs
    log: bytes | None
    summary: str | None
    app: str  # only a run of "github-actions" is a job too, with the same id and a log


@dataclass(kw_only=True)
class Protection:
    checks: tuple = ()
    reviews: int = 0
    strict: bool = False  # a pull request must contain its base
    queue: bool = False
    binds_admins: bool = True  # if not, an administrator's direct merge skips it without a word
    by_rules: bool = False  # by a ruleset, and not by the older branch protection


class Repository:
    def __init__(self, url, name, bare, *, private):
        self.url, self.name, self.bare, self.private, self.id = url, name, bare, private, new_id()
        self.old_names, self.default_branch, self.created_at = [], "main", now()
        self.roles = {"alice": "admin", "bob": "write", "carol": "read"}
        self.merge_methods, self.has_issues = ["merge", "squash", "rebase"], True
        self.issues, self.comments, self.review_comments = {}, {}, {}
        self.reviews, self.statuses, self.check_runs = [], [], []
        self.protections, self.merge_requests = {}, {}
        self.merges = []  # the number of each pull request that the API merged
        self.branches, self._numbers = {}, itertools.count(1)

    @property
    def owner(self):
        return self.name.partition("/")[0]

    def role(self, user):
        return self.roles.get(user, "none" if self.private else "read")

    def allows(self, user, role):
        return ROLES.index(self.role(user)) >= ROLES.index(role)

    def add_issue(self, **fields):
        issue = Issue(number=next(self._numbers), **fields)
        self.issues[issue.number] = issue
        return issue

    def pulls(self):
        return [each for each in self.issues.values() if each.pull]

    def latest_statuses(self, commit):
        return list({s.context.lower(): s for s in self.statuses if s.commit == commit}.values())

    def latest_runs(self, commit):
        return list({(r.app, r.name): r for r in self.check_runs if r.commit == commit}.values())

    def close_issues_named_in(self, text, user):
        for number in map(int, _CLOSING.findall(text or "")):
            if number in self.issues and not self.issues[number].pull:
                self.issues[number].set_state("closed", user)

    def mark_merged(self, issue, commit, user):
        pull = issue.pull
        pull.merged_at, pull.merged_by, pull.merge_commit = now(), user, commit
        pull.queued_by = None
        issue.note("merged", user)
        issue.set_state("closed", user)
        if pull.base == self.default_branch:
            self.close_issues_named_in(issue.body, user)

    def leave_queue(self, issue):
        if issue.pull.queued_by:
            issue.note("removed_from_merge_queue", issue.pull.queued_by)
            issue.pull.queued_by = None
            issue.change()

    def notice_pushes(self, user):
        before, self.branches = self.branches, self.bare.branches()
        for issue in self.pulls():
            if issue.state == "open":
                self.follow_branches(issue, user)
        old, new = before.get(self.default_branch), self.branches.get(self.default_branch)
        if old and new and old != new:
            self.close_issues_named_in(self.bare.git("log", "--format=%B", f"{old}..{new}"), user)

    def follow_branches(self, issue, user):
        pull = issue.pull
        head, base = self.branches.get(pull.branch), self.branches.get(pull.base)
        if not (head and base):
            issue.set_state("closed", user)
            return
        if head != pull.head:
            pull.head = head
            self.bare.git("update-ref", f"refs/pull/{issue.number}/head", head)
            self.leave_queue(issue)
            issue.change()
        if base != pull.base_commit and self.bare.contains(base, head):
            self.mark_merged(issue, head, user)
        pull.base_commit = base
