"""Which way a parcel goes: to a file, to refs on the remote, or through the task's issue."""

from pathlib import Path
from typing import NamedTuple

from onward.actions.issue._tracker import issue_of, tracker_for, tracker_if_any
from onward.actions.transfer._recipients import Address
from onward.carriers import file as file_carrier
from onward.carriers.git import GitCarrier
from onward.carriers.issue import IssueCarrier
from onward.carriers.issue_refs import IssueRefsCarrier
from onward.carriers.protocol import Carrier, Outbound
from onward.carriers.spx import SpxCarrier
from onward.forges.cards import Card, same
from onward.forges.protocol import FORGE_NAMES
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Column
from onward.model.parcel import PARCEL_SUFFIX, Offer
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import Task
from onward.model.text import one_line, some
from onward.model.transfer import Sent
from onward.parcels.people import ME
from onward.parcels.spx import bundle_name
from onward.system.git import Repository, answer
from onward.system.home import Home
from onward.worktrees.pushing import is_public, require_remote

ANY_FORGE = "issue"  # as `via`: through an issue, on whichever forge the remote is


class RecipientNeededError(OnwardError):
    def __init__(self, message: str, choices: list[str]) -> None:
        advice = f"It can go to {some(choices, 20)}." if choices else "Add a collaborator."
        remedies = [Remedy.retry("Name its receiver", to=Placeholder("LOGIN"))] if choices else []
        super().__init__(ErrorKind.NO_RECIPIENT, message, advice, *remedies)
        self.choices = choices


class ThroughIssue(NamedTuple):
    tracker: Tracker
    number: int
    to: str


class Route(NamedTuple):
    file: Path | None = None
    remote: str | None = None
    issue: ThroughIssue | None = None


def route_for(home: Home, task: Task, address: Address, repository: Repository) -> Route:
    if address.format == "spx":
        _require_fit_for_spx(task, address)
    if address.file:
        name = bundle_name(task.issue.number) if task.issue and address.format == "spx" else None
        return Route(
            file=file_carrier.destination(address.file, task, name or task.name + PARCEL_SUFFIX)
        )
    remote = named_remote(repository, address.remote)
    by_issue = (
        is_by_issue(address.via) or address.format == "spx" or (task.issue and not address.via)
    )
    tracker = tracker_via(home, repository.root, remote, address.via) if by_issue else None
    if tracker and address.format == "spx" and not tracker.forge.attachments:
        raise OnwardError(
            ErrorKind.ATTACHMENT_REFUSED,
            f"superwork's format is an attachment, and {tracker.forge.name} takes none.",
            "",
            Remedy.retry("Use Onward's own format", format="onward"),
        )
    if not address.encrypt:
        _require_private(
            tracker or tracker_if_any(home, repository.root, remote), repository.root, remote
        )
    if tracker is None:
        return Route(remote=remote)
    if not tracker.has_issue(number := issue_of(task, tracker)):
        message = f"The task's issue {number} was deleted or transferred."
        without = Remedy.retry("Send it without the issue", via="git")
        raise OnwardError(ErrorKind.NO_ISSUE, message, "", without)
    return Route(None, remote, ThroughIssue(tracker, number, _recipient(tracker, address.to)))


def is_by_issue(via: str | None) -> bool:
    return via == ANY_FORGE or via in FORGE_NAMES


def tracker_via(home: Home, root: Path, remote: str | None, via: str | None) -> Tracker:
    """Return the remote's tracker. Refuse if `via` names another forge than the remote's."""
    tracker = tracker_for(home, root, remote)
    name, wanted = tracker.forge.name, FORGE_NAMES.get(via or "")
    if wanted not in (None, name):
        message = f"The repository at {tracker.remote} is on {name}, not on {wanted}."
        raise OnwardError(
            ErrorKind.USAGE, message, "", Remedy.retry(f"Use {name}", via=name.lower())
        )
    return tracker


