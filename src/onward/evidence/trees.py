"""A task's tree: the content of its folder, without the handoff, the receipt or Onward's state."""

from pathlib import Path

from onward.model.task import HANDOFF_FILE, RECEIPT_FILE, Task
from onward.system.home import Home
from onward.system.trees import Trees


def task_trees(home: Home, task: Task) -> Trees:
    folder, handoff_dir = Path(task.folder), Path(task.handoff_dir)
    unseen = (handoff_dir / RECEIPT_FILE, handoff_dir / HANDOFF_FILE, home.state)
    return Trees(folder, home.task_dir(task.id) / "trees", (*unseen, *map(Path, task.pinned_files)))
