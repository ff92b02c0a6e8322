"""`check`: judge a task again, on its folder as it is now."""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.task._branch import on_current_branch, require_same_branch
from onward.actions.task._changed_settings import advice, refresh_and_set_up, refresh_remedies
from onward.actions.task._chosen_options import Choices, apply_choices
from onward.actions.task._folders import usable_folder
from onward.actions.task._inspect import Inspector
from onward.actions.task._rewritten_tests import with_rewrites_settled
from onward.actions.task._start_run import settle_checks
from onward.actions.task._task_lock import busy, task_lock
from onward.evidence.checks import init_remedies, require_started
from onward.evidence.examiner import Examiner
from onward.evidence.holds.inspection import inspect
from onward.evidence.project_runners import use_runners_of_task
from onward.model.entries import Occasion, VerdictGiven
from onward.model.receipt import Receipt
from onward.model.report import Report
from onward.model.run import State
from onward.model.task import Task
from onward.model.verdict import CheckProgress, Finding
from onward.runs.briefing import restore
from onward.runs.run_processes import run_processes
from onward.store.events import new_log_folder
from onward.store.registry import Registry
from onward.system.home import Home
from onward.tasks.observing import standing_of
from onward.tasks.standing import Standing
from onward.tasks.transitions.holds import record_inspection
from onward.tasks.transitions.lifecycle import configure
from onward.tasks.transitions.runs import record_verdict


def check_task(home: Home, name: str, choices: Choices, progress: CheckProgress) -> Report:
    """Add a new verdict, with no run. Finished work is then `done` or `rejected` by it."""
    with Registry(home) as registry:
        with task_lock(registry, name, "being checked") as (_, task):
            now = standing_of(registry, task)
            if now.run and now.run.state is State.LOST:
                if run_processes(registry, registry.run(now.run.id)):
                    raise busy(task)  # its agent may still be editing
            usable_folder(Path(task.folder))
            task = on_current_branch(task) if choices.this_branch else task
            require_same_branch(task)
            noticed: list[Finding] = []
            task = apply_choices(task, choices)
            task = refresh_and_set_up(registry, task, choices, progress, noticed.append)
            task = settle_checks(registry, task, choices)
            examiner = examiner_of_work(home, task, now, progress)
            logs = new_log_folder(home, "check")
            verdict = examiner.judge(receipt_of_work(now), logs)
            unchanged = f"The verdict has not changed. {advice(task, noticed)}"
            remedies = (*refresh_remedies(task, noticed), *init_remedies(task))
            require_started(verdict.checks, unchanged, *remedies)
            verdict = with_rewrites_settled(registry, task, verdict, logs, progress)
            run, workspace = now.work.id if now.work else None, examiner.workspace
            judged = VerdictGiven(verdict, Occasion.CHECK, run, changes=workspace.measure())
            found = inspect(home, replace(task, tracked=workspace.tracked))
            with registry.transaction():
                task = configure(registry, task)
                task = record_inspection(registry, task, found.holds, found.stashes)
                tracked = replace(workspace.tracked, stashes=found.stashes)
                task = record_verdict(registry, task, judged, tracked)
        return Inspector(registry).report(task, noticed, just_judged=True)


def examiner_of_work(home: Home, task: Task, now: Standing, progress: CheckProgress) -> Examiner:
    """Return an examiner on the session that did the work, and not on any reviewer's."""
    session = task.session_to_resume(now.work.spec.role, now.work.spec.agent) if now.work else None
    restore(home, task, session)
    use_runners_of_task(home, task)
    return Examiner(home, task, session, progress)


def receipt_of_work(now: Standing) -> Receipt | None:
    return now.work.facts.receipt if now.work else None
