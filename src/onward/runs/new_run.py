"""Making a run ready to be stored: one that a caller asks for, or one that follows another."""

import os
import time
from typing import NamedTuple

from msgspec.structs import replace

from onward.model.entries import RunStarted, StandIn
from onward.model.errors import OnwardError
from onward.model.role import Role
from onward.model.run import Ending, Purpose, RunFacts, RunProgress, RunSetup, RunSoFar, State
from onward.model.task import Task
from onward.runs.agent_launch import usable_executable
from onward.runs.launch import next_run_id
from onward.runs.onward_requests import request_for
from onward.runs.recorder import RunRecorder
from onward.store.registry import Registry
from onward.tasks.next_run import RunPlan, plan_run
from onward.tasks.observing import standing_of
from onward.tasks.standing import Standing
from onward.tasks.transitions.runs import start_run


class NewRun(NamedTuple):
    start: RunStarted
    setup: RunSetup
    progress: RunProgress

    @property
    def id(self) -> str:
        return self.start.run


def run_entry(task: Task, now: Standing, plan: RunPlan, owner: str) -> RunStarted:
    """Return the entry with which a planned run starts."""
    is_done = now.work_state is State.DONE and not plan.spec.is_review
    return RunStarted(
        next_run_id(),
        plan.spec,
        owner,
        os.uname().nodename,
        plan.mends,
        plan.stand_in,
        starts_afresh=is_done,
        require_verified=task.options.require_verified,
    )


def store_run(registry: Registry, draft: Task, run: NewRun, message: str | None = None) -> Task:
    if run.start.starts_afresh:
        draft = replace(draft, tracked=replace(draft.tracked, base_tree=None))
    return start_run(registry, draft, *run, message)


def successor(recorder: RunRecorder, ending: Ending) -> NewRun | None:
    """Return the run that the same supervisor goes on with, if there is one.

    That is the other agent's, at a usage limit. Or it follows a review, to deliver a message that
    was queued for the implementer meanwhile.
    """
    try:
        return (
            _other_agents_run(recorder, ending)
            if ending.switch_to
            else _after_review(recorder, ending)
        )
    except OnwardError as error:  # its agent cannot be started, so the task waits for a person
        recorder.note("not_continued", error.problem.message)
        return None


def _other_agents_run(recorder: RunRecorder, ending: Ending) -> NewRun:
    task, run, agent = recorder.task, recorder.run, ending.switch_to
    assert agent
    spec = replace(run.spec, agent=agent, model=task.options.of(agent).model)
    stand_in = None if agent is task.agent_for(spec.role) else StandIn(run.facts.resets_at)
    plan, now = RunPlan(spec, run.start.mends, stand_in), standing_of(recorder.registry, task)
    start = run_entry(task, now, plan, run.start.owner)
    executable = usable_executable(recorder.registry.home, task, agent)
    return NewRun(
        replace(start, reviewed_tree=run.start.reviewed_tree),
        replace(recorder.setup, executable=executable, wants_baseline=False),
        _progress_after(recorder, RunFacts(findings=run.facts.findings)),
    )


def _after_review(recorder: RunRecorder, ending: Ending) -> NewRun | None:
    task, run = recorder.task, recorder.run
    waiting = [each for each in task.history.waiting_messages() if each.role is not Role.REVIEW]
    if not (run.spec.is_review and waiting) or ending.state in (State.STOPPED, State.NEEDS_INPUT):
        return None
    if task.worktree and not task.own_worktree:  # `continue` has to make a new worktree first
        return None
    now = standing_of(recorder.registry, task)
    plan = plan_run(task, now, waiting[0].role)
    setup = replace(
        recorder.setup,
        executable=usable_executable(recorder.registry.home, task, plan.spec.agent),
        request=request_for(task, now, plan),
        wants_baseline=plan.spec.purpose is Purpose.WORK,
        allow_account_switch=False,  # it was given for the reviewer's session
    )
    start = run_entry(task, now, plan, run.start.owner)
    return NewRun(start, setup, _progress_after(recorder, RunFacts()))


def _progress_after(recorder: RunRecorder, facts: RunFacts) -> RunProgress:
    before = recorder.run.progress
    after = RunProgress(time.time(), facts=facts, so_far=RunSoFar(seconds=before.so_far.seconds))
    return replace(after, keeper=before.keeper, supervisor=before.supervisor)
