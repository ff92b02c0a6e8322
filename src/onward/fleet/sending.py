"""Sending a run to the fleet, where a local run would get its supervisor."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.fleet.extra import require_extra
from onward.fleet.remote_run import senders_keys
from onward.fleet.repositories import repository_id, repository_name
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.run import State
from onward.model.task import Task
from onward.runs.new_run import NewRun, store_run
from onward.runs.relays import await_news, launch_relay
from onward.store.registry import Registry
from onward.system import locks
from onward.system.git import require_repository
from onward.system.home import Home
from onward.worktrees.checkouts import in_progress_error, operation_in_progress, remote_for

# How long the caller waits to hear that the run has left. A larger upload goes on without it.
_PATIENCE = 120


def require_fleet(home: Home, task: Task) -> None:
    """Refuse a remote run that could not leave, before anything is made for it."""
    require_extra()
    senders_keys(home)
    git_remote_of(task)
    if task.own_worktree and (root := Path(task.own_worktree.path)).is_dir():
        if operation := operation_in_progress(require_repository(root, "a remote run")):
            raise in_progress_error(root, operation, "and a parcel cannot carry its state")


def has_worker_for(home: Home, task: Task, agent: str) -> bool:
    """Return whether a worker has the task's repository and that agent. False if nobody can say."""
    require_fleet(home, task)
    from onward.fleet.status import worker_cards  # only now, as it needs the extra

    repository = repository_id(repository_name(Path(task.project_folder), git_remote_of(task)))
    with suppress(OnwardError):
        return any(card.serves(repository, agent) for card in worker_cards(home))
    return False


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


def git_remote_of(task: Task) -> str:
    """Return the git remote through which the task travels."""
    root = require_repository(Path(task.project_folder), "a remote run").root
    if remote := remote_for(root, task.worktree.base if task.worktree else None):
        return remote
    raise OnwardError(
        ErrorKind.NO_REMOTE,
        f"The repository at {root} has no remote, or several and no `origin`.",
        "A remote run travels through a git remote that the workers' clones have too.",
        Remedy.outside("Add one", "git", "remote", "add", "origin", "URL", folder=root),
    )
