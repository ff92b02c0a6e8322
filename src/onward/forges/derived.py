"""An issue whose column follows from its assignee and its pull request.

One comment of Onward's, edited in place, holds the little that the forge does not show.
"""

import re
from collections.abc import Collection, Iterable
from itertools import chain
from typing import NamedTuple

from onward.forges import markers
from onward.forges.cards import Card, Recorded, believed, same
from onward.forges.markers import OfferRecord, State
from onward.forges.protocol import Forge
from onward.model.issue import Column, Comment, Issue, Pull, number_in

_OF_A_PULL = ("pr", "prMerged", "prMergedAt", "reviewPassed")
_CODE_OR_HIDDEN = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)", re.DOTALL)
_CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
    r"(?:(?P<name>[\w.-]+/[\w.-]+)?#|gh-|https?://[^/\s]+/(?P<path>[\w.-]+/[\w.-]+)/issues/)"
    r"(?P<number>[0-9]{1,15})\b",
    re.IGNORECASE,
)


class Stored(NamedTuple):
    """What the comments of those who can push record about an issue."""

    state: State
    offer: OfferRecord | None
    comments: list[Comment]  # Onward's; several only if two people wrote the first at once
    superworks_offer: State

    @classmethod
    def of(cls, comments: Iterable[Comment], writers: Collection[str]) -> "Stored":
        """Read Onward's comment. Until there is one, superwork's state counts."""
        trusted = believed(comments, writers)
        states = (markers.state_in(each.body) for each in reversed(trusted))
        theirs = next((each for each in states if each is not None), {})
        handoff = {k: v for k, v in theirs.items() if k.startswith("handoff")}
        own = [each for each in trusted if markers.own_state_in(each.body) is not None]
        if not own:
            return cls({k: v for k, v in theirs.items() if k not in handoff}, None, [], handoff)
        body = own[-1].body
        return cls(markers.own_state_in(body) or {}, markers.own_offer_in(body), own, handoff)

    def changed(self, issue: Issue, pulls: "OpenPulls", changes: State) -> "Stored":
        """Return the record with these changes, where None unsets a field."""
        merged = _following(self.state, pulls.of(issue.number, self.state)) | changes
        if merged.get("planFile") == markers.marked(issue.body, "plan"):
            merged["planFile"] = None
        return self._replace(state={k: v for k, v in merged.items() if v is not None})

    def save(self, forge: Forge, number: int) -> None:
        """Leave the issue with one comment of Onward's, or none if there is nothing to record."""
        comment = self.comments[-1] if self.comments else None
        is_needed = self.offer or self.state.keys() - {"column"}
        body = markers.own_comment(number, self.state, self.offer) if is_needed else None
        for each in self.comments[:-1]:
            forge.edit_comment(each.id, None)
        if comment and comment.body != body:
            forge.edit_comment(comment.id, body)
        elif body and not comment:
            forge.comment(number, body)


class OpenPulls:
    """The open pull requests of those who can push. Anyone else's moves no issue."""

    def __init__(self, pulls: Iterable[Pull], writers: Collection[str], repository: str) -> None:
        oldest_first = sorted(pulls, key=lambda each: each.number)
        trusted = (each for each in oldest_first if each.author in writers)
        self._pulls = [(each, _closed_by(each.body, repository)) for each in trusted]

    def of(self, number: int, state: State) -> Pull | None:
        """Return the recorded pull request, else that of the branch, else one that closes it."""
        recorded, branch = _recorded_pull(state), state.get("branch")
        linked = chain(
            (each for each, _ in self._pulls if each.number == recorded),
            (each for each, _ in self._pulls if branch and each.branch == branch),
            (each for each, closed in self._pulls if number in closed),
        )
        return next(linked, None)


def derived_card(issue: Issue, stored: Stored, pulls: OpenPulls) -> Card:
    """Return the issue with its stored state, brought up to date with what the forge shows."""
    pull = pulls.of(issue.number, stored.state)
    state = _following(stored.state, pull)
    state["column"] = _column(issue, pull, state.get("column")).value
    offers = [Recorded(stored.comments[-1].id, stored.offer)] if stored.offer else []
    return Card(issue, state | stored.superworks_offer, offers)


def assignees_for(column: object, now: tuple[str, ...], me: str) -> tuple[str, ...]:
    """Return the assignees that put an issue in the column."""
    if column == Column.TODO:
        return ()
    return (now or (me,)) if column == Column.IN_PROGRESS else now


def _following(state: State, pull: Pull | None) -> State:
    """Return a copy of the state that names the pull request, and forgets any earlier one."""
    if pull is None or pull.number == _recorded_pull(state):
        return dict(state)
    kept = {k: v for k, v in state.items() if k not in (*_OF_A_PULL, "column")}
    return ({"branch": pull.branch} if pull.branch else {}) | kept | {"pr": str(pull.number)}


def _column(issue: Issue, pull: Pull | None, recorded: object) -> Column:
    """Return the issue's column. A pull request is set aside by a later `reset` or `start`."""
    if not issue.is_open:
        return Column.DONE
    if pull is None or recorded in (Column.TODO, Column.IN_PROGRESS):
        return Column.IN_PROGRESS if issue.assignees else Column.TODO
    return Column.IN_PROGRESS if pull.is_draft else Column.REVIEW


def _recorded_pull(state: State) -> int | None:
    return number_in(str(state.get("pr", "")))


def _closed_by(text: str, repository: str) -> set[int]:
    """Return the repository's issues that a pull request with this text closes."""
    return {
        int(found["number"])
        for found in _CLOSING.finditer(_CODE_OR_HIDDEN.sub("\n", text))
        if same(found["name"] or found["path"] or repository, repository)
    }
