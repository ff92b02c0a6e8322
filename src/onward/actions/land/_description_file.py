"""The file in which a push leaves the text for a pull request."""

from pathlib import Path

from onward.model.task import Task
from onward.model.verdict import Verdict
from onward.runs import handoff_dir
from onward.runs.commit_text import pull_request
from onward.system.files import write_atomically
from onward.system.home import Home


def write_description(home: Home, task: Task, verdict: Verdict) -> Path:
    """Write the text, and return its file.

    It stays out of a handoff directory that the caller chose, as that might be part of the work.
    """
    handoff_dir.prepare(task)
    place = task.handoff_dir if task.has_own_handoff_dir else home.task_dir(task.id)
    file = Path(place, handoff_dir.DESCRIPTION_FILE)
    write_atomically(file, pull_request(task, verdict).encode())
    return file
