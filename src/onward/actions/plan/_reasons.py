"""Saying in one line why a plan or its task is in its state, and which command moves it on."""

from onward.model.plan import PlanState, PlanTaskState
from onward.model.remedies import shell_line
from onward.model.text import one_line, some
from onward.plans.landing import Need, Step
from onward.plans.restraints import why_held_back
from onward.plans.standing import Phase, PlanStanding, Started, TaskStanding
from onward.runs.headlines import headline, needs_you
from onward.runs.next_command import next_command
from onward.tasks.standing import Next

_HALTED = {
    PlanState.STOPPED: "The plan is stopped",
    PlanState.PAUSED: "The plan is paused",
    PlanState.LOST: "The plan's process has ended",
    PlanState.LANDED: "The plan has landed without it",
}


def reason_for(standing: PlanStanding, each: TaskStanding) -> str | None:
    """Return why the task is in its state. A settled task needs no reason."""
    if each.is_settled:
        return None
    if each.phase is Phase.BLOCKED:
        return f"Waits for {some([standing.by_name[name].handle for name in each.waits_for])}"
    if each.state is PlanTaskState.WAITING or not each.started:
        halted = (
            _HALTED.get(standing.state) or why_held_back(standing, each) or "Waits for its turn"
        )
        return f"Done, and not yet landed. {halted}" if each.phase is Phase.FINISHED else halted
    if each.phase is Phase.FINISHED:
        return _about_next_step(standing.plan.branch, each.need)
    if each.phase is Phase.NEEDS_YOU and each.need and each.need.reason:
        return one_line(each.need.reason[0].upper() + each.need.reason[1:], 300)
    return _about_started(standing.plan.branch, each.phase, each.started)


def command_for(plan: str, branch: str, each: TaskStanding) -> str | None:
    """Return the command for a task that needs a person. `plan` is what to call the plan."""
    if each.state is not PlanTaskState.NEEDS_YOU or not each.started:
        return None
    task, now = each.started.task, each.started.now
    is_pushed = each.phase is Phase.LANDED_ELSEWHERE and not task.history.final_landing
    if each.phase is Phase.OTHER_BASE or (is_pushed and now.next is Next.USE):
        is_moved = task.worktree and task.worktree.base != branch
        return shell_line("onward", "land", task.handle, *(("--base", branch) if is_moved else ()))
    if each.phase is Phase.NEEDS_YOU and now.is_idle_and_verified and task.history.arrival:
        return shell_line("onward", "land", task.handle)  # it came back finished
    command = next_command(task, now, [])
    changed_nothing = command.startswith("onward task close")  # closing it would free no other task
    if changed_nothing or each.phase in (Phase.CLOSED, Phase.SENT) or task.history.final_landing:
        return shell_line("onward", "plan", "skip", plan, task.handle)
    return command


def why_not_landed(standing: PlanStanding) -> str | None:
    """Return what stopped the latest `plan land`, until that is dealt with."""
    if standing.plan.has_landed or not standing.landing_tasks:
        return None
    task, now = standing.landing_tasks[-1].task, standing.landing_tasks[-1].now
    if not task.is_open or now.state.is_live or task.history.final_landing:
        return None
    problem = now.failed_landing.problem if now.failed_landing else None
    if not (cause := needs_you(task, now) or (problem and problem.message)):
        return None
    see = shell_line("onward", "status", task.handle)
    return f"`plan land` did not finish (see `{see}`). {one_line(cause, 300)}"


def _about_next_step(branch: str, need: Need | None) -> str:
    if need and need.step is Step.SEND_BACK:
        return one_line(f"Going back to its agent: {need.reason}", 300)
    return "Going to review" if need and need.step is Step.REVIEW else f"Landing on {branch}"


def _about_started(branch: str, phase: Phase, started: Started) -> str:
    task, now = started.task, started.now
    if phase is Phase.CLOSED and task.sent:
        return f"{headline(task, now)}, and closed here. Skip it, unless it is sent back"
    if phase is Phase.CLOSED:
        return "Closed without landing. Reopen it, or skip it"
    if phase is Phase.SENT:
        return f"{headline(task, now)}. Take it back, or skip it"
    if phase is Phase.OTHER_BASE and task.worktree:
        return f"Its base is now {task.worktree.base}, and the plan lands work only on {branch}"
    if phase is Phase.UNDONE:
        where = task.history.undone.landing.base if task.history.undone else branch
        return f"Its landing on {where} was undone. Continue it, land it again, or skip it"
    if phase is Phase.LANDED_ELSEWHERE and now.landing:
        if now.landing.pushed_to:
            return f"Pushed to {now.landing.pushed_to}, but not landed on {branch}"
        base = now.landing.base
        return f"Landed on {base}, not on {branch}. Merge {base} into {branch}, then skip it"
    return needs_you(task, now) or headline(task, now)
