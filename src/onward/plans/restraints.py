"""What keeps a plan's tasks from starting, and when the plan pauses. No I/O."""

from onward.model.options import AgentName, OnLimit, Options
from onward.model.plan import PlanChoices, PlanFile
from onward.model.plan_history import Plan, PlanPaused
from onward.model.remedies import Placeholder, Remedy
from onward.plans.budget import is_spent, unmetered_notice
from onward.plans.standing import Phase, PlanStanding, TaskStanding
from onward.plans.usage_limits import agent_to_start
from onward.tasks.next_run import default_role, plan_run

_TO_START = (Phase.READY, Phase.INTERRUPTED)


def cost_notice(plan: Plan) -> str | None:
    """Return what the plan's cost limit cannot cover, if anything."""
    return cost_notice_for(plan.file, plan.choices, plan.reading.options)


def cost_notice_for(file: PlanFile, whole: PlanChoices, options: Options) -> str | None:
    """Return `cost_notice` for a plan that is not stored yet."""
    agents = {task.agent or options.agent for task in file.tasks if not task.is_ticked}
    uses_both = whole.review or options.on_limit is OnLimit.SWITCH
    return unmetered_notice(whole.max_cost, set(AgentName) if uses_both else agents)


def wanted_agent(plan: Plan, each: TaskStanding) -> AgentName:
    """Return the agent of the task's next run, whether or not that is at a usage limit."""
    if each.started:
        task, now = each.started.task, each.started.now
        return plan_run(task, now, default_role(task, now, has_message=False)).spec.agent
    return each.planned.agent or plan.reading.options.agent


def agent_for(standing: PlanStanding, each: TaskStanding) -> AgentName | None:
    """Return the agent to start the task on now, or None if it must wait for a usage limit."""
    options = each.started.task.options if each.started else standing.plan.reading.options
    return agent_to_start(wanted_agent(standing.plan, each), options.on_limit, standing.limits)


def stand_in_for(standing: PlanStanding, each: TaskStanding) -> AgentName | None:
    """Return the other agent, if that starts the task because its own is at a usage limit."""
    agent = agent_for(standing, each)
    return None if agent is wanted_agent(standing.plan, each) else agent


def why_held_back(standing: PlanStanding, each: TaskStanding) -> str | None:
    """Return why a task that is ready may not start, even if there is a place for it."""
    if is_spent(standing.plan.choices.max_cost, standing.cost_usd):
        return "The plan has spent its cost limit"
    if standing.limits and agent_for(standing, each) is None:
        return standing.limits[wanted_agent(standing.plan, each)].reason
    return None


def pause_due(standing: PlanStanding) -> PlanPaused | None:
    """Return the pause that the plan must take now, if any."""
    if standing.plan.halt:
        return None
    if streak := standing.streak:
        return PlanPaused(streak.reason, streak.failure.key)
    return _for_money(standing)


def _for_money(standing: PlanStanding) -> PlanPaused | None:
    """Return a pause if the money is spent with work left. Finished work lands before that."""
    cap, spent = standing.plan.choices.max_cost, standing.cost_usd
    if not is_spent(cap, spent) or standing.in_phase(Phase.WORKING, Phase.FINISHED):
        return None
    if not standing.in_phase(*_TO_START):
        return None
    more = Remedy.onward("Raise it", "plan resume", standing.plan.name, max_cost=Placeholder("USD"))
    return PlanPaused(f"It has spent its cost limit of ${cap:g}. Raise it: {more.command_line()}")
