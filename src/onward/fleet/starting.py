"""Taking a run's latest parcel on a worker, and starting the ordinary supervisor on it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from onward.actions.task._new_task import blank_task
from onward.actions.task._project_settings import take_worktree_settings
from onward.actions.task._task_lock import task_lock
from onward.actions.task._trusted_commands import UntrustedError, remember_trust
from onward.actions.transfer._unpack import Unpacker
from onward.evidence.trees import task_trees
from onward.fleet.accounts import without_logs
from onward.fleet.trust import Opened, Refusal, RefusedError, allowed_run
from onward.fleet.untrusted import agent_runs_commands, without_git_hooks
from onward.fleet.workplace import Workplace
from onward.model.entries import Entry, RunStarted, VerdictGiven
from onward.model.errors import OnwardError
from onward.model.history import History, after, last
from onward.model.options import Permissions
from onward.model.run import RunProgress, RunSetup, State
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.parcels.history import readable_entries
from onward.runs.agent_launch import usable_executable
from onward.runs.launch import launch_supervisor
from onward.settings.files import read_user_settings
from onward.store.registry import Registry
from onward.system import locks
from onward.system.gauges import unwatched
from onward.system.git import Repository
from onward.tasks.transitions.runs import continue_run
from onward.worktrees import arriving, creating
from onward.worktrees.hooks import POST_CREATE, read_hook


class Terms(NamedTuple):
    """What a worker is called, and what it agrees to run."""

    name: str
    max_permissions: Permissions
    trust: bool


def current_run(opened: Opened) -> RunStarted:
    """Return the order's run, or the one that has followed straight from it, as at a limit."""
    entries, order = list(readable_entries(opened.manifest.history or ())), opened.order
    first = last(entries, RunStarted, lambda each: each.run == order.subject.run)
    later = last(after(entries, first), RunStarted) if first else None
    return later or first or RunStarted(order.subject.run, order.spec)


