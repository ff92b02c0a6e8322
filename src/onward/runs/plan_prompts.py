"""What the agent of a plan's task is told."""

from typing import NamedTuple

from onward.model.plan import PlanFile, PlanTask, PlanTaskState
from onward.model.plan_history import Plan
from onward.model.task import Task
from onward.model.text import fenced, harmless, one_line, shorten, some

_EARLIER_CHARACTERS = 16_000
_SUMMARY_CHARACTERS = 2000
_FATES = {
    PlanTaskState.LANDED: "has landed",
    PlanTaskState.TICKED: "was done before the plan started",
    PlanTaskState.SKIPPED: "was skipped by the user, so its work is not in your folder",
}


class Earlier(NamedTuple):
    """A task that comes before the one that starts."""

    name: str
    title: str
    state: PlanTaskState
    landed: Task | None


def task_prompt(file: PlanFile, planned: PlanTask) -> str:
    """Return the user's request: the task's own text, and then the text outside the tasks."""
    title, text, context = planned.title.strip(), planned.text.strip(), file.context.strip()
    parts = ["" if title in text.partition("\n")[0] else title, text]
    parts += ["Context, for every task of the plan:", context] if context else []
    return "\n\n".join(filter(None, parts)) or planned.name


def plan_briefing(plan: Plan, earlier: list[Earlier]) -> str:
    """Return Onward's own words about the plan, and what the earlier tasks did.

    They are kept apart from the request, so that another agent's summary cannot pass for the user.
    """
    parts = [
        f'This is one task of the plan "{plan.name}". Other agents do the other tasks, so do only '
        f"this one. Your worktree starts from the branch {plan.branch}, which has the work that "
        "has landed so far. Onward lands yours there once it is verified."
    ]
    if path := plan.created.path_in_repository:
        parts.append(f"Do not edit {path}. Onward ticks its boxes itself.")
    if earlier:
        parts.append("The tasks before this one, nearest first. The summaries are their agents':")
        parts.append(fenced(_accounts(earlier)))
    return "\n\n".join(parts)


def _accounts(earlier: list[Earlier]) -> str:
    """Return an account of each task. When they get too long, the rest are only named."""
    accounts, room = [], _EARLIER_CHARACTERS
    for each in earlier:
        account = f"{each.name} ({one_line(each.title)}) {_FATES.get(each.state, 'is not done')}."
        if each.landed and room > 0:
            account = "\n".join(filter(None, (account, _summary(each.landed), _files(each.landed))))
        accounts.append(account)
        room -= len(account)
    return harmless("\n\n".join(accounts))


def _summary(task: Task) -> str:
    return shorten("\n".join(task.history.done_summaries), _SUMMARY_CHARACTERS)


def _files(task: Task) -> str:
    changes = (run.facts.changes for run in task.history.attempt_runs if run.start.is_users_request)
    paths = dict.fromkeys(file.path for each in changes if each for file in each.files or ())
    return f"Changed: {some(list(paths), 20)}" if paths else ""
