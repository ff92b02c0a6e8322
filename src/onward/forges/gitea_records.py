"""What Gitea's API answers, as far as Onward reads it."""

from datetime import UTC, datetime

from msgspec import Struct

from onward.model import issue as model
from onward.model.pull import Check, CheckState, ReviewComment, ReviewState

_EVENTS = (" (push)", " (pull_request)", " (pull_request_target)")  # as Gitea Actions names them
_CHECK_STATES = {
    **dict.fromkeys(("success", "skipped", "warning"), CheckState.PASSED),
    **dict.fromkeys(("failure", "error"), CheckState.FAILED),
}
_REVIEW_STATES = {
    "APPROVED": ReviewState.APPROVED,
    "REQUEST_CHANGES": ReviewState.CHANGES_REQUESTED,
    "COMMENT": ReviewState.COMMENTED,
}


class User(Struct):
    id: int
    login: str
    restricted: bool = False


class Key(Struct):
    id: int
    key: str


class Team(Struct):
    id: int
    permission: str = ""
    units_map: dict[str, str] | None = None

    @property
    def may_push(self) -> bool:
        code = (self.units_map or {}).get("repo.code")
        return self.permission in ("admin", "owner") or code in ("write", "admin", "owner")


class Level(Struct):
    permission: str


class Membership(Struct):
    is_owner: bool = False


class OwnPermissions(Struct, frozen=True):
    admin: bool = False
    push: bool = False


class Repository(Struct):
    owner: User
    id: int | None = None
    permissions: OwnPermissions = OwnPermissions()
    private: bool = False
    default_branch: str = "main"
    default_merge_style: str = "merge"


class AttachmentRules(Struct):
    enabled: bool
    allowed_types: str
    max_size: int  # MiB


class PullState(Struct):
    merged: bool = False


class Issue(Struct):
    id: int
    number: int
    title: str
    body: str
    state: str
    user: User
    updated_at: str
    assignees: list[User] | None = None
    pull_request: PullState | None = None

    def plain(self) -> model.Issue:
        return model.Issue(
            number=self.number,
            title=self.title,
            body=self.body,
            is_open=self.state == "open",
            author=self.user.login,
            assignees=tuple(each.login for each in self.assignees or ()),
            updated=self.updated_at,
            is_pull=self.pull_request is not None,
            is_merged=bool(self.pull_request and self.pull_request.merged),
        )


class Comment(Struct):
    id: int
    body: str
    user: User | None = None
    issue_url: str = ""
    pull_request_url: str = ""

    def plain(self) -> model.Comment:
        number = (self.issue_url or self.pull_request_url).rpartition("/")[2]
        author = self.user.login if self.user else ""
        return model.Comment(self.id, model.number_in(number) or 0, author, self.body)


class PullBranch(Struct):
    label: str  # the branch's name. Gitea changes `ref` once the branch is deleted
    sha: str
    repo_id: int


class Pull(Struct):
    id: int
    number: int
    title: str
    body: str
    state: str
    base: PullBranch
    head: PullBranch
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    user: User | None = None
    draft: bool = False
    mergeable: bool = False  # False also for a draft, and while Gitea looks for conflicts

    def plain(self) -> model.Pull:
        return model.Pull(
            number=self.number,
            title=self.title,
            body=self.body,
            is_open=self.state == "open",
            merged_at=self.merged_at,
            merge_commit=self.merge_commit_sha,
            base=self.base.label,
            branch=self.head.label if self.head.repo_id == self.base.repo_id else None,
            head=self.head.sha,
            is_draft=self.draft,
            author=self.user.login if self.user else "",
            is_mergeable=self.mergeable or None,
        )


class Branch(Struct):
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None


class Status(Struct):
    id: int
    context: str
    status: str
    description: str = ""
    target_url: str = ""

    def plain(self, commit: str) -> Check:
        return Check(
            id=str(self.id),
            name=self.context,
            commit=commit,
            state=_CHECK_STATES.get(self.status, CheckState.PENDING),
            summary=self.description,
            url=self.target_url,
            was_cancelled=self.status == "failure" and self.description == "Has been cancelled",
            event=next((each for each in _EVENTS if self.context.endswith(each)), ""),
        )


class Run(Struct):
    id: int
    html_url: str = ""


class Job(Struct):
    id: int
    html_url: str = ""


class Review(Struct):
    id: int
    state: str
    submitted_at: datetime
    user: User | None = None
    body: str = ""
    commit_id: str = ""
    dismissed: bool = False
    comments_count: int = 0

    @property
    def is_submitted(self) -> bool:
        """False for an unfinished review, and for a request for one."""
        return self.state in _REVIEW_STATES

    def plain(self) -> ReviewComment:
        return ReviewComment(
            id=f"review-{self.id}",
            thread=f"review-{self.id}",
            author=self.user.login if self.user else "",
            body=self.body,
            created=_in_utc(self.submitted_at),
            review=ReviewState.COMMENTED if self.dismissed else _REVIEW_STATES[self.state],
            commit=self.commit_id,
            is_resolved=self.dismissed,
        )


class LineComment(Struct):
    id: int
    body: str
    path: str
    pull_request_review_id: int
    created_at: datetime
    user: User | None = None
    resolver: User | None = None
    position: int = 0  # the line in the new file, or else 0
    original_position: int = 0  # the line in the old file, or else 0
    diff_hunk: str = ""
    commit_id: str = ""

    @property
    def place(self) -> tuple[str, int, int]:
        return self.path, self.position, self.original_position

    def plain(self, thread: int, *, is_resolved: bool) -> ReviewComment:
        return ReviewComment(
            id=str(self.id),
            thread=str(thread),
            author=self.user.login if self.user else "",
            body=self.body,
            created=_in_utc(self.created_at),
            path=self.path,
            line=self.position or self.original_position or None,
            is_on_old_side=bool(self.original_position),
            diff=self.diff_hunk,
            commit=self.commit_id,
            is_resolved=is_resolved,
        )


def _in_utc(moment: datetime) -> str:
    """Return the time as text that sorts. Gitea writes times in the server's own zone."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
