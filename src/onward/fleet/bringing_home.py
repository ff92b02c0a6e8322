"""Bringing a remote run's files, sessions and handoff into the task's own worktree."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.transfer._unpack import Unpacker
from onward.fleet.remote_run import Dispatch, SentRun, folder_of_remote_runs
from onward.fleet.trust import Opened, open_parcel
from onward.model.entries import CameHome
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import HANDOFF_FILE, Task
from onward.model.text import some
from onward.model.verdict import Finding
from onward.model.worktree import Snapshot, Worktree
from onward.parcels.code_in import IncomingCode
from onward.runs import handoff_dir
from onward.store.registry import Registry
from onward.system.files import unique_stamp
from onward.system.gauges import unwatched
from onward.system.git import Repository, current_branch, require_repository
from onward.system.home import Home
from onward.system.scratch import scratch_folder
from onward.tasks.transitions.remote_runs import come_home
from onward.worktrees import arriving, creating
from onward.worktrees.checkouts import in_progress_error, operation_in_progress
from onward.worktrees.committing import private_files
from onward.worktrees.kept_refs import keep_in_ref
from onward.worktrees.returning import EditConflictError, replace_work, with_own_edits
from onward.worktrees.snapshots import take_snapshot


def bring_home(registry: Registry, task: Task) -> Task:
    """Install the last remote run's work, and then delete its checkpoints.

    The caller has the task's lock. Killed at any point, it can be run again.
    """
    task = install_work(registry, task)
    delete_checkpoints(registry.home, task)
    return task


def try_to_bring_home(registry: Registry, task: Task) -> tuple[Task, list[Finding]]:
    """Bring the work home if that is possible. Otherwise keep its checkpoint here, and say why."""
    try:
        return bring_home(registry, task), []
    except OnwardError as error:
        if (run := task.history.away) is None:
            raise
        with suppress(OnwardError), scratch_folder(registry.home) as scratch:
            SentRun(registry.home, task, run.id).delete_ref(scratch)  # its copy is here
        message = (
            f"The remote run's work is kept, but is not in the worktree. {error.problem.message} "
            f"Once that is fixed, `onward task reopen {task.handle}` brings it home."
        )
        return task, [Finding("left_away", message)]


def vet_checkpoint(registry: Registry, task: Task, opened: Opened, scratch: Path) -> None:
    """Refuse a checkpoint that could never come home. This changes nothing."""
    main = require_repository(Path(task.project_folder), "a remote run")
    Unpacker(registry, task, main, opened.manifest, opened.members, scratch).vet_contents()


def install_work(registry: Registry, task: Task) -> Task:
    """Put the last checkpoint into the task's worktree, unless the task is home already."""
    if (run := task.history.away) is None:
        return task
    remote, kept_ref = SentRun(registry.home, task, run.id), None
    with scratch_folder(registry.home) as scratch:
        if (opened := remote.checkpoint(scratch)) and (dispatch := remote.dispatch):
            task, kept_ref = _Homecoming(registry, task, remote, dispatch).install(opened, scratch)
    return come_home(registry, task, CameHome(run.id, kept_ref))


def delete_checkpoints(home: Home, task: Task) -> None:
    """Delete the ref and the copies of a task that is home.

    If the git remote cannot be reached, the next command that changes the task tries again.
    """
    folder = folder_of_remote_runs(home, task)
    for run_folder in sorted(folder.glob("*")) if task.history.away is None else ():
        remote = SentRun(home, task, run_folder.name)
        with suppress(OnwardError), scratch_folder(home) as scratch:
            remote.delete_ref(scratch)
            remote.forget()


def checkpoint_files(
    home: Home, task: Task, env: Mapping[str, str]
) -> tuple[str, list[str]] | None:
    """Return the commit with the last checkpoint's files, and those of them that are not work.

    Git then finds the commit with `env`. The repository itself gets none of it. If there is neither
    a checkpoint nor a worktree, the files are those that were sent.
    """
    assert task.history.away
    remote = SentRun(home, task, task.history.away.id)
    with scratch_folder(home) as scratch:
        opened = remote.checkpoint(scratch)
        if opened is None and not Path(task.folder).is_dir():
            opened = remote.order(scratch)
        if opened is None:
            return None
        code = IncomingCode(remote.repository, opened.manifest.code, opened.members, scratch)
        code.vet()
        code.store_in(env)
        checkpoint = opened.manifest.checkpoint
        byproducts = checkpoint.byproducts if checkpoint else task.tracked.byproducts
        return opened.manifest.code.snapshot.files, list(byproducts)


