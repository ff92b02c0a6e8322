"""Sending a run to the fleet, where a local run would get its supervisor."""

import time
from pathlib import Path

from msgspec.structs import replace

from onward.actions.transfer._recipients import own_name
from onward.evidence.workspace import Workspace
from onward.fleet import trust
from onward.fleet.checkpoints import gather
from onward.fleet.extra import require_extra
from onward.fleet.remote_run import Dispatch, SentRun, senders_keys
from onward.fleet.repositories import repository_id, repository_name
from onward.model.entries import BaselineTaken
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import Run
from onward.model.remedies import Remedy
from onward.model.run import State
from onward.model.task import Task
from onward.runs.new_run import NewRun, store_run
from onward.runs.relays import await_news, launch_relay
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import require_repository
from onward.system.home import Home
from onward.tasks.transitions.runs import record_baseline
from onward.worktrees.checkouts import in_progress_error, operation_in_progress, remote_for

# How long the caller waits to hear that the run has left. A larger upload goes on without it.
_PATIENCE = 120


def require_fleet(home: Home, task: Task) -> None:
    """Refuse a remote run that could not leave, before anything is made for it."""
    require_extra()
    senders_keys(home)
    _git_remote(task)
    if task.own_worktree and (root := Path(task.own_worktree.path)).is_dir():
        if operation := operation_in_progress(require_repository(root, "a remote run")):
            raise in_progress_error(root, operation, "and a parcel cannot carry its state")


def as_remote(run: NewRun) -> NewRun:
    progress = replace(run.progress, waits_for="Being sent to the fleet")
    return run._replace(start=replace(run.start, remote=True), progress=progress)


def send_to_fleet(registry: Registry, draft: Task, run: NewRun, prompt: str | None) -> Task:
    """Store a run that `as_remote` has marked, and start the relay that sends and follows it.

    Return once the fleet has it, so that this machine may then be switched off. A plan does not
    wait for that.
    """
    since = time.time()
    with locks.locked(registry.run_lock(run.id)) as alive:
        task = store_run(registry, draft, run, prompt)
        launch_relay(registry.home, run.id, alive)
    if task.plan is None:
        sent = await_news(registry, run.id, since, since + _PATIENCE)
        if sent.state is State.FAILED and sent.problem and sent.host is None:
            raise OnwardError.from_problem(sent.problem)
    return task


def push_order(registry: Registry, sent: SentRun, run: Run, scratch: Path) -> Dispatch:
    """Put the task on its ref, with the signed order for this run."""
    task = _with_its_start(registry, registry.task_of(run.id), run)
    root, remote, setup = sent.repository.root, _git_remote(task), registry.run_setup(run.id)
    (manifest, members), redactor = gather(
        registry, task, remote, own_name(sent.home, root), scratch
    )
    subject = trust.Subject(repository_id(repository_name(root, remote)), manifest.lineage, run.id)
    order = trust.Order(subject, run.spec, task.options, manifest, setup.request)
    signed = trust.sign_order(sent.keys, order, redactor.redact)
    parcel = trust.seal(sent.keys, replace(manifest, order=signed), members, scratch)
    messages = tuple(each.id for each in task.history.waiting_messages(run.spec.role))
    dispatch = Dispatch(
        remote=remote, subject=subject, snapshot=manifest.code.snapshot, messages=messages
    )
    ref = sent.ref(sent.save(dispatch), scratch)
    # The task is home, so whatever an earlier run has left on the ref may go.
    while (commit := ref.put(parcel, ref.tip())) is None:
        pass
    return sent.save(replace(dispatch, commit=commit))


def _with_its_start(registry: Registry, task: Task, run: Run) -> Task:
    """Note the files that the work starts from, as a local run does. The worker runs the checks."""
    if run.spec.is_review:
        return task
    workspace = Workspace(registry.home, task, lambda *_: None)
    workspace.begin(None)
    start = BaselineTaken(run.id, workspace.tree, ())
    return record_baseline(registry, task, start, workspace.tracked)


def _git_remote(task: Task) -> str:
    root = require_repository(Path(task.project_folder), "a remote run").root
    if remote := remote_for(root, task.worktree.base if task.worktree else None):
        return remote
    raise OnwardError(
        ErrorKind.NO_REMOTE,
        f"The repository at {root} has no remote, or several and no `origin`.",
        "A remote run travels through a git remote that the workers' clones have too.",
        Remedy.outside("Add one", "git", "remote", "add", "origin", "URL", folder=root),
    )
