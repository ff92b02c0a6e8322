"""`take`: download, vet, plan, claim, install, record and acknowledge a parcel."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onward.actions import addressing, handoff, offers, superwork
from onward.actions.forge import tracker_for, tracker_if_any
from onward.actions.project import accept_received_checks
from onward.actions.routes import carrier_of_offer, git_carrier, named_remote
from onward.actions.starting import task_lock
from onward.actions.trust import Commands, UntrustedError, accept, require_trusted
from onward.actions.unpacking import Unpacker, task_for
from onward.actions.worktrees import read_settings_again
from onward.carriers.protocol import Carrier, Posted
from onward.carriers.spx import download_bundle
from onward.forges.cards import Card, same
from onward.model.errors import OnwardError
from onward.model.issue import IssueLink, number_in
from onward.model.parcel import BadParcelError, Envelope, Manifest, Standing
from onward.model.run import State, Tell
from onward.model.task import HANDOFF_FILE, Session, Task, TaskState, require_valid_name
from onward.model.text import one_line, some
from onward.model.transfer import MovedSession, Sent, TakeReport
from onward.model.verdict import CheckResult, Finding
from onward.model.worktree import Stage, Worktree
from onward.parcels import archive, spx
from onward.parcels.keys import AskPassphrase, identities_for, require_private_key
from onward.parcels.people import own_key_files
from onward.runs.preparing import prepare_worktree
from onward.settings.files import read_people
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import typed_path, write_atomically
from onward.system.gauges import Gauge, unwatched
from onward.system.git import Repository, require_repository
from onward.system.home import Home
from onward.system.scratch import scratch_folder
from onward.worktrees.arriving import worktree_at
from onward.worktrees.checkouts import is_branch_name, main_checkout
from onward.worktrees.copying import copy_files


class Taking(Struct, frozen=True, kw_only=True):
    folder: Path | None = None
    into: Path | None = None
    name: str | None = None
    via: str | None = None
    remote: str | None = None
    identities: tuple[Path, ...] = ()
    trust: bool = False
    dry_run: bool = False


class _Attempt(Struct):
    """Noted before anything is changed, so that a second try goes on with the first."""

    claim: str
    worktree: Worktree | None = None
    earlier: Sent | None = None  # of a task that is coming back, whose offer is then removed


def take_task(
    home: Home,
    source: str,
    taking: Taking,
    ask: AskPassphrase,
    tell: Tell,
    gauge: Gauge = unwatched,
) -> TakeReport:
    if taking.name:
        require_valid_name(taking.name)
    with Registry(home) as registry, scratch_folder(home) as scratch:
        taker = _Taker(registry, taking, scratch, ask, tell, gauge)
        path = typed_path(source)
        is_file = path.is_file() or "/" in source or source.endswith((".zip", ".tgz"))
        if is_file and not (taking.via or taking.remote):
            path.stat()  # for its error, if there is no such file
            return taker.take_bundle(path) if spx.is_bundle(path) else taker.take_file(path)
        return taker.take_from_superwork(source) or taker.take_offer(source)


class _Taker:
    def __init__(
        self,
        registry: Registry,
        taking: Taking,
        scratch: Path,
        ask: AskPassphrase,
        tell: Tell,
        gauge: Gauge,
    ) -> None:
        self._registry, self._home, self._taking = registry, registry.home, taking
        self._scratch, self._ask, self._tell, self._gauge = scratch, ask, tell, gauge
        self._main, self._into = _destination(taking)
        self._identities = list(map(typed_path, taking.identities))
        for file in self._identities:
            require_private_key(file)
        self._carrier: Carrier | None = None
        self._posted: Posted | None = None
        self._issue: IssueLink | None = None  # that it comes through
        self._attempt = _Attempt(os.urandom(16).hex())

    def take_file(self, parcel: Path) -> TakeReport:
        envelope = archive.read_envelope(parcel)
        with self._attempting(envelope.id):
            return self._taken_already(envelope.id) or self._take(parcel, envelope)

    def take_from_superwork(self, name: str) -> TakeReport | None:
        """None unless that is an issue which superwork has offered."""
        number, taking = number_in(name), self._taking
        find_tracker = tracker_for if taking.via == "gitea" else tracker_if_any
        if not (
            number
            and taking.via != "git"
            and (tracker := find_tracker(self._home, self._main.root, taking.remote))
        ):
            return None
        card = superwork.offered_card(tracker, number)
        if card is None:
            return None
        self._tell("step", f"Downloading from issue {number}")
        download_bundle(tracker, card, file := self._scratch / "bundle.tgz")
        return self.take_bundle(file, card)

    def take_bundle(self, file: Path, card: Card | None = None) -> TakeReport:
        opened, remote = (
            superwork.OpenedBundle(file, self._scratch),
            named_remote(self._main, self._taking.remote),
        )
        number, tracker = opened.bundle.issue, tracker_if_any(self._home, self._main.root, remote)
        if card and card.issue.number != number:
            raise _for_another_issue(card.issue.number)
        card = card or (tracker.card(number) if tracker else None)
        with self._attempting(opened.id):
            if not (report := self._taken_already(opened.id)):
                link, title = (
                    tracker.link(number) if tracker else None,
                    card.issue.title if card else "",
                )
                manifest = opened.manifest(self._main, remote, link, title)
                report = self._install(manifest, opened.members, opened.id)
        report.warnings += opened.warnings
        if tracker and card and not self._taking.dry_run:
            report.warnings += superwork.acknowledge(tracker, card)
        return report

    def take_offer(self, name: str) -> TakeReport:
        refs, root = git_carrier(self._main, self._taking.remote, self._scratch), self._main.root
        found = offers.choose(self._registry, refs, name, root, self._identities)
        if isinstance(found, Task):  # taken before, and the sender has tidied up
            return self._finish(found, [])
        carrier = self._carrier = carrier_of_offer(self._home, root, refs, found.offer)
        if found.offer.issue:
            self._issue = tracker_for(self._home, root, refs.remote).link(found.offer.issue)
        with self._attempting(found.offer.id):
            self._posted = carrier.find(found.offer.id) or found  # another try may have just ended
            if report := self._taken_already(found.offer.id):
                return report
            if not offers.was_taken_here(self._registry, found.offer):
                offers.require_open(self._posted.offer, self._attempt.claim)
            self._tell("step", f"Downloading from {refs.remote}")
            parcel = self._scratch / "parcel.zip"
            carrier.download(found.offer, parcel)
            envelope = archive.read_envelope(parcel)
            if (envelope.id, envelope.task) != (found.offer.id, found.offer.task):
                raise BadParcelError("it is not the one that was offered")
            return self._take(parcel, envelope)

    @contextmanager
    def _attempting(self, parcel_id: str) -> Iterator[None]:
        self._attempt_file = offers.attempt_file(self._home, parcel_id)
        with locks.holding(self._attempt_file.with_suffix(".lock")):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                self._attempt = msgspec.json.decode(self._attempt_file.read_bytes(), type=_Attempt)
            yield

    def _taken_already(self, parcel_id: str) -> TakeReport | None:
        for task in self._registry.tasks():
            latest = task.received and task.received.parcels[-1]
            if (
                latest == parcel_id
                and task.state is TaskState.ACTIVE
                and Path(task.folder).exists()
            ):
                note = Finding("taken_already", "You have taken this parcel before.")
                return self._finish(task, [note, *self._acknowledge()])
        return None

    def _take(self, parcel: Path, envelope: Envelope) -> TakeReport:
        self._tell("step", "Opening and vetting the parcel")
        files = self._identities or own_key_files(read_people(self._home.settings), self._home.env)
        identities = identities_for(envelope, files, self._ask)
        manifest, members = archive.unpack(parcel, envelope, identities, self._scratch, self._gauge)
        return self._install(self._with_its_issue(manifest), members, envelope.sha256)

    def _with_its_issue(self, manifest: Manifest) -> Manifest:
        """A parcel cannot choose the site, or a branch by a name that is none."""
        link, through = manifest.issue, self._issue
        if through and not (
            link and link.number == through.number and same(link.repository, through.repository)
        ):
            raise _for_another_issue(through.number)
        if link is None:
            return manifest
        branch = (
            link.branch if link.branch and is_branch_name(self._main.root, link.branch) else None
        )
        is_own = branch not in (manifest.code.base, "main", "master")
        return replace(
            manifest,
            issue=replace(
                link, site=through.site if through else None, branch=branch if is_own else None
            ),
        )

    def _install(self, manifest: Manifest, members: dict[str, Path], digest: str) -> TakeReport:
        registry = self._registry
        with registry.admission(), ExitStack() as stack:
            task = task_for(registry, manifest, self._main.root, self._taking.name)
            if task.run:
                stack.enter_context(task_lock(registry, task.name, "being taken"))
            self._attempt.earlier = task.sent
            unpacker = Unpacker(registry, task, self._main, manifest, members, self._scratch)
            unpacker.plan(self._into, self._attempt.worktree)
            warnings = list(self._vet_runnable(unpacker, digest))
            if self._taking.dry_run:
                return self._preview(unpacker, manifest, warnings)
            self._attempt.worktree = unpacker.worktree
            write_atomically(self._attempt_file, msgspec.json.encode(self._attempt))
            self._claim()
            unpacker.apply_worktree()
            unpacker.apply_sessions(self._gauge)
            unpacker.record()
        warnings += (*unpacker.warnings(), *self._acknowledge())
        return self._finish(task, [*warnings, *self._drift(task)])

    def _drift(self, task: Task) -> Iterator[Finding]:
        """The sender may have worked on after the handoff was written."""
        with suppress(OnwardError, OSError):
            file = Path(task.handoff_dir, HANDOFF_FILE)
            for each in handoff.check(self._home, file, Path(task.folder)).drift:
                if each.kind in ("commits", "uncommitted", "rewritten"):
                    yield Finding("handoff_drift", f"Since the handoff: {each.message}")

    def _vet_runnable(self, unpacker: Unpacker, digest: str) -> Iterator[Finding]:
        """Once they are on the disk, git or an agent would run them unasked."""
        if paths := unpacker.runnable_changes():
            if not (self._taking.trust or self._taking.dry_run):
                key, what = Path(digest), "settings or hooks for agents or git"
                require_trusted(self._registry, [Commands(key, what, tuple(paths), "The parcel")])
            yield Finding("runnable", f"It changes what agents or git run: {some(paths, 50)}")

    def _claim(self) -> None:
        carrier, posted, claim = self._carrier, self._posted, self._attempt.claim
        while carrier and posted and posted.offer.claim != claim:
            name = addressing.own_name(self._home, self._main.root)
            won = carrier.change(
                posted, standing=Standing.CLAIMED, by=name, claim=claim, reason=None
            )
            posted = self._posted = won or carrier.find(posted.offer.id)
            offers.require_open(posted and posted.offer, claim)

    def _acknowledge(self) -> list[Finding]:
        carrier, posted = self._carrier, self._posted
        if self._taking.dry_run:
            return []
        if self._attempt.earlier:
            offers.forget(self._home, self._attempt.earlier, self._main, self._scratch)
        if carrier and posted and posted.offer.standing is Standing.CLAIMED:
            try:
                if posted.offer.claim != self._attempt.claim or not carrier.change(
                    posted, standing=Standing.TAKEN
                ):
                    return [Finding("not_acknowledged", "The sender has recalled it meanwhile.")]
            except OnwardError as error:
                message = f"The sender was not told. Run `take` again for that. {error}"
                return [Finding("not_acknowledged", message)]
        self._attempt_file.unlink(missing_ok=True)
        return []

    def _finish(self, task: Task, warnings: list[Finding]) -> TakeReport:
        assert task.received
        run = self._registry.run(task.run)
        if not (self._taking.dry_run or run.state.is_live):
            with task_lock(self._registry, task.name, "being set up") as (_, task, _):
                try:
                    warnings += self._set_up(task)
                    warnings += self._accept_checks(task)
                finally:
                    self._registry.save_task(task)
        file = Path(task.handoff_dir, HANDOFF_FILE)
        answer = ' "YOUR ANSWER"' if run.state is State.NEEDS_INPUT else ""
        assert task.received
        return TakeReport(
            task=task.name,
            parcel=task.received.parcels[-1],
            sender=task.received.sender,
            folder=task.folder,
            branch=task.branch,
            sessions=list(map(_moved, task.current_sessions)),
            warnings=warnings,
            handoff=file.read_text(errors="replace") if file.is_file() else "",
            dry_run=self._taking.dry_run,
            next=f"onward continue {task.name}{answer}",
        )

    def _set_up(self, task: Task) -> Iterator[Finding]:
        """Its commands would run the sender's code, so without --trust they wait for `continue`."""
        worktree = task.own_worktree
        if worktree is None or worktree.stage is not Stage.NEW:
            return
        try:
            self._with_trust(lambda: read_settings_again(self._registry, task, worktree))
            if (task.options.setup or worktree.post_create) and not self._taking.trust:
                yield from copy_files(task, worktree)
                yield Finding("not_set_up", "The worktree's set-up runs with the first `continue`.")
            else:
                logs = self._home.run_dir(task.run)
                yield from prepare_worktree(self._registry, task, worktree, logs, self._show)
        except OnwardError as error:
            yield Finding("not_set_up", f"`continue` sets the worktree up. {error}")

    def _accept_checks(self, task: Task) -> Iterator[Finding]:
        try:
            self._with_trust(lambda: accept_received_checks(self._registry, task, None))
        except UntrustedError as error:
            yield _about_checks(error.shown[0].lines)

    def _with_trust(self, action: Callable[[], None]) -> None:
        try:
            action()
        except UntrustedError as error:
            if not self._taking.trust:
                raise
            accept(self._home, error)
            action()

    def _show(self, command: str, result: CheckResult | None) -> None:
        if result is None:
            self._tell("call", one_line(command))

    def _preview(
        self, unpacker: Unpacker, manifest: Manifest, warnings: list[Finding]
    ) -> TakeReport:
        checks = [_about_checks(manifest.checks)] if manifest.checks else []
        return TakeReport(
            task=unpacker.task.name,
            parcel=manifest.id,
            sender=manifest.sender,
            folder=str(unpacker.folder),
            branch=unpacker.worktree.branch if unpacker.worktree else None,
            sessions=list(map(_moved, unpacker.sessions())),
            warnings=[*warnings, *unpacker.warnings(), *checks],
            handoff=unpacker.handoff(),
            dry_run=True,
            next="The same command without --dry-run",
        )


def _destination(taking: Taking) -> tuple[Repository, Path | None]:
    """The main checkout, and the worktree's path if one is named. --into may name either."""
    into = taking.into and typed_path(taking.into)
    named = into and worktree_at(into)
    if named and named.git_dir == named.common_dir:
        return named, None
    here = require_repository(typed_path(taking.folder or Path.cwd()), "taking a task")
    return require_repository(main_checkout(here), "taking a task"), into


def _for_another_issue(number: int) -> OnwardError:
    message = f"What is attached to the issue {number} is the parcel of another issue."
    return OnwardError(
        "bad_parcel", message, "Nothing was changed. Ask its sender to send it again."
    )


def _moved(session: Session) -> MovedSession:
    return MovedSession(session.role, session.agent, session.id, session.transcript or "")


def _about_checks(checks: tuple[str, ...]) -> Finding:
    listed = some([f"`{one_line(check, 300)}`" for check in checks], 100)
    return Finding("checks", f"The sender's checks run once you accept them (--trust): {listed}")
