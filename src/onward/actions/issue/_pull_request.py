"""Publishing an issue's work as its pull request."""

from msgspec.structs import replace

from onward.actions.issue._issue_work import IssueWork
from onward.actions.pull import _task_pull
from onward.actions.pull.open import Published, open_pull
from onward.actions.task._chosen_options import Choices
from onward.model.issue import Pull
from onward.model.run import Tell
from onward.model.verdict import Finding
from onward.model.worktree import LandingWay
from onward.runs.follow import Progress


def link_to(work: IssueWork, pull: Pull) -> Finding:
    return _task_pull.link_to(work.forge, pull)


def for_landing(choices: Choices) -> Choices:
    """Return the choices without those that are about the issue's folder or its reviewer."""
    return replace(choices, folder=None, agent=None, model=None)


def publish(
    work: IssueWork,
    name: str,
    pull: Pull | None,
    way: LandingWay,
    choices: Choices,
    tell: Tell,
    progress: Progress,
) -> Published:
    """Check and push the work, open or update its pull request, and move the issue to review."""
    return open_pull(work.home, work.tracker, name, pull, way, for_landing(choices), tell, progress)


def remote_tip(work: IssueWork, branch: str | None) -> str | None:
    return _task_pull.remote_tip(work.main, work.tracker.remote, branch)
