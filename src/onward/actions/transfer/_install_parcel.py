"""Installing one parcel, whatever it came by: plan, claim, install, record and acknowledge."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onward.actions.task._reuse_name import make_room_for
from onward.actions.task._task_lock import task_lock
from onward.actions.task._trusted_commands import Commands, require_trusted
from onward.actions.transfer._offers import (
    attempt_file,
    attempts_folder,
    forget,
    require_open,
    was_taken_here,
)
from onward.actions.transfer._recipients import own_name
from onward.actions.transfer._set_up_taken_task import TakenTaskSetup, preview
from onward.actions.transfer._unpack import Unpacker, task_for
from onward.carriers.protocol import Carrier, Posted
from onward.model.errors import OnwardError
from onward.model.history import TaskState
from onward.model.parcel import Manifest, OfferState
from onward.model.run import Tell
from onward.model.text import some
from onward.model.transfer import Sent, TakeReport
from onward.model.verdict import Finding
from onward.model.worktree import Worktree
from onward.store.registry import Registry
from onward.system import locks
from onward.system.files import typed_path, write_atomically
from onward.system.gauges import Gauge
from onward.system.git import Repository, require_repository
from onward.worktrees.arriving import worktree_at
from onward.worktrees.checkouts import main_checkout
from onward.worktrees.creating import clear_if_headless


class TakeOptions(Struct, frozen=True, kw_only=True):
    folder: Path | None = None
    into: Path | None = None
    name: str | None = None
    via: str | None = None
    remote: str | None = None
    identities: tuple[Path, ...] = ()
    trust: bool = False
    dry_run: bool = False


class _Attempt(Struct):
    """A record made before `take` changes anything, so that a second attempt resumes the first."""

    claim: str
    worktree: Worktree | None = None
    earlier: Sent | None = None  # of a task that is coming back, whose offer is then removed


class ParcelInstaller:
    def __init__(
        self, registry: Registry, options: TakeOptions, scratch: Path, tell: Tell, gauge: Gauge
    ) -> None:
        self._registry, self._home, self._options = registry, registry.home, options
        self._scratch, self._gauge = scratch, gauge
        self.main, self._into = _destination(options)
        self.setup = TakenTaskSetup(registry, tell, trust=options.trust, dry_run=options.dry_run)
        self._carrier: Carrier | None = None
        self._posted: Posted | None = None
        self._attempt = _Attempt(os.urandom(16).hex())

    def clear_failed_starts(self) -> None:
        """Remove the half-made worktrees of killed attempts.

        Call this before any fetch, since they would make it fail.
        """
        for file in attempts_folder(self._home).glob("*.json"):
            if (lock := locks.acquire(file.with_suffix(".lock"))) is not None:
                with suppress(FileNotFoundError, msgspec.DecodeError), os.fdopen(lock):
                    begun = msgspec.json.decode(file.read_bytes(), type=_Attempt).worktree
                    if begun and begun.main == str(self.main.root):
                        clear_if_headless(self.main.root, Path(begun.path))

    @contextmanager
    def attempting(self, parcel_id: str) -> Iterator[None]:
        self._attempt_file = attempt_file(self._home, parcel_id)
        with locks.locked(self._attempt_file.with_suffix(".lock")):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                self._attempt = msgspec.json.decode(self._attempt_file.read_bytes(), type=_Attempt)
            yield

    def follow(self, carrier: Carrier, found: Posted) -> None:
        """Set the offer that is being taken.

        It is read again, as another attempt may have just ended.
        """
        self._carrier, self._posted = carrier, carrier.find(found.offer.id) or found

    def require_open(self) -> None:
        if self._posted and not was_taken_here(self._registry, self._posted.offer):
            require_open(self._posted.offer, self._attempt.claim)

    def taken_already(self, parcel_id: str) -> TakeReport | None:
        for task in self._registry.tasks():
            if (
                task.history.parcels[-1:] == [parcel_id]
                and task.state is TaskState.ACTIVE
                and Path(task.folder).exists()
            ):
                note = Finding("taken_already", "You have taken this parcel before.")
                return self.setup.finish(task, [note, *self._acknowledge()])
        return None

    def install(self, manifest: Manifest, members: dict[str, Path], digest: str) -> TakeReport:
        registry = self._registry
        with registry.admission(), ExitStack() as stack:
            task = task_for(registry, manifest, self.main.root, self._options.name)
            if registry.is_stored(task):
                _, task = stack.enter_context(task_lock(registry, task.id, "being taken"))
            self._attempt.earlier = task.sent
            unpacker = Unpacker(registry, task, self.main, manifest, members, self._scratch)
            unpacker.plan(self._into, self._attempt.worktree)
            warnings = list(self._vet_runnable(unpacker, digest))
            if self._options.dry_run:
                return preview(unpacker, manifest, warnings)
            unpacker.task = make_room_for(registry, task)
            self._attempt.worktree = unpacker.worktree
            write_atomically(self._attempt_file, msgspec.json.encode(self._attempt))
            self._claim()
            unpacker.apply_worktree()
            unpacker.apply_sessions(self._gauge)
            unpacker.record()
        task = unpacker.task
        warnings += (*unpacker.warnings(), *self._acknowledge())
        return self.setup.finish(task, [*warnings, *self.setup.drift(task)])

    def _vet_runnable(self, unpacker: Unpacker, digest: str) -> Iterator[Finding]:
        """Require trust for a parcel that changes hooks or agent settings, and warn of them.

        Once those files are on the disk, git or an agent would run them without asking.
        """
        if paths := unpacker.runnable_changes():
            if not (self._options.trust or self._options.dry_run):
                key, what = Path(digest), "settings or hooks for agents or git"
                require_trusted(self._registry, [Commands(key, what, tuple(paths), "The parcel")])
            yield Finding("runnable", f"It changes what agents or git run: {some(paths, 50)}")

    def _claim(self) -> None:
        carrier, posted, claim = self._carrier, self._posted, self._attempt.claim
        while carrier and posted and posted.offer.claim != claim:
            name = own_name(self._home, self.main.root)
            won = carrier.change(
                posted, state=OfferState.CLAIMED, by=name, claim=claim, reason=None
            )
            posted = self._posted = won or carrier.find(posted.offer.id)
            require_open(posted and posted.offer, claim)

    def _acknowledge(self) -> list[Finding]:
        carrier, posted = self._carrier, self._posted
        if self._options.dry_run:
            return []
        if self._attempt.earlier:
            forget(self._home, self._attempt.earlier, self.main, self._scratch)
        if carrier and posted and posted.offer.state is OfferState.CLAIMED:
            try:
                if posted.offer.claim != self._attempt.claim or not carrier.change(
                    posted, state=OfferState.TAKEN
                ):
                    return [Finding("not_acknowledged", "The sender has recalled it meanwhile.")]
            except OnwardError as error:
                message = f"The sender was not told. Run `take` again for that. {error}"
                return [Finding("not_acknowledged", message)]
        self._attempt_file.unlink(missing_ok=True)
        return []


def _destination(options: TakeOptions) -> tuple[Repository, Path | None]:
    """Return the main checkout, and the worktree's path if one is named. --into may name either."""
    into = options.into and typed_path(options.into)
    named = into and worktree_at(into)
    if named and named.git_dir == named.common_dir:
        return named, None
    here = require_repository(typed_path(options.folder or Path.cwd()), "taking a task")
    return require_repository(main_checkout(here), "taking a task"), into
