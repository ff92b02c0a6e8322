"""An issue with what its comments say of it. Anyone may comment, so only writers are believed."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from onward.forges import markers
from onward.forges.markers import OfferRecord, State
from onward.forges.protocol import Access, Forge
from onward.model.issue import Column, Comment, Issue, IssueReport, Takeover, number_in


class Recorded(NamedTuple):
    comment: int
    offer: OfferRecord


class Card(NamedTuple):
    issue: Issue
    state: State
    offers: list[Recorded]

    @classmethod
    def of(cls, issue: Issue, comments: Iterable[Comment], writers: Collection[str]) -> "Card":
        state: State = {}
        offers = []
        for comment in believed(comments, writers):
            if (found := markers.state_in(comment.body)) is not None:
                state = found
            elif (offer := markers.offer_in(comment.body)) and same(offer.sender, comment.author):
                offers.append(Recorded(comment.id, offer))
        return cls(issue, state, offers)

    def text(self, field: str) -> str | None:
        value = self.state.get(field)
        return str(value) if type(value) in (str, int) else None

    @property
    def column(self) -> Column:
        named = next((each for each in Column if each == self.text("column")), Column.TODO)
        return named if self.issue.is_open else Column.DONE

    @property
    def pr(self) -> int | None:
        return number_in(self.text("pr") or "")

    @property
    def plan(self) -> str | None:
        return self.text("planFile") or markers.marked(self.issue.body, "plan")

    @property
    def takeover(self) -> Takeover | None:
        if self.offers:
            offer = self.offers[-1].offer
            return Takeover(offer.sender, offer.to, "onward")
        for field, form in (("handoffAttachmentId", "spx"), ("handoffBundleKey", "elsewhere")):
            if self.text(field):
                return Takeover(
                    self.text("handoffFrom"), next(iter(self.issue.assignees), None), form
                )
        return None

    def report(self, forge: Forge) -> IssueReport:
        """Return the issue as its state describes it. Its pull request may be more up to date."""
        passed = self.state.get("reviewPassed")
        return IssueReport(
            number=self.issue.number,
            title=self.issue.title,
            url=forge.url_of(self.issue.number),
            column=self.column,
            author=self.issue.author,
            assignees=list(self.issue.assignees),
            branch=self.text("branch"),
            plan=self.plan,
            pr=self.pr,
            pr_merged=self.state.get("prMerged") is True,
            review_passed=passed if isinstance(passed, bool) else None,
            takeover=self.takeover,
        )


def believed(comments: Iterable[Comment], writers: Collection[str]) -> list[Comment]:
    """Return the comments of those who can write to the repository, the oldest first."""
    return sorted((each for each in comments if each.author in writers), key=lambda each: each.id)


def unconfirmed_authors(comments: Iterable[Comment], access: Access) -> list[str]:
    """Return who wrote a newer state than the believed one, and may or may not be a writer."""
    if not access.unconfirmed:
        return []
    authors: set[str] = set()
    for comment in believed(comments, {*access.writers, *access.unconfirmed}):
        if any(read(comment.body) is not None for read in (markers.state_in, markers.own_state_in)):
            authors = set() if comment.author in access.writers else authors | {comment.author}
    return sorted(authors)


def last_reviewed(comments: Iterable[Comment], writers: Collection[str]) -> str | None:
    """Return the commit that a pull request's latest review read.

    superwork's reviews do not name one.
    """
    reviews = [each for each in believed(comments, writers) if each.body.startswith(markers.REVIEW)]
    return markers.reviewed_commit(reviews[-1].body) if reviews else None


def same(login: str | None, other: str | None) -> bool:
    return bool(login and other and login.lower() == other.lower())
