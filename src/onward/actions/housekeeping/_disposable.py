"""Finding the logs and caches of closed tasks, which no command needs again."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from onward.agents import AGENTS
from onward.model.entries import BaselineTaken, LandingTried, LandingUndone, VerdictGiven
from onward.model.history import last
from onward.model.housekeeping import Stored
from onward.model.task import Task
from onward.model.verdict import CheckResult
from onward.model.worktree import Stage
from onward.runs.handoff_dir import DIFF_FILE
from onward.sessions.copies import Copy
from onward.system.disk_usage import bytes_in, entries_in
from onward.system.home import Home
from onward.worktrees.spare.place import SPARE

# Logs of commands that ran outside any run, such as `20260314-090200-a1b2c3-setup`.
_LOOSE_LOGS = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}-[a-z]+")


def disposable(home: Home, task: Task) -> list[Stored]:
    """Return the logs and caches of a closed task that are still on disk."""
    folder = home.task_dir(task.id)
    logs = [*_log_folders(home, task), *folder.glob("*.log")]
    caches = [folder / DIFF_FILE, *_spare_sessions(home, task)]
    caches += [] if _needs_its_snapshots(task) else [folder / "trees"]
    return [
        *(Stored("logs", str(path), task.handle, bytes_in(path)) for path in logs if path.exists()),
        *(Stored("cache", str(p), task.handle, bytes_in(p)) for p in caches if p.exists()),
        *spare_checkouts(home, task),
    ]


def spare_checkouts(home: Home, task: Task) -> list[Stored]:
    """Return the task's spare checkout, and one whose removal was cut short."""
    folders = sorted(filter(Path.is_dir, home.task_dir(task.id).glob(f"{SPARE}*")))
    return [Stored("cache", str(folder), task.handle, bytes_in(folder)) for folder in folders]


def unowned_logs(home: Home, staying: Iterable[Task], cutoff: float) -> Iterator[Stored]:
    """Yield the logs that no history names, such as those of a set-up.

    Nothing says whose they are, so only those from before every task that stays are yielded.
    """
    before = min([cutoff, *(entry.at for task in staying for entry in task.history.own[:1])])
    for folder in entries_in(home.state / "runs"):
        with suppress(FileNotFoundError):
            if _LOOSE_LOGS.fullmatch(folder.name) and _last_written(folder) < before:
                yield Stored("logs", str(folder), None, bytes_in(folder))


def _last_written(folder: Path) -> float:
    return max(path.lstat().st_mtime for path in (folder, *entries_in(folder)))


def _log_folders(home: Home, task: Task) -> list[Path]:
    """Return the folders of the task's runs, and of the checks that ran outside them.

    A run with no ending keeps its folder: only its output may say which session it had.
    """
    runs = [run.id for run in task.history.own_runs if run.end]
    beside = (Path(check.log).parent.name for check in _checks(task))
    return list(map(home.run_dir, dict.fromkeys([*runs, *filter(_LOOSE_LOGS.fullmatch, beside)])))


def _checks(task: Task) -> Iterator[CheckResult]:
    for entry in task.history.own:
        if isinstance(entry, VerdictGiven):
            yield from entry.verdict.checks
        elif isinstance(entry, BaselineTaken | LandingUndone):
            yield from entry.checks


def _needs_its_snapshots(task: Task) -> bool:
    """Return whether a command could still read the snapshots of the task's files.

    `diff` does while the work is in no commit, and `undo` does for work that somebody else merged.
    """
    if task.worktree is None or task.worktree.stage is not Stage.REMOVED:
        return True
    landing = task.history.final_landing
    tried = last(task.history.own, LandingTried, lambda each: each.landing == landing)
    return bool(landing and not (tried and tried.moved_base))


def _spare_sessions(home: Home, task: Task) -> Iterator[Path]:
    """Yield the copies of sessions that their agent still has, and will not delete by itself."""
    for session in task.sessions:
        copy = Copy(home, task, session)
        if not (AGENTS[session.agent].deletes_old_sessions or copy.is_last()):
            yield copy.folder
