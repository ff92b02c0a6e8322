"""What GitHub's API answers, as far as Onward reads it. Older servers leave out many fields."""

from typing import Any

from msgspec import Struct

from onward.model import issue as model


class Permissions(Struct):
    admin: bool = False
    push: bool = False


class User(Struct):
    login: str = ""
    type: str = ""
    permissions: Permissions | None = None  # in a list of collaborators


class Level(Struct):
    permission: str = ""  # a maintainer has "write" here, and a triager "read"


class Key(Struct):
    key: str


class Repository(Struct):
    id: int | None = None
    full_name: str = ""
    owner: User | None = None
    private: bool = False
    default_branch: str = "main"
    permissions: Permissions | None = None
    open_issues_count: int | None = None  # with the open pull requests
    allow_merge_commit: bool | None = None
    allow_squash_merge: bool | None = None
    allow_rebase_merge: bool | None = None

    @property
    def merge_styles(self) -> list[str]:
        """The styles that are not known to be turned off."""
        allowed = {
            "merge": self.allow_merge_commit,
            "squash": self.allow_squash_merge,
            "rebase": self.allow_rebase_merge,
        }
        return [style for style, is_on in allowed.items() if is_on is not False] or ["merge"]


class Merging(Struct):
    merged_at: str | None = None


class Issue(Struct):
    id: int
    number: int
    title: str = ""
    body: str | None = None
    state: str = "open"
    user: User | None = None
    updated_at: str = ""
    assignees: list[User] | None = None
    pull_request: Merging | None = None
    comments: int | None = None
    repository_url: str = ""

    def plain(self) -> model.Issue:
        return model.Issue(
            number=self.number,
            title=self.title,
            body=self.body or "",
            is_open=self.state == "open",
            author=login_of(self.user),
            assignees=tuple(each.login for each in self.assignees or ()),
            updated=self.updated_at,
            is_pull=self.pull_request is not None,
            is_merged=bool(self.pull_request and self.pull_request.merged_at),
        )


class Comment(Struct):
    id: int
    body: str | None = None
    user: User | None = None
    issue_url: str = ""
    updated_at: str = ""

    def plain(self, number: int | None = None) -> model.Comment:
        number = number or model.number_in(self.issue_url.rpartition("/")[2]) or 0
        return model.Comment(self.id, number, login_of(self.user), self.body or "")


class Event(Struct):
    id: int | None = None
    event: str = ""


class End(Struct):
    ref: str
    sha: str = ""
    repo: Repository | None = None  # None once a fork is deleted


class Pull(Struct):
    id: int
    number: int
    base: End
    head: End
    title: str = ""
    body: str | None = None
    state: str = "open"
    user: User | None = None
    draft: bool | None = None
    merged_at: str | None = None
    merge_commit_sha: str | None = None  # before the merge, that of a trial merge
    mergeable: bool | None = None
    mergeable_state: str | None = None

    def plain(self, *, is_queued: bool = False) -> model.Pull:
        ours, theirs = (end.repo and end.repo.id for end in (self.base, self.head))
        return model.Pull(
            number=self.number,
            title=self.title,
            body=self.body or "",
            is_open=self.state == "open",
            merged_at=self.merged_at,
            merge_commit=self.merge_commit_sha if self.merged_at else None,
            base=self.base.ref,
            branch=self.head.ref if ours == theirs else None,
            head=self.head.sha,
            is_draft=bool(self.draft),
            is_mergeable=self.mergeable,
            is_queued=is_queued,
            author=login_of(self.user),
        )


class Review(Struct):
    id: int
    state: str = ""
    body: str | None = None
    user: User | None = None
    submitted_at: str | None = None
    commit_id: str | None = None


class LineComment(Struct):
    id: int
    body: str = ""
    user: User | None = None
    created_at: str = ""
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    path: str | None = None
    line: int | None = None
    original_line: int | None = None
    side: str | None = None
    diff_hunk: str | None = None
    commit_id: str | None = None
    original_commit_id: str | None = None


class Status(Struct):
    id: int
    state: str
    context: str = "default"
    description: str | None = None
    target_url: str | None = None


class Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class Numbered(Struct):
    id: int | None = None
    slug: str | None = None


class CheckRun(Struct):
    id: int
    name: str
    status: str = "completed"
    conclusion: str | None = None
    html_url: str | None = None
    output: Output | None = None
    app: Numbered | None = None
    check_suite: Numbered | None = None


class RequiredCheck(Struct):
    context: str


class RequiredChecks(Struct):
    enforcement_level: str | None = None
    contexts: list[str] = []
    checks: list[RequiredCheck] = []


class RequiredReviews(Struct):
    required_approving_review_count: int = 1


class Enabled(Struct):
    enabled: bool = False


class Protection(Struct):
    required_status_checks: RequiredChecks | None = None
    required_pull_request_reviews: RequiredReviews | None = None
    required_linear_history: Enabled | None = None


class Branch(Struct):
    protected: bool = False
    protection: Protection | None = None


class Rule(Struct):
    type: str
    parameters: dict[str, Any] | None = None


class MergeDetails(Struct):
    message: str = ""
    uuid: str = ""
    expected_head_sha: str | None = None


class MergeResult(Struct):
    merged: bool = False  # of a direct merge
    message: str = ""
    status: str = ""  # of a merge in the background
    details: MergeDetails | None = None


def login_of(user: User | None) -> str:
    """Return the login, or "" for an account that was deleted."""
    return user.login if user else ""
