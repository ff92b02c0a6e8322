"""Going on with a landing whose conflict needed an answer from a person."""

from pathlib import Path

from onward.actions.issue._outside_text import showing_no_text
from onward.actions.issue.done import finish_issue
from onward.actions.issue.review import review_issue
from onward.actions.land._interruptions import recording_interruption
from onward.actions.pull.open import land_as_asked
from onward.actions.task._chosen_options import Choices
from onward.model.errors import OnwardError
from onward.model.report import Report
from onward.model.run import State, Tell
from onward.model.task import Task
from onward.model.worktree import LandingWay
from onward.runs.follow import Progress, follow
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.observing import standing_of
from onward.tasks.transitions.landings import record_failed_landing


def resume_landing(home: Home, name: str, tell: Tell, progress: Progress) -> Report | None:
    """Wait for the run that resolves the conflict, then land in the way that was first asked for.

    Return None if there is nothing to land yet, as when the agent has asked again.
    """
    with Registry(home) as registry:
        task = registry.task(name)
        conflict, latest = task.history.conflict, task.history.latest_run
        if not (conflict and conflict.way and latest):
            return None
        with recording_interruption(registry, task):
            [run] = follow(registry, [latest.id], progress=progress)
    if run.state is not State.DONE:
        return None
    try:
        return _land(home, task, conflict.way, tell, progress)
    except OnwardError as error:  # nobody may be watching, so even a refusal goes into the history
        with Registry(home) as registry:
            if not standing_of(registry, registry.task_by_id(task.id)).failed_landing:
                record_failed_landing(registry, task, conflict.base, error.problem)
        raise


def _land(home: Home, task: Task, way: LandingWay, tell: Tell, progress: Progress) -> Report:
    if task.issue and way.issue_verb:
        action = finish_issue if way.issue_verb == "issue_done" else review_issue
        here = Choices(folder=Path(task.project_folder))
        with showing_no_text():  # a refusal goes into the task's history
            return action(home, task.issue.number, way, here, tell, progress)
    return land_as_asked(home, task.id, way, Choices(), tell, progress)
