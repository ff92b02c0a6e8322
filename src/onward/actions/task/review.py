"""`review`: a second opinion on a task's diff, and sending it to the one who did the work."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._leases import owner_or_default, require_available
from onward.actions.task._start_run import require_answer, start_run
from onward.actions.task._task_lock import taking_over
from onward.actions.task.diff import diff_of
from onward.agents import AGENTS, find_executable
from onward.evidence.trees import task_trees
from onward.model.errors import OnwardError
from onward.model.options import AgentName
from onward.model.report import Report
from onward.model.task import Review, Role, Task
from onward.runs import handoff_dir
from onward.runs.onward_requests import mend_findings, review
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.home import Home


def review_task(home: Home, name: str, choices: Choices) -> Report:
    """Start the reviewer and return at once. It always has a fresh session."""
    with Registry(home) as registry, registry.admission():
        owner = owner_or_default(home, choices.owner)
        require_available(registry, *registry.task_and_run(name), owner)
        with taking_over(registry, name) as (lock, task, run):
            if not task.is_reviewing:
                require_answer(task, run, None, choices)
            _require_no_message(registry, task)
            assignment = _assignment(home, task)
            tree = task_trees(home, task).snapshot()
            earlier = task.review if task.is_reviewing else None
            task.review = Review(
                tree, *((earlier.of_run, earlier.of_role) if earlier else (run.id, task.role))
            )
            if session := task.last_session(Role.REVIEW):
                session.unusable = True
            agent = choices.agent or _reviewer(home, task)
            apply_choices(task, replace(choices, role=Role.REVIEW, agent=agent))
            task.assignment = assignment
            return start_run(registry, task, lock, None, choices)


def has_current_review(home: Home, name: str) -> bool:
    """Whether a review has finished on the folder as it is now."""
    with Registry(home) as registry:
        task = registry.task(name)
    review = task.review
    if review is None or review.findings is None or review.tree is None:
        return False
    return review.tree == task_trees(home, task).snapshot()


def send_findings(home: Home, name: str, choices: Choices) -> Report | None:
    """Start a run of the implementing session on them. None if there are none."""
    with Registry(home) as registry, registry.admission():
        owner = owner_or_default(home, choices.owner)
        require_available(registry, *registry.task_and_run(name), owner)
        with taking_over(registry, name) as (lock, task, run):
            if not (task.review and task.review.findings):
                return None
            require_answer(task, run, None, choices)
            apply_choices(task, Choices(role=Role.IMPLEMENT))
            task.assignment = mend_findings(task.review)
            return start_run(registry, task, lock, None, Choices(owner=choices.owner))


def _assignment(home: Home, task: Task) -> str:
    diff = diff_of(home, task)
    if not diff.changes:
        message = f"The task {task.name} has changed nothing, so there is nothing to review."
        raise OnwardError("no_diff", message, f"See `onward status {task.name}`.")
    handoff_dir.prepare(task)
    own = task.has_own_handoff_dir  # one that the caller chose might be part of the work
    file = Path(task.handoff_dir if own else home.task_dir(task.id), handoff_dir.DIFF_FILE)
    write_atomically(file, diff.patch.encode())
    return review(diff, file)


def _reviewer(home: Home, task: Task) -> AgentName:
    worker = task.last_session(Role.IMPLEMENT)
    own = worker.agent if worker else task.options.agent
    for name in AGENTS.keys() - {own}:
        with suppress(OnwardError):
            find_executable(AGENTS[name], getattr(task.options, name), home.env)
            return name
    return own


def _require_no_message(registry: Registry, task: Task) -> None:
    if registry.waiting_messages(task):
        message = "A message of yours has not reached the agent yet, and would go to the reviewer."
        raise OnwardError("task_busy", message, f"Deliver it with `onward continue {task.name}`.")
