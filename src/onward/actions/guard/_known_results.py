"""What the guard knows of the checks without running them. It is quick to import."""

from pathlib import Path

from onward.actions.guard._checks import Checks
from onward.model.options import Options
from onward.model.task import Task, default_handoff_dir
from onward.model.verdict import CheckResult
from onward.settings.changes import fingerprint
from onward.store.guarded import turns_on
from onward.store.registry import Registry
from onward.system.guard_names import subject_of


def draft_task(session: str, folder: Path, options: Options) -> Task:
    subject = subject_of(session)
    return Task(
        subject, subject, str(folder), default_handoff_dir(str(folder), subject), "", options
    )


def variables_of(checks: Checks) -> str:
    return fingerprint("env", (f"{name}={text}" for name, text in checks.options.env.items()))


def passed_on(registry: Registry, checks: Checks, tree: str) -> dict[str, CheckResult]:
    """Return the checks whose latest run on these files passed, in any guarded session."""
    setting = (str(checks.folder), variables_of(checks))
    alike = (t for t in turns_on(registry, tree) if (t.checked_in, t.variables) == setting)
    latest = {check.command: check for turn in alike for check in turn.verdict.checks}
    wanted = checks.options.checks
    return {name: check for name, check in latest.items() if check.passed and name in wanted}


def has_result(check: CheckResult) -> bool:
    """Return False if the check ran out of time or could not start."""
    return check.exit_code is not None and not check.could_not_start
