"""Giving a task a worktree: a new one, or its own again."""

from contextlib import suppress
from pathlib import Path

import msgspec

from onward.actions.task._chosen_options import Choices
from onward.actions.task._project_settings import take_worktree_settings
from onward.model.errors import OnwardError
from onward.model.options import Permissions
from onward.model.task import Task, default_handoff_dir
from onward.model.text import count, one_line, some
from onward.model.verdict import Finding
from onward.model.worktree import Stage, Worktree
from onward.runs import handoff_dir
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.git import Repository, answer, ask, commit_of, require_repository
from onward.worktrees import creating
from onward.worktrees.checkouts import branch_tip, main_checkout, remote_for, uncommitted
from onward.worktrees.copying import vet_patterns
from onward.worktrees.snapshots import restore_snapshot


class _Attempt(msgspec.Struct):
    """Noted before a worktree is made, since its task is stored only afterwards."""

    main: str
    path: str
    branch: str
    tip: str


def provide_worktree(registry: Registry, task: Task, choices: Choices) -> list[Finding]:
    """Its set-up is left to the caller. Until that has passed, the settings are read anew."""
    worktree = task.own_worktree
    if worktree and choices.base:
        change_base(worktree, choices.base)
    if worktree and not Path(worktree.path).exists():
        _check_out_again(worktree)
    if worktree:
        if worktree.stage is Stage.NEW:
            read_settings_again(registry, task, worktree)
        return []
    folder = Path(task.folder)
    script = _read_settings(registry, task, folder)
    repository = require_repository(folder, "a worktree")
    _undo_killed_attempt(registry, task)
    worktree, notes = _create(registry, task, repository, choices.base)
    worktree.post_create = script
    return notes


def read_settings_again(registry: Registry, task: Task, worktree: Worktree) -> None:
    folder = Path(worktree.folder_in_main)
    present = next(filter(Path.is_dir, (folder, *folder.parents)))
    worktree.post_create = _read_settings(registry, task, present)


def _read_settings(registry: Registry, task: Task, folder: Path) -> str | None:
    """Return the script to run once it is made. A task planned at `read` has taken no checks."""
    has_checks = task.options.checks or (task.received and task.received.checks)
    checks = not has_checks and task.options.permissions is not Permissions.READ
    hook = take_worktree_settings(registry, task, folder, checks=checks)
    vet_patterns(task)
    return hook.script if hook else None


def change_base(worktree: Worktree, base: str) -> None:
    repository = require_repository(Path(worktree.main), "a worktree")
    if base == worktree.branch:
        raise OnwardError("bad_base", f"{base} is the task's own branch.", "Name another.")
    worktree.base = creating.choose_base(repository, base)[0]


def move_in(task: Task, worktree: Worktree) -> None:
    """A handoff directory that the caller chose stays where the caller will look for it."""
    old = Path(task.handoff_dir)
    Path(worktree.folder).mkdir(parents=True, exist_ok=True)
    if task.has_own_handoff_dir:
        task.handoff_dir = default_handoff_dir(worktree.folder, task.name)
    task.folder, task.worktree, task.landing = worktree.folder, worktree, None
    task.base_tree = task.first_tree = None
    handoff_dir.carry_over(old, task)


def _attempt_file(registry: Registry, task: Task) -> Path:
    return registry.home.state / "worktree-attempts" / f"{task.name.lower()}.json"


def _note_attempt(registry: Registry, task: Task, worktree: Worktree, tip: str) -> None:
    attempt = _Attempt(worktree.main, worktree.path, worktree.branch, tip)
    (file := _attempt_file(registry, task)).parent.mkdir(exist_ok=True)
    write_atomically(file, msgspec.json.encode(attempt))


def _undo_killed_attempt(registry: Registry, task: Task) -> None:
    """Or the task would find its own name taken. If this fails, it just gets another."""
    with suppress(OSError, OnwardError, msgspec.DecodeError):
        noted = msgspec.json.decode(_attempt_file(registry, task).read_bytes(), type=_Attempt)
        stored = (each.worktree for each in registry.tasks() if each.worktree)
        if not any(each.branch == noted.branch or each.path == noted.path for each in stored):
            creating.undo_if_untouched(Path(noted.main), Path(noted.path), noted.branch, noted.tip)


def _create(
    registry: Registry, task: Task, repository: Repository, base: str | None
) -> tuple[Worktree, list[Finding]]:
    """Work that `task close --remove` kept is brought back."""
    main, old = main_checkout(repository), task.worktree
    kept = task.kept_work
    base, start = creating.choose_base(repository, base or (old and old.base) or task.options.base)
    wanted = (task.issue.branch if task.issue else None) or creating.branch_for(task.name)
    branch = creating.free_branch(main, wanted)
    wanted_path = creating.path_for(task.options.worktree_template, main, branch)
    path = creating.free_path(main, wanted_path)
    subfolder = str(Path(task.folder).relative_to(repository.root))
    pushed = (
        commit_of(main, f"refs/remotes/{remote_for(main, base)}/{wanted}") if task.issue else None
    )
    tip = (kept and kept.head) or pushed or start
    start = (pushed and ask(main, "merge-base", start, pushed)) or start
    worktree = Worktree(str(path), str(main), branch, base, start, subfolder)
    behind = uncommitted(repository.root)
    _note_attempt(registry, task, worktree, tip)
    creating.add_worktree(main, path, branch, tip)
    try:
        if old and kept:
            worktree.start = old.start
            restore_snapshot(path, kept)
        else:
            task.byproducts = []
        move_in(task, worktree)
    except BaseException:
        creating.undo_worktree(main, path, branch, tip)
        raise
    origin = (
        f"the work kept in {old.kept_ref}"
        if old and kept
        else f"{wanted if pushed else base} at {_named(main, tip)}"
    )
    notes = [Finding("worktree", f"Working in {path} on {branch}, from {origin}.")]
    if taken := [str(a) for a, b in ((wanted, branch), (wanted_path, path)) if a != b]:
        notes.append(Finding("name_taken", f"Taken already, and left alone: {some(taken)}."))
    if behind:
        files = f"{count(len(behind), 'uncommitted file')} in {repository.root}"
        notes.append(Finding("stays_behind", f"Left behind, {files}: {some(behind, 20)}"))
    return worktree, notes


def _check_out_again(worktree: Worktree) -> None:
    """Its folder was deleted. What was committed is still on the branch."""
    main, path = Path(worktree.main), Path(worktree.path)
    if not branch_tip(main, worktree.branch):
        message = f"The worktree {path} is gone, and so is its branch {worktree.branch}."
        raise OnwardError("folder_missing", message, "Close the task with --remove.")
    creating.forget_worktree(main, path)
    creating.check_out_at(main, path, worktree.branch)
    Path(worktree.folder).mkdir(parents=True, exist_ok=True)
    worktree.stage, worktree.copied, worktree.bare_tree = Stage.NEW, {}, None


def _named(root: Path, commit: str) -> str:
    return one_line(answer(root, "log", "--no-show-signature", "-1", "--format=%h (%s)", commit))