def require_open(card: Card) -> None:
    require_not_offered(card)
    if card.column is Column.DONE:
        raise OnwardError(
            ErrorKind.ISSUE_DONE,
            f"The issue {card.issue.number} is done.",
            "",
            Remedy.onward("Open it again", "issue reset", issue=card.issue.number),
        )


def require_not_offered(card: Card) -> None:
    if takeover := card.takeover:
        number, sender = card.issue.number, takeover.sender or "its sender"
        message = (
            f"The issue {number} awaits takeover by {takeover.to or 'somebody'}, from {sender}."
        )
        raise OnwardError(
            ErrorKind.ISSUE_OFFERED,
            message,
            f"If it is not taken, {sender} can recall it, or delete its comment.",
            Remedy.onward("Take it", "take", issue=number),
        )


def named_remote(repository: Repository, remote: str | None) -> str:
    if remote and remote not in answer(repository.root, "remote").split():
        message = f"The repository has no remote {remote[:100]!r}."
        raise OnwardError(
            ErrorKind.NO_REMOTE,
            message,
            "",
            Remedy.outside("List the remotes", "git", "remote", folder=repository.root),
        )
    return remote or require_remote(repository.root, None)


def git_carrier(repository: Repository, remote: str | None, scratch: Path) -> GitCarrier:
    return GitCarrier(repository, named_remote(repository, remote), scratch)


def carrier_of_sent(
    home: Home, repository: Repository, sent: Sent, scratch: Path, tracker: Tracker | None = None
) -> Outbound:
    report, refs = sent.report, git_carrier(repository, sent.report.remote, scratch)
    if report.issue is None:
        return refs
    tracker = tracker or tracker_for(home, repository.root, refs.remote)
    if report.format == "spx":
        return SpxCarrier(tracker, report.issue, sent)
    return _issue_carrier(refs, tracker, report.issue)


def carrier_of_offer(home: Home, root: Path, refs: GitCarrier, offer: Offer) -> Carrier:
    if offer.issue is None:
        return refs
    return _issue_carrier(refs, tracker_for(home, root, refs.remote), offer.issue)


def _issue_carrier(refs: GitCarrier, tracker: Tracker, number: int) -> Carrier:
    kind = IssueCarrier if tracker.forge.attachments else IssueRefsCarrier
    return kind(refs, tracker, number)


def _recipient(tracker: Tracker, to: str | None) -> str:
    """Return the login that `to` means, if that person can write to the repository.

    Assigning anybody else would fail, and leave the issue with no assignee.
    """
    tracker.require_writer()
    me, login = tracker.forge.me(), (to or "").strip().removeprefix("@")
    if found := next(
        (each for each in tracker.writers if same(each, me if login.lower() == ME else login)), None
    ):
        return found
    tracker.refuse_unconfirmed(login)
    others = [each for each in tracker.writers if each != me]
    cannot = f"{one_line(login)} cannot be given issues in {tracker.forge.repository}."
    raise RecipientNeededError(cannot if to else "Who is it for?", others)


def _require_private(tracker: Tracker | None, root: Path, remote: str) -> None:
    if not tracker.forge.project().is_private if tracker else is_public(root, remote):
        message = f"The repository at {remote} is public, so anyone could read an unencrypted task."
        raise OnwardError(
            ErrorKind.PUBLIC_REPOSITORY,
            message,
            "Encrypt it, or keep it off the remote.",
            Remedy.retry("Write it to a file", file=Placeholder("PATH")),
        )


def _require_fit_for_spx(task: Task, address: Address) -> None:
    if address.encrypt:
        raise OnwardError(
            ErrorKind.USAGE,
            "superwork's format cannot be encrypted.",
            "",
            Remedy.retry("Send it unencrypted", encrypt=False),
        )
    if task.issue is None:
        raise OnwardError(
            ErrorKind.NO_ISSUE,
            f"superwork hands over issues, and {task.name} has none.",
            "",
            Remedy.onward("File one", "issue new", task.handle, prompt=Placeholder("TITLE")),
        )
