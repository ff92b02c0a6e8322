"""The runners in a repository's `.onward.toml`. They count only in a version that is trusted."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from onward.evidence.known_runners import use_project_runners
from onward.model.errors import OnwardError, explain
from onward.model.own_runner import OwnRunner
from onward.settings.files import find_project_file, read_project_settings
from onward.system.home import Home

if TYPE_CHECKING:  # it is slow to import, and `audit` of a file needs no task
    from onward.model.task import Task

_HOW_TO_TRUST = "`onward guard on` in that folder shows them and asks whether to trust them"


def use_runners_of_task(home: Home, task: Task) -> None:
    """Use the trusted runners of the task's main checkout. A worktree's own file is not read."""
    use_runners_in(home, task.worktree.folder_in_main if task.worktree else task.folder)


def use_runners_in(home: Home, folder: str | Path | None) -> str | None:
    """Use the trusted runners of this folder from now on. Return why any were left out."""
    use_project_runners(())
    try:
        is_usable = folder and Path(folder).is_absolute()
        file = find_project_file(Path(folder)) if folder and is_usable else None
        runners = read_project_settings(file).runners if file else ()
    except (OnwardError, OSError) as error:
        return explain(error).message
    except ValueError:  # a transcript may name a folder that cannot exist
        return None
    if file and runners and not _are_trusted(home, file, runners):
        return f"{file} has runners that you have not trusted. {_HOW_TO_TRUST}."
    use_project_runners(runners)
    return None


def _are_trusted(home: Home, file: Path, runners: tuple[OwnRunner, ...]) -> bool:
    """Return whether the runners are trusted in this file, or in that of the main checkout."""
    from onward.store.registry import Registry
    from onward.system.git import find_repository
    from onward.worktrees.checkouts import main_checkout

    stored = ("[runners]", *map(str, runners))
    with Registry(home) as registry:
        if registry.is_trusted(file, stored):
            return True
        file = file.parent.resolve() / file.name
        repository = find_repository(file.parent)
        if repository and file.is_relative_to(repository.root):
            file = main_checkout(repository) / file.relative_to(repository.root)
        return registry.is_trusted(file, stored)