class _Homecoming:
    def __init__(self, registry: Registry, task: Task, remote: SentRun, dispatch: Dispatch) -> None:
        assert task.worktree
        self._registry, self._task, self._remote, self._dispatch = registry, task, remote, dispatch
        self._worktree: Worktree = task.worktree
        self._root = Path(task.worktree.path)

    def install(self, opened: Opened, scratch: Path) -> tuple[Task, str | None]:
        """Return the task's draft, and any ref that keeps the worktree as it was."""
        manifest, main = opened.manifest, self._remote.repository
        unpacker = Unpacker(self._registry, self._task, main, manifest, opened.members, scratch)
        code = unpacker.plan_return()
        code.admit()
        kept_ref = self._change_files(manifest.code.snapshot, code)
        unpacker.apply_sessions(unwatched, self._place_for_older_sessions())
        if HANDOFF_FILE in manifest.handoffs:
            self._set_sent_handoff_aside()
        task = unpacker.with_sessions_and_handoff()
        if manifest.checkpoint:  # what the worker's checks and set-up made must not land
            task = replace(
                task, tracked=replace(task.tracked, byproducts=manifest.checkpoint.byproducts)
            )
        return task, kept_ref

    def _place_for_older_sessions(self) -> Path | None:
        """Return a folder among the run's logs, if the sessions here only ever came from workers.

        Otherwise they get an ordinary backup, as they may have text that was redacted on the way.
        """
        runs, home = self._task.history.runs, self._remote.home
        if all(run.start.remote for run in runs):
            return home.run_dir(self._remote.id) / "earlier-sessions" / unique_stamp()
        return None

    def _set_sent_handoff_aside(self) -> None:
        """Move the old handoff to where a local run keeps its copy, and `retry` looks for a plan.

        One that was edited since stays, and is kept beside the new one.
        """
        handoff, run = Path(self._task.handoff_dir, HANDOFF_FILE), self._task.history.away
        handoff_dir.prepare(self._task)
        if run and handoff.is_file() and handoff.lstat().st_mtime <= run.start.at:
            step = self._remote.home.run_dir(run.id) / "step-1"
            step.mkdir(parents=True, exist_ok=True)
            handoff_dir.set_aside(self._task, step)
            handoff.unlink()

    def _change_files(self, theirs: Snapshot, code: IncomingCode) -> str | None:
        checkout, dispatch = self._checkout(), self._dispatch
        left_out = private_files(self._task, self._root)
        here, kept_ref = take_snapshot(checkout, left_out), None
        self._require_nothing_ignored_in_the_way(here, code)
        wanted = dispatch.arriving or self._merged(here, theirs)
        if here != dispatch.snapshot:
            kept_ref = keep_in_ref(self._worktree, checkout, self._task.name, left_out).kept_ref
        self._remote.save(replace(dispatch, arriving=wanted))
        replace_work(self._worktree, here, wanted)
        Path(self._task.folder).mkdir(parents=True, exist_ok=True)
        return kept_ref

    def _checkout(self) -> Repository:
        """Return the worktree's repository. A worktree that was deleted is made again."""
        worktree, main = self._worktree, Path(self._worktree.main)
        if not self._root.exists():
            self._store_sent_snapshot()
            creating.forget_worktree(main, self._root)
            arriving.check_out(worktree, self._dispatch.snapshot, self._task.name, ())
        checkout = arriving.worktree_at(self._root)
        if checkout and (operation := operation_in_progress(checkout)):
            raise in_progress_error(self._root, operation, "so the remote work cannot come home")
        if checkout is None or current_branch(self._root) != self._task.branch:
            branch = self._task.branch or worktree.branch
            raise self._refusal(
                f"{self._root} is no longer on the branch {branch}.",
                "",
                Remedy.outside("Switch back", "git", "switch", branch, folder=self._root),
            )
        return checkout

    def _merged(self, here: Snapshot, theirs: Snapshot) -> Snapshot:
        if here != self._dispatch.snapshot:
            self._store_sent_snapshot()
        try:
            return with_own_edits(self._root, self._dispatch.snapshot, here, theirs)
        except EditConflictError as conflict:
            raise self._refusal(
                f"You and the remote run have both changed {some(conflict.paths, 20)}.",
                f"In {self._root}, stash your edits to those files, or revert the commits that "
                "have them. Then run this again, and put your edits back.",
                Remedy.onward("See the remote work", "diff", self._task.handle),
            ) from None

    def _store_sent_snapshot(self) -> None:
        """Give the repository the snapshot that was sent, which packing did not store in it."""
        remote = self._remote
        with scratch_folder(remote.home) as scratch:
            first = open_parcel(remote.keys, remote.first_parcel, self._dispatch.subject, scratch)
            IncomingCode(remote.repository, first.manifest.code, first.members, scratch).admit()

    def _require_nothing_ignored_in_the_way(self, here: Snapshot, code: IncomingCode) -> None:
        wanted = code.paths()
        if not self._dispatch.arriving and arriving.would_overwrite(self._root, here, wanted, {}):
            names = [
                p for p in sorted(wanted) if arriving.would_overwrite(self._root, here, [p], {})
            ]
            raise self._refusal(
                f"The remote run has added {some(names, 20)}, where you have an ignored file.",
                f"Move yours out of {self._root}, and run this again.",
            )

    def _refusal(self, cause: str, advice: str, *remedies: Remedy) -> OnwardError:
        message = (
            f"The work of {self._task.name} cannot come home yet. {cause} Nothing was changed."
        )
        return OnwardError(ErrorKind.TASK_CONFLICT, message, advice, *remedies)
