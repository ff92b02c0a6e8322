"""What Gitea's API answers, as far as Onward reads it."""

from msgspec import Struct

from onward.model import issue as model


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


class Merging(Struct):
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
    pull_request: Merging | None = None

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


class End(Struct):
    label: str  # `ref` would not do: it is another once the branch is deleted
    sha: str
    repo_id: int


class Pull(Struct):
    id: int
    number: int
    title: str
    body: str
    state: str
    base: End
    head: End
    merged_at: str | None = None
    merge_commit_sha: str | None = None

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
        )
