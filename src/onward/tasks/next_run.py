"""What a task's next run is for, and which role, agent and model do it. No I/O."""

from msgspec import Struct

from onward.model.entries import Mending, Occasion, ReviewGiven, StandIn
from onward.model.history import last
from onward.model.options import AgentName, Permissions
from onward.model.role import Role
from onward.model.run import Purpose, RunSpec, State
from onward.model.task import Task
from onward.tasks.standing import Standing


class RunPlan(Struct, frozen=True):
    spec: RunSpec
    mends: Mending | None = None
    stand_in: StandIn | None = None


def default_role(task: Task, now: Standing, *, has_message: bool) -> Role:
    """Return the role that goes on when the caller names none.

    A reviewer gets a message only as the answer to its own question. With no message, a review
    that was cut short goes on, provided that the work itself needs nothing.
    """
    if now.question and now.question.needs_answer:
        return now.question.role
    if now.waiting and not now.is_live:
        return now.waiting[0].role
    is_settled = now.work_state in (State.DONE, State.IDLE)
    is_cut_short = now.run and now.run.spec.is_review and now.run.state is not State.DONE
    if is_cut_short and is_settled and not has_message:
        return Role.REVIEW
    if is_settled and task.last_session(Role.IMPLEMENT):
        return Role.IMPLEMENT
    return work_role(task)


def work_role(task: Task) -> Role:
    """Return the role that last worked on the task. Reviews do not count."""
    worker = task.history.last_worker(with_reviews=False)
    return worker.role if worker else Role.IMPLEMENT


def only_reviews(task: Task, role: Role) -> bool:
    """Return whether a run in that role is a review, as it is after any `onward review`."""
    history = task.history
    has_reviews = any(run.spec.is_review for run in history.runs)
    return role is Role.REVIEW and (has_reviews or last(history.entries, ReviewGiven) is not None)


def plan_run(
    task: Task, now: Standing, role: Role, agent: AgentName | None = None, model: str | None = None
) -> RunPlan:
    """Plan the next run in a role. `agent` and `model` are what the caller has asked for."""
    stand_in = now.stand_in if agent is None and now.run and now.run.spec.role is role else None
    agent = now.run.spec.agent if stand_in and now.run else agent or task.agent_for(role)
    if only_reviews(task, role):
        return RunPlan(
            review_spec(task, agent, model or _reviewers_model(task, agent)), None, stand_in
        )
    is_resolving = role is Role.IMPLEMENT and now.conflict and not now.is_resolved
    purpose = Purpose.RESOLVE if is_resolving and task.own_worktree else Purpose.WORK
    spec = RunSpec(purpose, role, agent, task.options.of(agent).model, task.options.permissions)
    return RunPlan(spec, _to_mend(now, role) if purpose is Purpose.WORK else None, stand_in)


def goes_to_fleet(task: Task, spec: RunSpec) -> bool:
    """Return whether a worker of the fleet does the run.

    A conflict is resolved here, as a parcel cannot carry a merge that is under way. So is landed
    work reviewed here, as it has no worktree to send.
    """
    if spec.purpose is Purpose.RESOLVE or (spec.is_review and not task.own_worktree):
        return False
    return task.remote and task.history.conflict is None


def review_spec(task: Task, agent: AgentName, model: str | None) -> RunSpec:
    model = model or task.options.of(agent).model
    return RunSpec(Purpose.REVIEW, Role.REVIEW, agent, model, Permissions.READ)


def _reviewers_model(task: Task, agent: AgentName) -> str | None:
    """Return the model of the last review, if the same agent goes on with it."""
    reviews = [run.spec for run in task.history.own_runs if run.spec.is_review]
    return reviews[-1].model if reviews and reviews[-1].agent is agent else None


def _to_mend(now: Standing, role: Role) -> Mending | None:
    """Return what Onward asks the run to mend, if anything.

    Such a request stays open until a run that was given it is done.
    """
    if role is not Role.IMPLEMENT:
        return None
    if now.open_findings and now.work and now.work.start.mends is Mending.FINDINGS:
        if now.work.state is not State.DONE:
            return Mending.FINDINGS
    if now.work and now.work.start.mends is Mending.FEEDBACK and now.work.state is not State.DONE:
        return Mending.FEEDBACK
    failure = now.last_failure
    if failure and failure.verdict.failed_checks:
        if failure.merged or failure.occasion is Occasion.LANDING:
            return Mending.LANDING
    return None
