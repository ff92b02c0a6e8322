"""`review`: a second opinion on a task's diff, and sending it to the one who did the work."""

from contextlib import suppress

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._inspect import report_on
from onward.actions.task._leases import require_available
from onward.actions.task._start_run import require_answer, start_run
from onward.actions.task._task_lock import LockedTask, taking_over
from onward.agents import AGENTS, find_executable
from onward.evidence.trees import task_trees
from onward.model.charter import Action
from onward.model.entries import Mending, ReviewGiven
from onward.model.errors import ErrorKind, Exit, OnwardError
from onward.model.options import AgentName
from onward.model.remedies import Remedy
from onward.model.report import Report
from onward.model.role import Role
from onward.model.run import Purpose, State
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.runs.follow import Progress, follow
from onward.runs.headlines import problem_of
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.next_run import RunPlan, goes_to_fleet, plan_run, review_spec
from onward.tasks.observing import standing_of
from onward.tasks.standing import Standing

_NOTHING_TO_FIX = Finding(
    "nothing_to_fix", "The review has no findings, so there is nothing for the agent to fix."
)


def review_task(home: Home, name: str, choices: Choices) -> Report:
    """Start the reviewer and return at once. It always has a fresh session."""
    with Registry(home) as registry, registry.admission():
        require_available(registry, registry.task(name), choices.owner)
        with taking_over(registry, name) as (lock, task):
            now = standing_of(registry, task)
            # a new review replaces the old one's question
            if not (now.question and now.question.role is Role.REVIEW):
                require_answer(task, now, Role.REVIEW, None)
            _require_no_message(task, now)
            if session := task.last_session(Role.REVIEW):
                task = task.with_session(replace(session, unusable=True))
            agent = choices.agent or _reviewer(home, task)
            task = replace(task, role_agents=task.role_agents | {Role.REVIEW: agent})
            plan = RunPlan(review_spec(task, agent, choices.model))
            return start_run(registry, LockedTask(lock, task), plan, None, choices)


def await_review(home: Home, run_id: str, progress: Progress) -> Report:
    """Wait for a review, and report on it. Its exit code is 0 if it finished, whatever it found."""
    with Registry(home) as registry:
        [run] = follow(registry, [run_id], progress=progress, only_same_purpose=True)
        task = registry.task_of(run.id)
        report = report_on(registry, task, about=run)
    if run.state is State.DONE:
        return replace(report, exit_code=Exit.OK)
    unfinished = {"state": run.state, "problem": problem_of(task, run), "action": Action.ESCALATE}
    return replace(report, review=None, exit_code=run.state.exit_code, **unfinished)


def current_review(home: Home, name: str) -> ReviewGiven | None:
    """Return the last finished review, if it was of the folder as it is now."""
    with Registry(home) as registry:
        task = registry.task(name)
    review = task.history.review
    is_current = review and review.tree and review.tree == task_trees(home, task).snapshot()
    return review if is_current else None


def fix_findings(home: Home, name: str, choices: Choices, progress: Progress) -> Report:
    """Start the implementer on a review's findings, and return at once.

    Unless there is a review of the files as they are now, one is made and waited for first. If it
    fails or finds nothing, no run starts, and its report is returned.
    """
    review = current_review(home, name)
    if review is None or (review.sender and not review.findings):  # a sender cannot pass the work
        reviewed = await_review(home, review_task(home, name, choices).run, progress)
        if reviewed.review is None:
            return reviewed
    with Registry(home) as registry, registry.admission():
        require_available(registry, registry.task(name), choices.owner)
        with taking_over(registry, name) as (lock, task):
            now = standing_of(registry, task)
            if not (now.review and now.review.findings):
                return replace(report_on(registry, task, [_NOTHING_TO_FIX]), exit_code=Exit.OK)
            require_answer(task, now, Role.IMPLEMENT, None)
            task = apply_choices(task, Choices(), Role.IMPLEMENT)
            plan = plan_run(task, now, Role.IMPLEMENT)
            plan = RunPlan(
                replace(plan.spec, purpose=Purpose.WORK), Mending.FINDINGS, plan.stand_in
            )
            own = Choices(owner=choices.owner, this_branch=choices.this_branch)
            own = replace(own, call=choices.call, limits=choices.limits)
            return start_run(registry, LockedTask(lock, task), plan, None, own)


def _reviewer(home: Home, task: Task) -> AgentName:
    """Return the agent that did not do the work, if it is installed where the review runs."""
    worker = task.last_session(Role.IMPLEMENT)
    own = worker.agent if worker else task.options.agent
    for name in AGENTS.keys() - {own}:
        if goes_to_fleet(task, review_spec(task, name, None)):
            from onward.fleet.sending import has_worker_for

            return name if has_worker_for(home, task, name) else own
        with suppress(OnwardError):
            find_executable(AGENTS[name], task.options.of(name), home.env)
            return name
    return own


def _require_no_message(task: Task, now: Standing) -> None:
    if any(message.role is not Role.REVIEW for message in now.waiting):
        raise OnwardError(
            ErrorKind.TASK_BUSY,
            "A message of yours has not reached the agent yet, so it is too early for a review.",
            "",
            Remedy.onward("Deliver it", "continue", task.handle),
            Remedy.onward("Withdraw it", "withdraw", task.handle),
        )
