"""The program that an agent's hook runs to note the tree around a test. The test waits for it.

python -m onward.runs.mark_hook STATE_DIR TASK_ID CALL before|after < COMMAND
"""

import os
import sys
from pathlib import Path

from onward.evidence.tree_marks import Marks, is_worth_marking
from onward.evidence.trees import task_trees
from onward.store.registry import Registry
from onward.system.home import Home


def main(state: str, task_id: str, call: str, phase: str) -> None:
    if is_worth_marking(sys.stdin.buffer.read().decode()):
        home = Home(Path(state), Path(os.devnull), {})
        with Registry(home) as registry:
            task = registry.task_by_id(task_id)
        marks = Marks(home.task_dir(task.id))
        marks.take(task_trees(home, task), call, "before" if phase == "before" else "after")


if __name__ == "__main__":
    main(*sys.argv[1:])
