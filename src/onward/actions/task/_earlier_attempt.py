"""Setting aside the attempt that `retry` replaces, so that nothing of it is lost."""

from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from onward.actions.land._remove_worktree import clear_worktree, require_removable
from onward.actions.task._project_settings import removal_hook
from onward.evidence.trees import task_trees
from onward.model.entries import Retried
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import only
from onward.model.remedies import Placeholder, Remedy
from onward.model.role import Role
from onward.model.task import HANDOFF_FILE, OWN_FOLDER, Task
from onward.model.text import some
from onward.model.verdict import Finding
from onward.model.worktree import Snapshot, Stage, Worktree
from onward.runs import handoff_dir
from onward.store.registry import Registry
from onward.system.files import rename_durably, unique_stamp
from onward.system.git import Repository, answer, commit_of, git, is_ancestor, paths, repository_at
from onward.system.home import Home
from onward.tasks.transitions.lifecycle import configure, update_worktree
from onward.worktrees import removing
from onward.worktrees.checkouts import branch_tip
from onward.worktrees.committing import private_files
from onward.worktrees.hooks import run_hook
from onward.worktrees.ignored import sort_ignored
from onward.worktrees.snapshots import differs_from_head, snapshot_to_keep

ATTEMPT_REFS = "refs/onward/attempts"


def remove_attempt(registry: Registry, task: Task, notes: list[Finding]) -> Task:
    """Keep the worktree's work in a ref and save its ignored files. Then remove it.

    The task is left as `task close --remove` leaves one, but open. So if the caller is killed,
    `continue` brings the work back.
    """
    assert task.worktree
    if task.worktree.in_use:
        _empty_of_processes(registry, task, task.worktree, notes)
    worktree = _stored_elsewhere(registry.home, task, task.worktree)
    if worktree.stage is not Stage.REMOVED:
        worktree = replace(worktree, stage=Stage.REMOVING)
        task = configure(registry, _moved_out(task, worktree))
        removing.delete_worktree(worktree, task.id)
        if not _was_pushed(worktree):  # otherwise it stays, so that the next gets another name
            removing.delete_branch(worktree)
    if worktree.kept_ref:
        notes.append(Finding("kept", f"The earlier attempt is kept in {worktree.kept_ref}."))
    if worktree.saved:
        message = f"Its handoff and the files that git ignores are saved in {worktree.saved}."
        notes.append(Finding("saved", message))
    removed = replace(worktree, stage=Stage.REMOVED)
    return replace(task, worktree=update_worktree(registry, task, removed).worktree)


def keep_checkout(task: Task, repository: Repository, tip: str, notes: list[Finding]) -> str | None:
    """Put the state of the user's checkout in a ref, and return that. No file is changed."""
    root = repository.root
    snapshot = _trimmed(root, snapshot_to_keep(repository, private_files(task, root)))
    if is_ancestor(root, snapshot.files, tip):
        return None
    ref = _put_in_ref(task, root, snapshot.files)
    message = (
        f"The earlier attempt is kept in {ref}. Its changes are also still in {root}, where you "
        "may have edits of your own. Discard them there before you land the new attempt."
    )
    notes.append(Finding("kept", message))
    return ref


def has_changed_its_folder(home: Home, task: Task) -> bool:
    """Return whether a task with no worktree may have changed files. In doubt, it has."""
    if task.tracked.first_tree is None:
        return bool(task.sessions)
    trees = task_trees(home, task)
    changes = trees.changes(task.tracked.first_tree, trees.snapshot())
    return changes is None or any(each.path not in task.tracked.byproducts for each in changes)


def require_base_without_attempt(home: Home, task: Task, base: str, tip: str) -> None:
    """Refuse a base on which the work of a task with no worktree has been committed."""
    runs, trees = task.history.own_runs, task_trees(home, task)
    if not (runs and task.tracked.first_tree):
        return
    changes = (run.facts.changes for run in runs if run.facts.changes)
    touched = [file for each in changes for file in each.files or ()]
    worked_on = {path for file in touched for path in (file.path, file.renamed_from) if path}
    differing = trees.changes(task.tracked.first_tree, trees.of_commit(tip)) or ()
    flags = ("--no-show-signature", "--format=", "--name-only", "--no-renames", "-z")
    since = f"--max-age={int(runs[0].start.at)}"
    committed = paths(trees.root, "log", *flags, since, tip, "--")
    if files := sorted(worked_on.intersection(committed, (each.path for each in differing))):
        raise OnwardError(
            ErrorKind.BAD_BASE,
            f"{base} has new commits to files that the earlier attempt changed: {some(files)}.",
            "Nothing was changed. If they are the attempt's, make a branch from before them.",
            Remedy.retry("Name the branch to start from", base=Placeholder("BRANCH")),
        )


