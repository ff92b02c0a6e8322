"""Finding each task's project where it is now, although its record may be from before a move."""

from collections.abc import Iterator
from pathlib import Path

from onward.model.task import Task
from onward.store.names import current_folder, has_moved_to
from onward.system.git import Repository, ask, find_repository, repository_at
from onward.worktrees.checkouts import main_checkout
from onward.worktrees.moved import is_in_place


def project_folders(tasks: list[Task]) -> dict[str, Path]:
    """Return the folder of each task's project, by the task's id. Nothing is repaired or stored.

    A task that shows where its repository went also shows it for the others of that repository.
    """
    lost = [task for task in tasks if task.worktree and not is_in_place(task.worktree)]
    moves: dict[str, Path] = {}
    found: dict[str, Path] = {}
    for task, repository in _sightings(lost, tasks) if lost else ():
        if task.id not in found and task.project_folder not in moves:
            found[task.id] = main_checkout(repository)
            if not Path(task.project_folder).exists():
                moves[task.project_folder] = found[task.id]
    return {task.id: found.get(task.id) or _after(moves, task.project_folder) for task in tasks}


def _after(moves: dict[str, Path], folder: str) -> Path:
    path = Path(folder)
    return next((moves[str(old)] for old in (path, *path.parents) if str(old) in moves), path)


def _sightings(lost: list[Task], tasks: list[Task]) -> Iterator[tuple[Task, Repository]]:
    """Yield lost tasks, each with a repository that seems to be its own, the surest first."""
    linked = [(t, repository_at(Path(t.own_worktree.path))) for t in lost if t.own_worktree]
    yield from ((task, repository) for task, repository in linked if repository)
    folders = dict.fromkeys([current_folder(), *(Path(task.project_folder) for task in tasks)])
    seen = [*(each for _, each in linked), *map(find_repository, filter(None, folders))]
    known = list({each.common_dir: each for each in seen if each}.values())
    for repository in known:
        yield from ((t, repository) for t in lost if has_moved_to(repository.common_dir, t, tasks))
    closed = [task for task in lost if not task.own_worktree]
    yield from _holders(known, {t.kept_work.files: t for t in closed if t.kept_work})
    yield from _holders(known, {t.history.landing.commit: t for t in closed if t.history.landing})


def _holders(known: list[Repository], work: dict[str, Task]) -> Iterator[tuple[Task, Repository]]:
    """Yield each task with the repositories that have its commit."""
    # With `--missing`, a partial clone does not ask its remote for the commits that it lacks.
    listing = ("rev-list", "--no-walk", "--ignore-missing", "--missing=allow-any", *work, "--")
    for repository in known if work else ():
        commits = (ask(repository.root, *listing) or "").split()
        yield from ((work[commit], repository) for commit in commits if commit in work)
