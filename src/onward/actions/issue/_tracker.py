"""A repository's forge, and the tasks here that work on its issues."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onward.forges.cards import Card
from onward.forges.finding import NoForgeError, find_forge
from onward.forges.tracker import Tracker
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.issue import IssueLink, IssueReport, number_in
from onward.model.remedies import Placeholder, Remedy
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import answer, find_repository, require_repository
from onward.system.home import Home
from onward.worktrees.checkouts import main_checkout, remote_for


def tracker_for(home: Home, root: Path, remote: str | None = None) -> Tracker:
    remote = remote or remote_for(root, None)
    if remote is None:
        raise NoForgeError(
            f"{root} has no remote, or several and no `origin`.", "Add the forge as `origin`."
        )
    url = answer(root, "remote", "get-url", "--", remote)
    return Tracker(find_forge(home, url, root, remote), remote)


def tracker_if_any(home: Home, root: Path, remote: str | None = None) -> Tracker | None:
    with suppress(NoForgeError):
        return tracker_for(home, root, remote)
    return None


def tasks_by_issue(registry: Registry, tracker: Tracker) -> dict[int, Task]:
    return by_issue(registry.tasks(), tracker.is_ours)


def by_issue(tasks: list[Task], is_ours: Callable[[IssueLink], bool]) -> dict[int, Task]:
    """Map issue numbers to their tasks, preferring an open task where there are several.

    A task is left out if its receiver has taken it, or if its clone is gone.
    """
    return {
        task.issue.number: task
        for task in sorted(tasks, key=lambda task: -list(TaskState).index(task.state))
        if task.issue and is_ours(task.issue) and not (task.sent and task.sent.acknowledged)
        if Path(task.project_folder).exists()
    }


def issue_named(registry: Registry, name: str) -> tuple[Tracker, int] | None:
    """Return the tracker and the issue number that `name` means, if it means an issue.

    It does if no task has that name, it is a number, and the current repository has a forge.
    """
    number = number_in(name)
    if number is None or registry.tasks_named(name) or not (here := find_repository(Path.cwd())):
        return None
    tracker = tracker_if_any(registry.home, here.root)
    return (tracker, number) if tracker else None


def task_named(registry: Registry, name: str) -> str:
    """Return the id of the task whose issue has the number `name`, or else `name` itself."""
    if issue := issue_named(registry, name):
        tracker, number = issue
        if task := tasks_by_issue(registry, tracker).get(number):
            return task.id
    return name


def issue_of(task: Task, tracker: Tracker) -> int:
    if task.issue is None or not tracker.is_ours(task.issue):
        message = f"The task {task.name} has no issue in {tracker.forge.repository}."
        raise OnwardError(
            ErrorKind.NO_ISSUE,
            message,
            "",
            Remedy.onward("File one", "issue new", task.handle, prompt=Placeholder("TITLE")),
            Remedy.retry("Use git alone", via="git"),
        )
    return task.issue.number


def main_of(folder: Path | None) -> Path:
    return main_checkout(require_repository(typed_path(folder or Path.cwd()), "an issue"))


def reported(tracker: Tracker, card: Card, task: Task | None) -> IssueReport:
    return replace(card.report(tracker.forge), task=task.handle if task else None)
