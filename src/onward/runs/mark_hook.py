"""The program that an agent's hook runs to note the tree around a test. The test waits for it.

python -m onward.runs.mark_hook STATE_DIR TASK_ID CALL before|after < COMMAND
"""

import os
import sys
from pathlib import Path

from onward.evidence.tree_marks import Marks, is_worth_marking
from onward.evidence.trees import task_trees
from onward.model.task import Task
from onward.store.registry import Registry
from onward.system.home import Home


def main(state: str, task_id: str, call: str, phase: str) -> None:
    line, home = sys.stdin.buffer.read().decode(), Home(Path(state), Path(os.devnull), {})
    with Registry(home) as registry:
        task = registry.task_by_id(task_id)
    if is_worth_marking(line) or _runs_a_project_runner(home, task, line):
        marks = Marks(home.task_dir(task.id))
        marks.take(task_trees(home, task), call, "before" if phase == "before" else "after")


def _runs_a_project_runner(home: Home, task: Task, line: str) -> bool:
    from onward.evidence.project_runners import use_runners_of_task

    use_runners_of_task(home, task)
    return is_worth_marking(line)


if __name__ == "__main__":
    main(*sys.argv[1:])