class Starter:
    """Starts the run of one parcel, within the worker's terms."""

    def __init__(self, place: Workplace, clone: Repository, terms: Terms, opened: Opened) -> None:
        """Work out how the run is to be done here. Raise `RefusedError` if it may not be."""
        self._place, self._clone, self._terms, self._opened = place, clone, terms, opened
        start, own = current_run(opened), read_user_settings(place.home.settings)
        options, spec = allowed_run(opened.order, own, terms.max_permissions, trust=terms.trust)
        if read_hook(clone.root, POST_CREATE) and not terms.trust:
            raise RefusedError(Refusal.HOOKS_NEED_TRUST)
        spec = replace(spec, agent=start.spec.agent, model=start.spec.model)
        self._options = options if terms.trust else without_git_hooks(options, place.home.env)
        self._start = replace(start, spec=spec, host=terms.name, remote=False, sender=None)

    def start(self, registry: Registry, link: int) -> str:
        """Install the task, start its supervisor with that socket, and return the run's id."""
        before, own = self._history()
        task = self._with_project_settings(registry, self._install(registry, before))
        order, checkpoint = self._opened.order, self._opened.manifest.checkpoint
        progress = checkpoint.progress if checkpoint else RunProgress()
        setup = RunSetup(
            usable_executable(registry.home, task, self._start.spec.agent),
            order.request,
            wants_baseline=order.wants_baseline and not progress.facts.steps,
            allow_account_switch=order.allow_account_switch,
        )
        progress = replace(progress, state=State.WORKING, doing=None, host=self._terms.name)
        progress = self._noting_the_cap(progress)
        task, run = replace(task, charter=replace(task.charter, rules=order.rules)), self._start
        task = replace(task, sent_briefing=order.plan_briefing)
        byproducts = checkpoint.byproducts if checkpoint else order.byproducts
        task = replace(task, tracked=replace(task.tracked, byproducts=byproducts))
        if checkpoint:
            task = self._measured_from_the_order(task)
        with (
            task_lock(registry, task.id) as (lock, _),
            locks.locked(registry.run_lock(run.run)) as alive,
        ):
            continue_run(registry, task, run.run, own, setup, without_processes(progress))
            launch_supervisor(registry.home, run.run, [lock, alive, link])
        return run.run

    def _noting_the_cap(self, progress: RunProgress) -> RunProgress:
        """Return the progress with a finding, if the run gets less than its order asks for."""
        asked, given = self._opened.order.spec.permissions, self._start.spec.permissions
        if asked is given:
            return progress
        message = (
            f"The run had `{given}` permissions on the worker {self._terms.name}, not `{asked}`. "
            "That is the most that the worker's --max-permissions allows."
        )
        findings = dict.fromkeys((*progress.facts.findings, Finding("permissions_capped", message)))
        return replace(progress, facts=replace(progress.facts, findings=tuple(findings)))

    def _history(self) -> tuple[list[Entry], list[Entry]]:
        """Split the history into a sender's entries, and those that this run needs as its own.

        Those are what the run has recorded so far, and a failure that the agent is to be shown.
        """
        entries = list(map(without_logs, readable_entries(self._opened.manifest.history or ())))
        ids = [entry.id for entry in entries]
        at = ids.index(self._start.id) if self._start.id in ids else len(ids)
        judged = last(History(tuple(entries[:at])).attempt, VerdictGiven)
        failure = [judged] if judged and judged.verdict.judgement.rejects else []
        before = [entry for entry in entries[:at] if entry not in failure]
        return before, [*failure, self._start, *entries[at + 1 :]]

    def _install(self, registry: Registry, history: list[Entry]) -> Task:
        opened, place = self._opened, self._place
        records = tuple(map(msgspec.to_builtins, history))
        # A branch of the clone's own must not be moved, and a brainstorm needs a worktree too.
        branch = creating.branch_for(f"{opened.manifest.task}-{os.urandom(3).hex()}")
        code, checks = replace(opened.manifest.code, branch=branch), self._options.checks
        manifest = replace(opened.manifest, history=records, checks=checks, code=code)
        task = replace(blank_task(registry, manifest.task, self._clone.root), options=self._options)
        unpacker = _Installer(
            registry, task, self._clone, manifest, opened.members, place.new_scratch()
        )
        with place.changing_worktrees():
            unpacker.plan(None, None)
            if unpacker.runnable_changes() and not self._terms.trust:
                raise RefusedError(Refusal.HOOKS_NEED_TRUST)
            root = unpacker.check_out(place)
        if not self._terms.trust and agent_runs_commands(root, unpacker.folder):
            raise RefusedError(Refusal.HOOKS_NEED_TRUST)
        unpacker.install_sessions(place)
        unpacker.record()
        return unpacker.task

    def _with_project_settings(self, registry: Registry, task: Task) -> Task:
        """Add what the clone has and no order carries: its variables and its worktree hook."""
        assert task.worktree
        folder = Path(task.worktree.folder_in_main)
        if not (self._terms.trust and folder.is_dir()):
            return task
        try:
            taken, hook = take_worktree_settings(registry, task, folder)
        except UntrustedError as error:
            remember_trust(registry.home, error)
            taken, hook = take_worktree_settings(registry, task, folder)
        return replace(
            task,
            options=replace(task.options, env=taken.options.env),
            settings_dir=taken.settings_dir,
            worktree=replace(task.worktree, post_create=hook.script if hook else None),
        )

    def _measured_from_the_order(self, task: Task) -> Task:
        """Return the task so that earlier workers' steps count as this run's work too."""
        with suppress(OnwardError):
            if head := self._opened.order.manifest.code.snapshot.head:
                tree = task_trees(self._place.home, task).of_commit(head)
                return replace(task, tracked=replace(task.tracked, base_tree=tree))
        return task


def without_processes(progress: RunProgress) -> RunProgress:
    """Return the progress without its process ids, which mean nothing on another machine."""
    return replace(progress, keeper=None, supervisor=None, processes=())


class _Installer(Unpacker):
    """Takes a parcel into a new worktree, on a new branch. The clone's own branches stay."""

    def check_out(self, place: Workplace) -> Path:
        """Make the worktree, and return its root."""
        worktree = self.worktree
        assert worktree
        if (start := self._manifest.code.start) and self._code.shared_with(start) == start:
            # The clone's base may be far behind. Until it has `start`, the work counts from there.
            worktree = replace(worktree, start=start, start_squashed_as=start)
        found = (each.id for each in self._sessions if each.is_here)
        place.note(worktree, tuple(found))
        self._code.admit()
        snapshot = self._manifest.code.snapshot
        self.worktree = arriving.check_out(worktree, snapshot, self.task.name, ())
        Path(worktree.folder).mkdir(parents=True, exist_ok=True)
        return Path(worktree.path)

    def install_sessions(self, place: Workplace) -> None:
        """Install the sessions, with any backups where they outlast the attempt."""
        self._home = place.machine
        self.apply_sessions(unwatched)
        self._home = place.home
