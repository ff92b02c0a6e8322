"""Starting a plan's task, or continuing one that was interrupted. The driver does both here."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from onward.actions.plan._branch import create_branch
from onward.actions.plan._fixed_base import prepare_retry
from onward.actions.plan._task_settings import choices_for, later_choices
from onward.actions.task._chosen_options import Choices
from onward.actions.task._leases import require_available
from onward.actions.task._new_task import blank_task, free_name
from onward.actions.task._reuse_name import make_room_for
from onward.actions.task._start_run import resume_task
from onward.actions.task._task_lock import LockedTask, taking_over
from onward.actions.task.retry import retry_task
from onward.actions.task.stop import stop_task
from onward.model.plan_history import PlanStopped
from onward.model.run import State
from onward.model.session_digest import quote_user
from onward.model.task import PlanLink, Task
from onward.plans.restraints import stand_in_for
from onward.plans.standing import Phase, PlanStanding, TaskStanding
from onward.plans.titles import task_title
from onward.redaction.known_values import known_values
from onward.redaction.labels import safe_title
from onward.runs.plan_prompts import Earlier, plan_briefing, task_prompt
from onward.sessions.locating import transcript_of
from onward.store.plans import plan_by_id
from onward.store.registry import Registry
from onward.system import locks
from onward.tasks.transitions.messages import mark_delivered

_MOST_EARLIER = 30


def start_task(registry: Registry, standing: PlanStanding, each: TaskStanding) -> None:
    """Start the task's next run, unless the plan has changed since `standing` was read."""
    if each.started and prepare_retry(registry.home, standing.plan, each.started):
        retry_task(
            registry.home, each.started.task.id, _next_choices(standing, each), lambda *_: None
        )
        # A retry takes the admission lock itself, so a stop or a skip may have missed its run.
        plan = plan_by_id(registry, standing.plan.id)
        if isinstance(plan.halt, PlanStopped) or each.name in plan.skipped:
            stop_task(registry.home, each.started.task.id)
        return
    with registry.admission():
        if plan_by_id(registry, standing.plan.id).entries[-1].id != standing.plan.entries[-1].id:
            return
        if each.started:
            _continue(registry, each.started.task, _next_choices(standing, each))
        else:
            _begin(registry, standing, each)


def _begin(registry: Registry, standing: PlanStanding, each: TaskStanding) -> None:
    plan, folder = standing.plan, Path(standing.plan.created.folder)
    if not plan.task_ids:  # later, a missing branch means that work is missing
        create_branch(Path(plan.created.main), plan.branch, plan.created.start)
    name = free_name(registry, plan.task_name(each.name), folder)
    briefing = plan_briefing(plan, _earlier(registry, standing, each))
    draft = replace(
        blank_task(registry, name, folder),
        options=plan.reading.options,
        description=safe_title(
            task_title(each.planned), known_values(folder, registry.home.env), 200
        ),
        plan=PlanLink(plan.id, plan.name, each.name, briefing),
    )
    draft, prompt = make_room_for(registry, draft), task_prompt(plan.file, each.planned)
    choices = choices_for(plan, each.planned, name)
    if other := stand_in_for(standing, each):
        choices = replace(choices, agent=other, model=None)
    with locks.locked(registry.task_lock(draft)) as lock:
        resume_task(registry, LockedTask(lock, draft), prompt, choices)


def _next_choices(standing: PlanStanding, each: TaskStanding) -> Choices:
    return replace(later_choices(standing.plan), agent=stand_in_for(standing, each))


def _continue(registry: Registry, seen: Task, choices: Choices) -> None:
    """Continue the task in its own session. It is given only the messages that it has not had."""
    if registry.task_by_id(seen.id).history != seen.history:
        return
    require_available(registry, seen, choices.owner)
    with taking_over(registry, seen.id) as (lock, task):
        run = task.history.latest_run
        is_cut_short = run and run.state in (State.LOST, State.STOPPED) and not choices.agent
        draft = _with_request_noted(registry, task) if is_cut_short else task
        resume_task(registry, LockedTask(lock, draft), None, choices)


def _with_request_noted(registry: Registry, task: Task) -> Task:
    """Mark the task's request as delivered if its session has it, though no reply ever came.

    A later message is left alone: the same words in the session may be those of an earlier one.
    """
    request = next(iter(task.history.messages), None)
    session = task.last_session(request.role) if request and not request.delivered else None
    transcript = transcript_of(session, registry.home.env) if session else None
    if request and transcript:
        as_stored = msgspec.json.encode(quote_user(request.text))[1:-1]
        if as_stored in transcript.read_bytes():
            return mark_delivered(registry, task, [request])
    return task


def _earlier(registry: Registry, standing: PlanStanding, each: TaskStanding) -> list[Earlier]:
    """Return the tasks that this one is after, directly or not, the nearest first."""
    names = list(each.planned.after)
    for name in names:  # it grows meanwhile
        if len(names) < _MOST_EARLIER:
            names += (one for one in standing.by_name[name].planned.after if one not in names)
    found = []
    for one in (standing.by_name[name] for name in names):
        has_landed = one.phase is Phase.LANDED
        task = registry.task_by_id(standing.plan.task_ids[one.name]) if has_landed else None
        found.append(Earlier(one.handle, one.planned.title, one.state, task))
    return found
