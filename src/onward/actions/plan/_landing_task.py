"""The task that carries a plan's branch to its base. It has a worktree, and at first no agent."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._ticks import plan_of
from onward.actions.plan._branch import base_with_all_work, require_branch
from onward.actions.task._branch import on_current_branch
from onward.actions.task._new_task import blank_task, free_name
from onward.actions.task._provide_worktree import provide_worktree, set_up_now
from onward.actions.task._start_run import give_port
from onward.actions.task._task_lock import task_lock
from onward.actions.task.reopen import reopen_task
from onward.evidence.trees import task_trees
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.options import Options
from onward.model.plan_history import Plan
from onward.model.remedies import Remedy
from onward.model.run import Tell
from onward.model.task import MAX_NAME, Task, WholePlan
from onward.model.text import one_line, some
from onward.model.worktree import Landing, Worktree
from onward.plans.budget import money_left
from onward.plans.standing import Phase, PlanStanding
from onward.plans.titles import plan_heading, task_title
from onward.redaction.known_values import known_values
from onward.redaction.labels import safe_title
from onward.runs.commit_text import about_changed_tests
from onward.store.plans import landing_task_ids
from onward.store.registry import Registry
from onward.system.git import is_ancestor
from onward.tasks.transitions.holds import accept_as_in
from onward.tasks.transitions.lifecycle import configure, create
from onward.tasks.transitions.plans import record_plan_landing
from onward.worktrees.checkouts import branch_tip


def has_all_landed_by_hand(registry: Registry, standing: PlanStanding) -> bool:
    """Return whether a person has merged the finished plan's branch, and if so record that."""
    plan, earlier = standing.plan, latest_landing_task(registry, standing.plan.id)
    is_active = earlier is not None and earlier.state is TaskState.ACTIVE
    has_landed = earlier is not None and earlier.history.final_landing is not None
    if plan.has_landed:
        return not (is_active or has_landed)
    if (is_active and not has_landed) or not (base := base_with_all_work(standing)):
        return False
    record_plan_landing(registry, plan, Landing(plan.created.base, plan.created.start, base))
    return True


def undone_parts(registry: Registry, plan: Plan) -> list[Task]:
    """Return the tasks that landed an earlier part of the plan and were undone, the oldest first.

    The base has their commits, so merging the plan's branch would not bring their work back.
    """
    return [
        each for each in _landing_tasks(registry, plan.id)[:-1] if not each.history.final_landing
    ]


def landing_task(
    registry: Registry, standing: PlanStanding, drop_checks: tuple[str, ...], tell: Tell
) -> Task:
    """Return the task that lands the plan, in a worktree that is ready for the checks."""
    plan, earlier = standing.plan, latest_landing_task(registry, standing.plan.id)
    if earlier and earlier.history.final_landing and _has_all_the_work(plan, earlier):
        return earlier  # the lander finishes it, if it was killed
    if earlier and earlier.state is TaskState.CLOSED and not earlier.history.final_landing:
        reopen_task(registry.home, earlier.id)
    landed = _landed_tasks(registry, standing)
    whole = _whole_plan(registry, standing, landed)
    _require_droppable(plan, landed, drop_checks)
    before = earlier.lands_plan.dropped_checks if earlier and earlier.lands_plan else ()
    whole = replace(whole, dropped_checks=tuple(dict.fromkeys((*before, *drop_checks))))
    with registry.admission():
        task = latest_landing_task(registry, plan.id)
        if task is None or task.history.final_landing:
            task = create(
                registry,
                _with_worktree(
                    registry, _updated(_draft(registry, standing, whole), whole, landed), task
                ),
            )
    with task_lock(registry, task.id, "being set up") as (_, task):
        with registry.admission():
            task = configure(
                registry, _with_worktree(registry, _updated(task, whole, landed), None)
            )
        task = accept_as_in(registry, task, landed)
        return set_up_now(registry, task, tell)


def latest_landing_task(registry: Registry, plan_id: str) -> Task | None:
    """Return the latest task that was made to land this plan."""
    return next(reversed(_landing_tasks(registry, plan_id)), None)


def _landing_tasks(registry: Registry, plan_id: str) -> list[Task]:
    return [registry.task_by_id(each) for each in landing_task_ids(registry, plan_id)]


def _require_droppable(plan: Plan, landed: list[Task], checks: tuple[str, ...]) -> None:
    """Refuse to drop anything but a check of single tasks."""
    every = dict.fromkeys(check for each in landed for check in each.options.checks)
    own = [check for check in every if check not in plan.reading.options.checks]
    if wrong := [check for check in checks if check not in own]:
        raise OnwardError(
            ErrorKind.BAD_PLAN,
            f"`{one_line(wrong[0], 200)}` is not the `Check:` line of a task that has landed.",
            "The checks for all tasks cannot be dropped. "
            + (f"These can: {some([f'`{check}`' for check in own])}." if own else ""),
            Remedy.onward("See the plan", "plan status", plan.id),
        )


