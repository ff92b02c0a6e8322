"""All of a repository's issues with their state, asking only for what has changed."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onward.forges import markers
from onward.forges.cards import Card, last_reviewed, unconfirmed_authors
from onward.forges.derived import OpenPulls, Stored, derived_card
from onward.forges.protocol import Access, Forge
from onward.model.issue import Comment, Issue, IssueReport, Pull
from onward.system.files import write_atomically

_RECHECK_SECONDS = 300  # for what no list of changes shows: new rights, and deletions


class _Known(Struct):
    as_of: str | None = None
    me: str = ""
    access: Access = msgspec.field(default_factory=Access)
    access_at: float = 0
    issues: dict[int, Issue] = {}
    comments: dict[int, Comment] = {}
    heads: dict[int, str] = {}  # the last commits of open pull requests, where known
    loaded_at: float = 0
    open_pulls: list[Pull] | None = None  # None until a column is derived from them


class Listing:
    def __init__(self, forge: Forge, state: Path, *, afresh: bool = False) -> None:
        self._forge, self._file = forge, state / "forges" / f"{forge.identity}-1.json"
        self._known = _Known()
        if not afresh:
            with suppress(OSError, ValueError):  # it is only a cache
                self._known = msgspec.json.decode(self._file.read_bytes(), type=_Known)

    @property
    def me(self) -> str:
        return self._known.me

    @property
    def writers(self) -> list[str]:
        return self._known.access.writers

    def issue(self, number: int) -> Issue:
        return self._known.issues[number]

    def reports(self) -> list[IssueReport]:
        """Bring the cache up to date, and return every issue, the newest first."""
        if self._known.as_of is None or not self._catch_up():
            self._load()
        known, comments = self._known, defaultdict(list)
        for comment in known.comments.values():
            comments[comment.number].append(comment)
        issues = (
            each for _, each in sorted(known.issues.items(), reverse=True) if not each.is_pull
        )
        pulls = self._open_pulls() if self._forge.state_keeping == "derived" else None
        reports = [self._report(each, comments, pulls) for each in issues]
        self._save()
        return reports

    def _open_pulls(self) -> OpenPulls:
        known = self._known
        if known.open_pulls is None:
            has_any = any(each.is_pull and each.is_open for each in known.issues.values())
            known.open_pulls = self._forge.open_pulls() if has_any else []
            known.heads |= {each.number: each.head for each in known.open_pulls}
        return OpenPulls(known.open_pulls, self.writers, self._forge.repository)

    def _report(
        self, issue: Issue, comments: dict[int, list[Comment]], pulls: OpenPulls | None
    ) -> IssueReport:
        card = (
            derived_card(issue, Stored.of(comments[issue.number], self.writers), pulls)
            if pulls
            else Card.of(issue, comments[issue.number], self.writers)
        )
        report = card.report(self._forge)
        report.unconfirmed = unconfirmed_authors(comments[issue.number], self._known.access)
        if pull := self._known.issues.get(report.pr or 0):
            self._correct(report, pull, last_reviewed(comments[pull.number], self.writers))
        return report

    def _save(self) -> None:
        with suppress(OSError):
            self._file.parent.mkdir(exist_ok=True)
            write_atomically(self._file, msgspec.json.encode(self._known), 0o600)

    def _load(self) -> None:
        forge = self._forge
        with ThreadPoolExecutor(2) as pool:
            me, access = pool.submit(forge.me), pool.submit(forge.access)
            issues, as_of = forge.issues(None)
            comments = _by_id(forge.all_comments(None))
        by_number = {each.number: each for each in issues}
        self._known = _Known(as_of, me.result(), access.result(), time.time(), by_number, comments)
        self._known.loaded_at = time.time()

    def _catch_up(self) -> bool:
        """Fetch what has changed. Return False if something may have been deleted."""
        forge, known = self._forge, self._known
        issues, as_of = forge.issues(known.as_of)
        comments = _by_id(forge.all_comments(known.as_of))
        changed = {each.number: each for each in issues if known.issues.get(each.number) != each}
        is_news = bool(changed) or any(known.comments.get(k) != v for k, v in comments.items())
        known.as_of = as_of
        known.issues |= changed
        if any(each.is_pull for each in issues):
            known.open_pulls = None
        known.comments |= comments
        for each in issues:  # not only `changed`: two pushes in one second leave the same record
            known.heads.pop(each.number, None)
        if is_news or not _is_recent(known.access_at):
            known.access, known.access_at = forge.access(), time.time()
        self._forget_deleted_comments(changed.values())
        issue_count = len(known.issues) if is_news else None
        has_deleted = forge.has_deleted(issues=issue_count, comments=len(known.comments))
        return _is_recent(known.loaded_at) if has_deleted is None else not has_deleted

    def _forget_deleted_comments(self, changed: Iterable[Issue]) -> None:
        known = self._known
        counts = Counter(each.number for each in known.comments.values())
        for issue in changed:
            if issue.comment_count not in (None, counts[issue.number]):
                others = {k: v for k, v in known.comments.items() if v.number != issue.number}
                known.comments = others | _by_id(self._forge.comments(issue.number))

    def _correct(self, report: IssueReport, pull: Issue, reviewed: str | None) -> None:
        report.pr_merged = pull.is_merged
        if report.review_passed and reviewed and pull.is_pull and pull.is_open:
            if pull.number not in self._known.heads:
                self._known.heads[pull.number] = self._forge.pull(pull.number).head
            report.review_passed = self._known.heads[pull.number] == reviewed


def _is_recent(moment: float) -> bool:
    return 0 <= time.time() - moment < _RECHECK_SECONDS


def _by_id(comments: list[Comment]) -> dict[int, Comment]:
    """Return the comments by id, keeping only the bodies that have a marker or a state."""

    def is_marked(body: str) -> bool:
        return "<!--" in body or markers.state_in(body) is not None

    return {each.id: each if is_marked(each.body) else replace(each, body="") for each in comments}
