"""`take`: fetch and open what was sent, as a file, an offer or a bundle of superwork's."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.issue._outside_text import screened
from onward.actions.issue._tracker import tasks_by_issue, tracker_for, tracker_if_any
from onward.actions.transfer._install_parcel import ParcelInstaller, TakeOptions
from onward.actions.transfer._offers import choose, require_open
from onward.actions.transfer._routes import (
    carrier_of_offer,
    git_carrier,
    is_by_issue,
    named_remote,
    tracker_via,
)
from onward.actions.transfer._signing import read_signature, with_owner
from onward.actions.transfer._superwork import OpenedBundle, acknowledge, offered_card
from onward.actions.transfer.withdrawals import finish_recalls
from onward.carriers.protocol import Carrier
from onward.carriers.spx import download_bundle
from onward.forges.cards import Card
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import IssueLink, number_in
from onward.model.parcel import BadParcelError, Envelope, Offer
from onward.model.run import Tell
from onward.model.task import Task, require_valid_name
from onward.model.transfer import Signature, SignatureState, TakeReport
from onward.parcels import archive, spx
from onward.parcels.keys import AskPassphrase, identities_for, require_private_key
from onward.parcels.people import own_key_files
from onward.settings.files import read_people
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.gauges import Gauge, unwatched
from onward.system.home import Home
from onward.system.scratch import scratch_folder


def take_task(
    home: Home,
    source: str,
    options: TakeOptions,
    ask: AskPassphrase,
    tell: Tell,
    gauge: Gauge = unwatched,
) -> TakeReport:
    if options.name:
        require_valid_name(options.name)
    with Registry(home) as registry, scratch_folder(home) as scratch:
        taker = _Taker(registry, options, scratch, ask, tell, gauge)
        path = typed_path(source)
        is_file = path.is_file() or "/" in source or source.endswith((".zip", ".tgz"))
        if is_file and not (options.via or options.remote):
            path.stat()  # raises if there is no such file
            return taker.take_bundle(path) if spx.is_bundle(path) else taker.take_file(path)
        taker.finish_recalls()
        taker.require_named_forge()
        return taker.take_from_superwork(source) or taker.take_offer(source)


class _Taker:
    def __init__(
        self,
        registry: Registry,
        options: TakeOptions,
        scratch: Path,
        ask: AskPassphrase,
        tell: Tell,
        gauge: Gauge,
    ) -> None:
        self._registry, self._home, self._options = registry, registry.home, options
        self._scratch, self._ask, self._tell, self._gauge = scratch, ask, tell, gauge
        self._installer = ParcelInstaller(registry, options, scratch, tell, gauge)
        self._main, self._root = self._installer.main, self._installer.main.root
        self._identities = list(map(typed_path, options.identities))
        for file in self._identities:
            require_private_key(file)
        if not options.dry_run:
            self._installer.clear_failed_starts()

    def finish_recalls(self) -> None:
        finish_recalls(self._home, self._root, self._tell)

    def require_named_forge(self) -> None:
        if is_by_issue(via := self._options.via):
            tracker_via(self._home, self._root, self._options.remote, via)

    def take_file(self, parcel: Path) -> TakeReport:
        envelope, signature = read_signature(parcel)
        with self._installer.attempting(envelope.id):
            taken = self._installer.taken_already(envelope.id)
            return taken or self._open(parcel, envelope, signature, None)

    def take_offer(self, name: str) -> TakeReport:
        refs = git_carrier(self._main, self._options.remote, self._scratch)
        installer = self._installer
        found = choose(self._registry, refs, name, self._root, self._identities)
        if isinstance(found, Task):  # taken before, and the sender has tidied up
            return installer.setup.finish(found, [])
        offer, carrier = found.offer, carrier_of_offer(self._home, self._root, refs, found.offer)
        with installer.attempting(offer.id):
            installer.follow(carrier, found)
            if report := installer.taken_already(offer.id):
                return report
            installer.require_open()
            self._tell(
                "step", f"Downloading from {f'issue {offer.issue}' if offer.issue else refs.remote}"
            )
            _download(carrier, offer, parcel := self._scratch / "parcel.zip")
            envelope, signature = read_signature(parcel)
            if (envelope.id, envelope.task) != (offer.id, offer.task):
                raise BadParcelError("it is not the one that was offered")
            if offer.issue is None:
                return self._open(parcel, envelope, signature, None)
            tracker = tracker_for(self._home, self._root, refs.remote)
            return self._open(parcel, envelope, signature, (tracker, offer.issue))

    def take_from_superwork(self, name: str) -> TakeReport | None:
        """Take an issue that superwork has offered. Return None if `name` is no such issue."""
        number, via = number_in(name), self._options.via
        if number is None or via == "git":
            return None
        tracker = tracker_if_any(self._home, self._root, self._options.remote)
        if not (tracker and (card := offered_card(tracker, number))):
            return None
        self._tell("step", f"Downloading from issue {number}")
        download_bundle(tracker, card, file := self._scratch / "bundle.tgz")
        return self.take_bundle(file, card)

    def take_bundle(self, file: Path, card: Card | None = None) -> TakeReport:
        opened, installer = OpenedBundle(file, self._scratch), self._installer
        number, remote = opened.bundle.issue, named_remote(self._main, self._options.remote)
        if card and card.issue.number != number:
            raise _for_another_issue(card.issue.number)
        tracker = tracker_if_any(self._home, self._root, remote)
        is_the_offer, card = card is not None, card or (tracker.card(number) if tracker else None)
        with installer.attempting(opened.id):
            if not (report := installer.taken_already(opened.id)):
                link = tracker.link(number) if tracker else None
                title = screened(self._home, tracker, card).issue.title if tracker and card else ""
                manifest = opened.manifest(self._main, remote, link, title)
                report = installer.install(manifest, opened.members, opened.id)
                report.signature = Signature(SignatureState.UNSIGNED)
        report.warnings += opened.warnings
        if tracker and card and not self._options.dry_run:
            report.warnings += acknowledge(
                tracker, card, None if is_the_offer else file, self._scratch
            )
        return report

    def _open(
        self,
        parcel: Path,
        envelope: Envelope,
        signature: Signature,
        through: tuple[Tracker, int] | None,
    ) -> TakeReport:
        self._tell("step", "Opening and checking the parcel")
        files = self._identities or own_key_files(read_people(self._home.settings), self._home.env)
        identities = identities_for(envelope, files, self._ask)
        manifest, members = archive.unpack(parcel, envelope, identities, self._scratch, self._gauge)
        manifest = replace(manifest, issue=_issue_of(self._registry, manifest.issue, through))
        forge = through[0].forge if through else None
        signature = with_owner(self._home, signature, manifest.sender, self._root, forge)
        report = self._installer.install(manifest, members, envelope.sha256)
        return replace(report, signature=signature)


def _download(carrier: Carrier, offer: Offer, parcel: Path) -> None:
    """Download the parcel. If that fails because the offer has just closed, say how it closed."""
    try:
        carrier.download(offer, parcel)
    except OnwardError:
        now: Offer | None = offer
        with suppress(OnwardError):
            now = posted.offer if (posted := carrier.find(offer.id)) else None
        if now != offer:
            require_open(now, None)
        raise


def _issue_of(
    registry: Registry, named: IssueLink | None, through: tuple[Tracker, int] | None
) -> IssueLink | None:
    """Return the issue to link the taken task to.

    A parcel may name its issue, but not the site, or the branch that would be pushed to.
    """
    if through is None:
        return IssueLink(named.repository, named.number) if named else None
    tracker, number = through
    if not (named and named.number == number and tracker.is_ours(replace(named, site=None))):
        raise _for_another_issue(number)
    link, own = tracker.link(number), tasks_by_issue(registry, tracker).get(number)
    # A task here may know the repository by an older name, and must still be found as the issue's.
    return replace(link, repository=own.issue.repository) if own and own.issue else link


def _for_another_issue(number: int) -> OnwardError:
    message = f"What is attached to the issue {number} is the parcel of another issue."
    return OnwardError(
        ErrorKind.BAD_PARCEL, message, "Nothing was changed. Ask its sender to send it again."
    )
