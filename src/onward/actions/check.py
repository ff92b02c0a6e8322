"""`check`: judge a task again, on its folder as it is now."""

import time
from pathlib import Path

from onward.actions.choices import Choices, apply_choices
from onward.actions.starting import busy, task_lock, usable_folder
from onward.actions.status import Inspector
from onward.evidence.checks import require_started
from onward.evidence.examiner import Examiner
from onward.evidence.workspace import CheckProgress
from onward.model.report import Report
from onward.model.run import State
from onward.runs.continuity import restore
from onward.runs.leftovers import run_processes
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
            restore(home, task, task.session)
            examiner = Examiner(home, task, progress)
            run.verdict = examiner.judge(run.receipt, home.run_dir(run.id) / "recheck")
            require_started(run.verdict.checks, "The task and its verdict are as they were.")
            run.changes, run.updated = examiner.workspace.changes(), time.time()
            if run.state in (State.DONE, State.REJECTED):
                run.state = State.REJECTED if run.verdict.judgement.rejects else State.DONE
            with registry.transaction():
                registry.save_run(run, task)
                registry.save_task(task)
        return Inspector(registry).report(task, run, just_judged=True)
