"""What a reviewer is asked: the task's diff, quoted in its prompt and saved in a file."""

from pathlib import Path

from onward.actions.task.diff import diff_of
from onward.evidence.trees import task_trees
from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.runs import handoff_dir
from onward.runs.onward_requests import review
from onward.system.files import write_atomically
from onward.system.home import Home


def review_request(home: Home, task: Task) -> tuple[str, str | None]:
    """Return the request, and the tree that it is about."""
    diff = diff_of(home, task)
    if not diff.changes:
        message = f"The task {task.name} has changed nothing, so there is nothing to review."
        raise OnwardError(
            ErrorKind.NO_DIFF,
            message,
            "",
            Remedy.onward("See the task's status", "status", task.handle),
        )
    handoff_dir.prepare(task)
    own = task.has_own_handoff_dir  # a directory that the caller chose might be part of the work
    file = Path(task.handoff_dir if own else home.task_dir(task.id), handoff_dir.DIFF_FILE)
    write_atomically(file, diff.patch.encode())
    return review(diff, file), task_trees(home, task).snapshot()