def set_handoff_aside(task: Task, *, is_copy: bool) -> None:
    """Give the handoff and the files beside it hidden names, so that no new session reads them.

    Copies that were only just made for a new worktree are deleted instead.
    """
    stamp = unique_stamp()
    for path in (Path(task.handoff_dir, name) for name in handoff_dir.CARRIED):
        if is_copy:
            path.unlink(missing_ok=True)
        elif path.is_file():
            rename_durably(path, path.with_name(f".{stamp}-{path.name}"))


def restore_plan(home: Home, task: Task, role: Role) -> None:
    """Put back the handoff that the planning left, as the role's first step after it found it."""
    runs = takewhile(lambda run: run.spec.role is not Role.BRAINSTORM, reversed(task.history.runs))
    began = [run for run in runs if run.spec.role is role and run.facts.steps]
    if began and began[-1].start.sender is None:
        plan = home.run_dir(began[-1].id) / "step-1" / f"earlier-{HANDOFF_FILE}"
        if plan.is_file():
            handoff_dir.put(task, HANDOFF_FILE, plan.read_bytes())


def _empty_of_processes(
    registry: Registry, task: Task, worktree: Worktree, notes: list[Finding]
) -> None:
    """End what runs in the worktree, and run its removal hook. Refuse one that must stay."""
    hook, home = removal_hook(registry, Path(worktree.main)), registry.home
    require_removable(registry, task, worktree)
    clear_worktree(registry, task)
    if hook and Path(worktree.path).is_dir():
        notes += filter(None, [run_hook(hook, task, home.env, home.task_dir(task.id))])


def _stored_elsewhere(home: Home, task: Task, worktree: Worktree) -> Worktree:
    """Store whatever only the worktree has. Return the worktree with those places noted."""
    main, root, snapshot = Path(worktree.main), Path(worktree.path), task.kept_work
    if worktree.stage is not Stage.REMOVED and (repository := repository_at(root)):
        snapshot = _trimmed(root, snapshot_to_keep(repository, private_files(task, root)))
        worktree = _with_ignored_files_saved(home, task, worktree)
    elif worktree.in_use and (tip := branch_tip(main, worktree.branch)):
        snapshot = Snapshot(tip, tip, tip)
    if snapshot is None or is_ancestor(main, snapshot.files, f"refs/heads/{worktree.base}"):
        return replace(worktree, kept=None, kept_ref=None)
    return replace(worktree, kept=snapshot, kept_ref=_put_in_ref(task, main, snapshot.files))


def _with_ignored_files_saved(home: Home, task: Task, worktree: Worktree) -> Worktree:
    root, ours = Path(worktree.path), Path(worktree.folder, OWN_FOLDER, ".gitignore")
    handoffs = (Path(task.handoff_dir, name) for name in handoff_dir.CARRIED)
    inside = (path for path in handoffs if path.is_relative_to(root) and path.is_file())
    names = {*sort_ignored(worktree).to_save, *(str(path.relative_to(root)) for path in inside)}
    if not (wanted := [name for name in names if root / name != ours]):
        return worktree
    saved = home.task_dir(task.id) / "saved" / unique_stamp()
    removing.save_files(root, wanted, saved)
    return replace(worktree, saved=str(saved))


def _trimmed(root: Path, snapshot: Snapshot) -> Snapshot:
    """Return the snapshot without commits of its own, if nothing was uncommitted."""
    if snapshot.head is None or differs_from_head(root, snapshot):
        return snapshot
    return Snapshot(snapshot.head, snapshot.head, snapshot.head)


def _put_in_ref(task: Task, main: Path, commit: str) -> str:
    """Point a ref of this attempt at the commit, and return its name. No ref is replaced."""
    ref = f"{ATTEMPT_REFS}/{task.id}/{len(only(task.history.own, Retried)) + 1}"
    if commit_of(main, ref) not in (None, commit):  # work went on after a retry was killed
        ref = f"{ref}-{commit[:8]}"
    git(main, "update-ref", ref, commit)
    return ref


def _moved_out(task: Task, worktree: Worktree) -> Task:
    """Return the task in the main checkout, where it waits for its next worktree."""
    folder = worktree.folder_in_main if Path(worktree.folder_in_main).is_dir() else worktree.main
    is_inside = Path(task.handoff_dir).is_relative_to(worktree.path)
    handoffs = task.own_handoff_dir(folder) if is_inside else task.handoff_dir
    return replace(task, folder=folder, handoff_dir=handoffs, worktree=worktree)


def _was_pushed(worktree: Worktree) -> bool:
    pattern = f"refs/remotes/*/{worktree.branch}"
    return bool(answer(Path(worktree.main), "for-each-ref", "--count=1", pattern))
