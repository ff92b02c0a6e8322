"""What home keeps of one remote run: what it sent, and a copy of the latest checkpoint."""

import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onward.fleet import trust
from onward.fleet.keys import FleetKeys, keys_in_settings, require_listed
from onward.fleet.task_ref import TaskRef
from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import session_member
from onward.model.run import Event
from onward.model.task import Task
from onward.model.worktree import Snapshot
from onward.system.files import copy_atomically, write_atomically
from onward.system.git import Repository, require_repository
from onward.system.home import Home

_UNUSABLE = (ErrorKind.BAD_PARCEL, ErrorKind.PARCEL_TOO_LARGE)


class Dispatch(Struct, frozen=True, kw_only=True):
    """How a run was sent, and how far it has come back."""

    remote: str  # the git remote
    subject: trust.Subject
    snapshot: Snapshot  # of the worktree as it left
    messages: tuple[str, ...] = ()  # the ids of those that went with it
    told: Event | None = None  # the last of the worker's events that is in the run's log here
    commit: str | None = None  # where the task's ref was last seen. None until it is pushed
    is_started: bool = False  # Temporal has the run
    arriving: Snapshot | None = None  # what the worktree is being changed to
    unusable: str | None = None  # why the latest checkpoint could never come home


class SentRun:
    """The files that home keeps for one remote run, until its work has come home."""

    def __init__(self, home: Home, task: Task, run_id: str) -> None:
        self.home, self.id, self._task = home, run_id, task
        self._folder = folder_of_remote_runs(home, task) / run_id
        self._record, self._copy = self._folder / "dispatch.json", self._folder / "checkpoint.zip"

    @property
    def first_parcel(self) -> Path:
        """The copy of the parcel that left. Nothing else has the worktree as it was then."""
        return self._folder / "order.zip"

    @property
    def unusable_parcel(self) -> Path:
        """Where a checkpoint that cannot come home is kept. `gc` lists it, and leaves it."""
        return self.home.task_dir(self._task.id) / "saved" / self.id / self._copy.name

    @cached_property
    def keys(self) -> FleetKeys:
        return senders_keys(self.home)

    @cached_property
    def repository(self) -> Repository:
        return require_repository(Path(self._task.project_folder), "a remote run")

    @property
    def dispatch(self) -> Dispatch | None:
        """None until the run is packed, and again once its checkpoints are deleted."""
        try:
            return msgspec.json.decode(self._record.read_bytes(), type=Dispatch)
        except FileNotFoundError:
            return None

    def save(self, dispatch: Dispatch) -> Dispatch:
        self._folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._record, msgspec.json.encode(dispatch))
        return dispatch

    def ref(self, dispatch: Dispatch, scratch: Path) -> TaskRef:
        return TaskRef(self.repository, dispatch.remote, dispatch.subject.task, scratch)

    def fetch(self, scratch: Path, vet: Callable[[trust.Opened], None]) -> trust.Opened | None:
        """Copy the latest checkpoint from the git remote and return it, if it is a new one.

        One that `vet` refuses is kept apart, so that the last good one can still come home.
        """
        if (dispatch := self.dispatch) is None:
            return None
        ref, parcel = self.ref(dispatch, scratch), scratch / "fetched.zip"
        if (commit := ref.fetch(parcel, known=dispatch.commit)) is None:
            return None
        try:
            opened = trust.open_parcel(self.keys, parcel, dispatch.subject, scratch)
        except trust.RefusedError:
            self.save(replace(dispatch, commit=commit))  # so that the ref can still be deleted
            raise
        if not opened.is_checkpoint:
            self.save(replace(dispatch, commit=commit))
            return None
        unusable = _why_unusable(opened, vet)
        self._keep(parcel, is_usable=unusable is None)
        self.save(replace(dispatch, commit=commit, unusable=unusable))
        return opened

    def _keep(self, parcel: Path, *, is_usable: bool) -> None:
        if is_usable:
            copy_atomically(parcel, self._copy)
            shutil.rmtree(self.unusable_parcel.parent, ignore_errors=True)
        else:
            self.unusable_parcel.parent.mkdir(parents=True, exist_ok=True)
            copy_atomically(parcel, self.unusable_parcel)

    def checkpoint(self, scratch: Path) -> trust.Opened | None:
        """Open the copy of the latest checkpoint, if there has been one."""
        if not ((dispatch := self.dispatch) and self._copy.exists()):
            return None
        return trust.open_parcel(self.keys, self._copy, dispatch.subject, scratch)

    def order(self, scratch: Path) -> trust.Opened | None:
        """Open the copy of the parcel that left, if one has."""
        if not ((dispatch := self.dispatch) and self.first_parcel.exists()):
            return None
        return trust.open_parcel(self.keys, self.first_parcel, dispatch.subject, scratch)

    def transcript(self, session_id: str, scratch: Path) -> Path | None:
        """Return a copy of that session's transcript in the latest checkpoint, if it has one."""
        opened = self.checkpoint(scratch)
        for number, packed in enumerate(opened.manifest.sessions if opened else ()):
            if opened and packed.id == session_id:
                folder = self._folder / "sessions" / str(number)
                for name in packed.files:
                    if member := opened.members.get(session_member(number, name)):
                        (folder / name).parent.mkdir(parents=True, exist_ok=True)
                        copy_atomically(member, folder / name)
                return folder / packed.files[0]
        return None

    def delete_ref(self, scratch: Path) -> bool:
        """Delete the task's ref. Return False if it has moved since it was last fetched."""
        if (dispatch := self.dispatch) is None:
            return True
        ref = self.ref(dispatch, scratch)
        return (tip := ref.tip()) is None or (tip == dispatch.commit and ref.delete(tip))

    def forget(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _why_unusable(opened: trust.Opened, vet: Callable[[trust.Opened], None]) -> str | None:
    try:
        vet(opened)
    except OnwardError as error:
        if error.problem.kind in _UNUSABLE:  # any other may be over when the work comes home
            return error.problem.message
    return None


def senders_keys(home: Home) -> FleetKeys:
    """Return the fleet's keys. Refuse a machine that may not start work."""
    keys = keys_in_settings(home)
    require_listed(home, keys, as_worker=False)
    return keys


def folder_of_remote_runs(home: Home, task: Task) -> Path:
    return home.task_dir(task.id) / "fleet"