def _has_all_the_work(plan: Plan, task: Task) -> bool:
    """Return whether nothing has landed on the plan's branch since this task took its work."""
    tip = branch_tip(Path(plan.created.main), plan.branch)
    return plan.has_landed or (task.lands_plan is not None and task.lands_plan.tip == tip)


def _whole_plan(registry: Registry, standing: PlanStanding, tasks: list[Task]) -> WholePlan:
    plan, landed = standing.plan, standing.in_phase(Phase.LANDED)
    if not landed:
        message = f"No task of the plan {plan.name} has landed, so {plan.branch} has nothing new."
        see = Remedy.onward("See its tasks", "plan status", plan.id)
        raise OnwardError(ErrorKind.NOTHING_TO_LAND, message, "", see)
    on_base = {name for part in plan.parts if part.landing.is_final for name in part.tasks}
    new = [each for each in landed if each.name not in on_base]
    new_tasks = (each for each in tasks if each.plan and each.plan.task not in on_base)
    return WholePlan(
        id=plan.id,
        branch=plan.branch,
        tip=require_branch(registry, plan),
        tasks=tuple(each.name for each in landed),
        summary="\n".join(f"- {one_line(task_title(each.planned), 200)}" for each in new),
        is_complete=all(each.is_settled for each in standing.tasks),
        test_changes=tuple(line for each in new_tasks for line in about_changed_tests(each)),
    )


def _landed_tasks(registry: Registry, standing: PlanStanding) -> list[Task]:
    ids = standing.plan.task_ids
    return [registry.task_by_id(ids[each.name]) for each in standing.in_phase(Phase.LANDED)]


def _draft(registry: Registry, standing: PlanStanding, whole: WholePlan) -> Task:
    """Return a new task with the settings of the plan's tasks."""
    plan = standing.plan
    planned = {plan.task_name(each.name) for each in plan.file.tasks}
    stem = f"plan-{plan.name}"[:MAX_NAME] if plan.name in planned else plan.name
    task = blank_task(registry, free_name(registry, stem), Path(plan.created.folder))
    left = money_left(plan.choices.max_cost, standing.cost_usd)
    options = replace(plan.reading.options, base=plan.created.base, max_cost=left)
    return replace(task, description=_title(plan, whole), options=options, lands_plan=whole)


def _title(plan: Plan, whole: WholePlan) -> str:
    """Return the title of the plan's commit and pull request: its heading, or its tasks' titles."""
    tasks = "; ".join(line.removeprefix("- ") for line in whole.summary.splitlines())
    title = plan_heading(plan.file) or tasks or plan.name
    return safe_title(title, known_values(plan.created.folder), 200)


def _updated(task: Task, whole: WholePlan, landed: list[Task]) -> Task:
    """Return a draft with what has landed on the plan's branch by now, and all of its checks."""
    assert task.lands_plan
    has_grown = task.lands_plan.has_grown or task.lands_plan.tip != whole.tip
    options = _with_checks_of(task.options, [each.options for each in landed])
    kept = tuple(check for check in options.checks if check not in whole.dropped_checks)
    options = replace(options, checks=kept)
    return replace(task, lands_plan=replace(whole, has_grown=has_grown), options=options)


def _with_checks_of(options: Options, others: list[Options]) -> Options:
    every = (options, *others)
    return replace(
        options,
        checks=tuple(dict.fromkeys(check for each in every for check in each.checks)),
        hidden_checks=tuple(dict.fromkeys(check for each in every for check in each.hidden_checks)),
        check_timeout=max(each.check_timeout for each in every),
    )


def _with_worktree(registry: Registry, draft: Task, earlier: Task | None) -> Task:
    """Return the draft with a worktree. `earlier` has landed a part of the plan before."""
    is_new = draft.worktree is None
    task, _ = provide_worktree(registry, draft, draft.options.base if is_new else None)
    assert task.worktree
    worktree = (
        _from_plans_start(registry, task, task.worktree, earlier) if is_new else task.worktree
    )
    task = on_current_branch(give_port(registry, replace(task, worktree=worktree)))
    if task.tracked.first_tree:
        return task
    start = task_trees(registry.home, task).of_commit(worktree.start)
    return replace(task, tracked=replace(task.tracked, first_tree=start, base_tree=start))


def _from_plans_start(
    registry: Registry, task: Task, worktree: Worktree, earlier: Task | None
) -> Worktree:
    """Return the worktree with the commit after which its work began.

    The lander needs that to notice a base that was rewritten, or that has a part of the plan
    only as a squashed commit.
    """
    main, plan = Path(worktree.main), plan_of(registry, task)
    assert plan
    if earlier and earlier.lands_plan and (landing := earlier.history.final_landing):
        if not is_ancestor(main, earlier.lands_plan.tip, landing.commit):
            return replace(worktree, start=earlier.lands_plan.tip, start_squashed_as=landing.commit)
    if is_ancestor(main, plan.created.start, worktree.start):
        return worktree
    return replace(worktree, start=plan.created.start)
