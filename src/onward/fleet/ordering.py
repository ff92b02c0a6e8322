"""Packing a task with the signed order for its next run, and pushing that to the git remote."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.transfer._recipients import own_name
from onward.evidence.workspace import Workspace
from onward.fleet import trust
from onward.fleet.packing import gather
from onward.fleet.remote_run import Dispatch, SentRun
from onward.fleet.repositories import repository_id, repository_name
from onward.fleet.sending import git_remote_of
from onward.model.entries import BaselineTaken
from onward.model.history import Run
from onward.model.task import Task
from onward.runs.plan_shares import remote_limit
from onward.store.registry import Registry
from onward.system.files import copy_atomically
from onward.tasks.transitions.runs import record_baseline


def push_order(registry: Registry, sent: SentRun, run: Run, scratch: Path) -> Dispatch:
    """Put the task on its ref, with the signed order for this run."""
    task = _record_starting_files(registry, registry.task_of(run.id), run)
    root, remote, setup = sent.repository.root, git_remote_of(task), registry.run_setup(run.id)
    (manifest, members), redactor = gather(
        registry, task, remote, own_name(sent.home, root), scratch
    )
    subject = trust.Subject(repository_id(repository_name(root, remote)), manifest.lineage, run.id)
    order = trust.Order(
        subject,
        run.spec,
        replace(task.options, max_cost=remote_limit(registry, task, run)),
        manifest,
        request=setup.request,
        wants_baseline=setup.wants_baseline,
        allow_account_switch=setup.allow_account_switch,
        byproducts=task.tracked.byproducts,
        rules=task.charter.rules,
        plan_briefing=redactor.redact(task.plan.briefing) if task.plan else None,
    )
    signed = trust.sign_order(sent.keys, order, redactor.redact)
    parcel = trust.write_parcel(sent.keys, replace(manifest, order=signed), members, scratch)
    messages = tuple(each.id for each in task.history.waiting_messages(run.spec.role))
    dispatch = Dispatch(
        remote=remote, subject=subject, snapshot=manifest.code.snapshot, messages=messages
    )
    ref = sent.ref(sent.save(dispatch), scratch)
    copy_atomically(parcel, sent.first_parcel)
    # The task is home, so whatever an earlier run has left on the ref may go.
    while (commit := ref.put(parcel, ref.tip())) is None:
        pass
    return sent.save(replace(dispatch, commit=commit))


def _record_starting_files(registry: Registry, task: Task, run: Run) -> Task:
    """Note the files that the work starts from, as a local run does. The worker runs the checks."""
    if run.spec.is_review:
        return task
    workspace = Workspace(registry.home, task, lambda *_: None)
    workspace.begin(None)
    start = BaselineTaken(run.id, workspace.tree, ())
    return record_baseline(registry, task, start, workspace.tracked)
