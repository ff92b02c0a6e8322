"""`check`: judge a task again, on its folder as it is now."""

import copy
import time
from pathlib import Path

from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._folders import usable_folder
from onward.actions.task._start_run import settle_checks
from onward.actions.task._task_lock import busy, task_lock
from onward.actions.task.status import Inspector
from onward.evidence.checks import require_started
from onward.evidence.examiner import Examiner
from onward.model.receipt import Receipt
from onward.model.report import Report
from onward.model.run import Run, State
from onward.model.task import Task
from onward.model.verdict import CheckProgress
from onward.runs.briefing import restore
from onward.runs.run_processes import run_processes
from onward.store.registry import Registry
from onward.system.home import Home


def check_task(home: Home, name: str, choices: Choices, progress: CheckProgress) -> Report:
    """No agent is started. A finished run becomes `done` or `rejected` by the new verdict."""
    with Registry(home) as registry:
        with task_lock(registry, name, "being checked") as (_, task, run):
            if run.state is State.LOST and run_processes(registry, run):
                raise busy(task)  # its agent may still be editing
            usable_folder(Path(task.folder))
            apply_choices(task, choices)
            settle_checks(registry, task, choices)
            worked_on, receipt = _before_any_review(registry, task, run)
            restore(home, worked_on, worked_on.session)
            examiner = Examiner(home, worked_on, progress)
            verdict = examiner.judge(receipt, home.run_dir(run.id) / "recheck")
            require_started(verdict.checks, "The task and its verdict are as they were.")
            run.renew_verdict(verdict, time.time())
            run.changes, task.byproducts = examiner.workspace.changes(), worked_on.byproducts
            with registry.transaction():
                registry.save_run(run, task)
                registry.save_task(task)
        return Inspector(registry).report(task, run, just_judged=True)


def _before_any_review(registry: Registry, task: Task, run: Run) -> tuple[Task, Receipt | None]:
    """The claims to judge are those of the session that did the work."""
    if not (task.review and task.is_reviewing):
        return task, run.receipt
    earlier = copy.copy(task)
    apply_choices(earlier, Choices(role=task.review.of_role))
    return earlier, registry.run(task.review.of_run).receipt
