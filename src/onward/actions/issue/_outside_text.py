"""An issue by someone who cannot push reaches an agent only once a person has read and approved it.

An approval is for the exact title and body, so an edit needs a new one.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._caller import an_agent_may_be_reading
from onward.forges.cards import Card
from onward.forges.listing import Listing
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Issue, IssueReport
from onward.model.remedies import Remedy
from onward.store.registry import Registry
from onward.system.home import Home

# Python calls these printable, but they draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


class UnapprovedTextError(OnwardError):
    """Carries the issue's whole text, and the id under which it can be approved."""

    def __init__(self, issue: Issue, text_id: str) -> None:
        super().__init__(
            ErrorKind.UNAPPROVED_TEXT,
            f"{_who_wrote(issue)} This is all that an agent would get, with what the web page "
            f"hides:\n{_spelled_out(issue.title)}\n    |\n{_spelled_out(issue.body)}",
            "No agent has been given it.",
            Remedy.retry("Approve this text", approve=text_id),
        )
        self.issue, self.text_id = issue, text_id


def unapproved(home: Home, tracker: Tracker, issue: Issue) -> OnwardError:
    """Return the error that asks for approval. A calling agent is not shown the text."""
    if _is_for_an_agent(home):
        return _without_text(issue)
    return UnapprovedTextError(issue, _id_of(tracker, issue))


@contextmanager
def showing_no_text() -> Iterator[None]:
    """Leave the issue's text out of a refusal, for where an agent may read that later."""
    try:
        yield
    except UnapprovedTextError as error:
        raise _without_text(error.issue) from None


def _without_text(issue: Issue) -> OnwardError:
    advice = "A person must read and approve it first, on their own terminal or on the board."
    return OnwardError(ErrorKind.UNAPPROVED_TEXT, _who_wrote(issue), advice)


def approve(home: Home, error: UnapprovedTextError) -> None:
    """Approve exactly the text that the error showed, even if the issue has changed since."""
    file = _file_of(home, error.text_id)
    file.parent.mkdir(exist_ok=True)
    file.touch()


def _was_approved(home: Home, tracker: Tracker, issue: Issue) -> bool:
    return _file_of(home, _id_of(tracker, issue)).exists()


def screened(home: Home, tracker: Tracker, card: Card) -> Card:
    """Return the card, without its issue's title and body unless they may go to an agent."""
    if _was_approved(home, tracker, card.issue) or tracker.may_push(card.issue.author):
        return card
    return card._replace(issue=replace(card.issue, title=_plain_title(card.issue.number), body=""))


def shown_to_caller(
    home: Home, tracker: Tracker, listing: Listing, reports: list[IssueReport]
) -> list[IssueReport]:
    """Return the reports, without the titles and plans that a calling agent may not read."""

    def shown(report: IssueReport) -> IssueReport:
        issue = listing.issue(report.number)
        if issue.author in listing.writers or _was_approved(home, tracker, issue):
            return report
        return replace(report, title=_plain_title(issue.number), plan=None)

    return list(map(shown, reports)) if _is_for_an_agent(home) else reports


def _plain_title(number: int) -> str:
    return f"Issue {number}"


def _is_for_an_agent(home: Home) -> bool:
    with Registry(home) as registry:
        return an_agent_may_be_reading(registry)


def _who_wrote(issue: Issue) -> str:
    return f"The issue {issue.number} is by {issue.author}, who is not known to have push access."


def _spelled_out(text: str) -> str:
    """Return the text behind a margin, with each character that cannot be seen as an escape.

    Runs of empty lines are shortened, as they could scroll the rest out of sight.
    """
    lines = re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", text.replace("\r\n", "\n")).split("\n")
    return "\n".join(f"    | {''.join(map(_visible, line))}".rstrip() for line in lines)


def _visible(letter: str) -> str:
    is_space = letter == "\t" or unicodedata.category(letter) == "Zs"
    is_seen = is_space or (letter.isprintable() and not _BLANK.match(letter))
    return letter if is_seen else ascii(letter)[1:-1]


def _id_of(tracker: Tracker, issue: Issue) -> str:
    forge = tracker.forge
    named = ascii((forge.site, forge.repository.lower(), issue.number, issue.title, issue.body))
    return hashlib.sha256(named.encode()).hexdigest()[:32]


def _file_of(home: Home, text_id: str) -> Path:
    return home.state / "approved-issues" / text_id
