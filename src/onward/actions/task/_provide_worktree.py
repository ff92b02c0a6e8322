"""Giving a task a worktree: a new one, or its own again."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onward.actions.land._stacked_tasks import follow_landing, require_committed
from onward.actions.land._ticks import path_in_repository, plan_of
from onward.actions.setup._init_plan import suggest_init
from onward.actions.task._branch import on_current_branch
from onward.actions.task._project_settings import take_worktree_settings
from onward.actions.task._reuse_name import used_by_namesakes
from onward.actions.task._start_run import give_port
from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Permissions
from onward.model.remedies import Remedy
from onward.model.run import Tell
from onward.model.task import Task, TrackedFiles
from onward.model.text import count, one_line, some
from onward.model.verdict import Finding, announcing
from onward.model.worktree import Stage, Worktree
from onward.runs import handoff_dir
from onward.runs.worktree_setup import prepare_worktree
from onward.settings.files import PROJECT_FILE, read_user_settings
from onward.store.events import new_log_folder
from onward.store.registry import Registry
from onward.system.files import write_atomically
from onward.system.git import Repository, answer, ask, commit_of, require_repository
from onward.tasks.transitions.lifecycle import configure
from onward.worktrees import creating
from onward.worktrees.checkouts import branch_tip, main_checkout, remote_for, uncommitted
from onward.worktrees.copying import vet_patterns
from onward.worktrees.journal import Journal
from onward.worktrees.snapshots import restore_snapshot
from onward.worktrees.sparse import reveal_work, sparse_note
from onward.worktrees.submodule_checkouts import (
    missing_submodules,
    move_submodules,
    recorded_commits,
)


class _Attempt(msgspec.Struct):
    """A record of a worktree that is about to be made. Its task is stored only afterwards."""

    main: str
    path: str
    branch: str
    tip: str


def provide_worktree(
    registry: Registry, task: Task, base: str | None
) -> tuple[Task, list[Finding]]:
    """Return a draft of the task with a worktree that exists. The caller stores it and sets it up.

    Until the set-up has passed, the project's settings are read anew each time.
    """
    if worktree := task.own_worktree:
        worktree = change_base(worktree, base) if base else worktree
        if worktree.in_use and Path(worktree.path).exists():
            creating.clear_if_half_made(Path(worktree.main), Path(worktree.path))
        worktree = worktree if Path(worktree.path).exists() else _check_out_again(task, worktree)
        task = replace(task, worktree=worktree)
        return read_settings_again(registry, task) if worktree.stage is Stage.NEW else task, []
    folder = Path(task.folder)
    task, script = _read_settings(registry, task, folder)
    repository = require_repository(folder, "a worktree")
    _undo_killed_attempt(registry, task)
    task, notes = _create(registry, task, repository, base, script)
    return task, [*notes, *suggest_init(task, folder)]


def store_new_worktree(registry: Registry, task: Task, base: str | None, tell: Tell) -> Task:
    """Give the task a worktree, with no run. The caller has the admission lock and the task's."""
    task, notes = provide_worktree(registry, task, base)
    task = configure(registry, on_current_branch(give_port(registry, task)))
    for note in notes:
        tell("note", note.message)
    return task


def set_up_now(registry: Registry, task: Task, tell: Tell) -> Task:
    """Run the worktree's set-up here, and not in a supervisor. The caller has the task's lock."""
    logs = new_log_folder(registry.home, "setup")
    return prepare_worktree(
        registry, task, logs, announcing(tell), lambda finding: tell("note", finding.message)
    )


def read_settings_again(registry: Registry, task: Task) -> Task:
    """Return a draft with the project's settings as they are now in the main checkout."""
    assert task.worktree
    worktree, folder = task.worktree, Path(task.worktree.folder_in_main)
    present = next(filter(Path.is_dir, (folder, *folder.parents)))
    task, script = _read_settings(registry, task, present)
    return replace(task, worktree=replace(worktree, post_create=script))


def _read_settings(registry: Registry, task: Task, folder: Path) -> tuple[Task, str | None]:
    """Return the task with the project's settings, and the script for a new worktree.

    A task that was planned at `read` has taken no checks yet, and takes them now.
    """
    has_checks = task.options.checks or task.offered_checks
    checks = not has_checks and task.options.permissions is not Permissions.READ
    if not (task.options.hidden_checks or task.options.permissions is Permissions.READ):
        hidden = read_user_settings(registry.home.settings).hidden_checks
        task = replace(task, options=replace(task.options, hidden_checks=hidden))
    task, hook = take_worktree_settings(registry, task, folder, checks=checks)
    vet_patterns(task)
    return task, hook.script if hook else None


def change_base(worktree: Worktree, base: str) -> Worktree:
    repository = require_repository(Path(worktree.main), "a worktree")
    if base == worktree.branch:
        raise OnwardError(ErrorKind.BAD_BASE, f"{base} is the task's own branch.", "Name another.")
    return replace(worktree, base=creating.choose_base(repository, base)[0])


def _move_in(task: Task, worktree: Worktree, earlier: TrackedFiles) -> Task:
    """Return the task in its new worktree. A handoff directory that the caller chose stays."""
    Path(worktree.folder).mkdir(parents=True, exist_ok=True)
    own = task.own_handoff_dir(worktree.folder)
    moved = replace(
        task,
        folder=worktree.folder,
        handoff_dir=own if task.has_own_handoff_dir else task.handoff_dir,
        worktree=worktree,
        tracked=TrackedFiles(byproducts=earlier.byproducts, original=earlier.original),
    )
    handoff_dir.carry_over(Path(task.handoff_dir), moved)
    return moved


def _attempt_file(registry: Registry, task: Task) -> Path:
    return registry.home.state / "worktree-attempts" / f"{task.name.lower()}.json"


def _note_attempt(registry: Registry, task: Task, worktree: Worktree, tip: str) -> None:
    attempt = _Attempt(worktree.main, worktree.path, worktree.branch, tip)
    (file := _attempt_file(registry, task)).parent.mkdir(exist_ok=True)
    write_atomically(file, msgspec.json.encode(attempt))


def _undo_killed_attempt(registry: Registry, task: Task) -> None:
    """Remove the worktree that a killed `run` left, so that its branch name is free.

    If this fails, the task just gets another name.
    """
    with suppress(OSError, OnwardError, msgspec.DecodeError):
        noted = msgspec.json.decode(_attempt_file(registry, task).read_bytes(), type=_Attempt)
        is_restoring = task.worktree is not None and task.worktree.stage is Stage.REMOVED
        others = (each for each in registry.tasks() if not (is_restoring and each.id == task.id))
        stored = (each.worktree for each in others if each.worktree)
        if not any(each.branch == noted.branch or each.path == noted.path for each in stored):
            creating.undo_if_untouched(Path(noted.main), Path(noted.path), noted.branch, noted.tip)


def _create(
    registry: Registry, task: Task, repository: Repository, base: str | None, script: str | None
) -> tuple[Task, list[Finding]]:
    """Make a worktree and move the task in. Work that `task close --remove` kept comes back."""
    main, old = main_checkout(repository), task.worktree
    kept = task.kept_work
    if old and (landing := task.history.final_landing):
        base = base or follow_landing(registry, old.main, landing).base
    base, start = creating.choose_base(repository, base or (old and old.base) or task.options.base)
    if not kept:
        require_committed(registry, main, base)
    wanted = (task.issue.branch if task.issue else None) or creating.branch_for(task.name)
    used = used_by_namesakes(registry, task, main)
    branch = creating.free_branch(main, wanted, used.branches)
    wanted_path = creating.path_for(task.options.worktree_template, main, branch)
    path = creating.free_path(main, wanted_path, used.paths)
    subfolder = str(Path(task.folder).relative_to(repository.root))
    pushed = (
        commit_of(main, f"refs/remotes/{remote_for(main, base)}/{wanted}") if task.issue else None
    )
    begun = task.lands_plan.tip if task.lands_plan and not old else pushed
    tip = (kept and kept.head) or begun or start
    start = (begun and ask(main, "merge-base", start, begun)) or start
    worktree = Worktree(str(path), str(main), branch, base, start, subfolder, post_create=script)
    if plan := plan_of(registry, task):
        worktree = replace(worktree, plan_file=path_in_repository(plan))
    behind = [name for name in uncommitted(repository.root) if Path(name).name != PROJECT_FILE]
    _note_attempt(registry, task, worktree, tip)
    creating.add_worktree(main, path, branch, tip)
    try:
        if old and kept:
            worktree = replace(worktree, start=old.start, start_squashed_as=old.start_squashed_as)
            was_at = recorded_commits(path)
            restore_snapshot(path, kept)
            move_submodules(path, main, was_at)
        reveal_work(path, worktree.start)
        task = _move_in(task, worktree, task.tracked if old and kept else TrackedFiles())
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
        message = f"Onward chose another name, because the usual one is taken: {some(taken)}."
        notes.append(Finding("name_taken", message))
    if behind:
        files = f"{count(len(behind), 'uncommitted file')} in {repository.root}"
        notes.append(Finding("stays_behind", f"Left behind, {files}: {some(behind, 20)}"))
    return task, [*notes, *missing_submodules(path), *sparse_note(path)]


def _check_out_again(task: Task, worktree: Worktree) -> Worktree:
    """Bring back a worktree whose folder was deleted. What was committed is on its branch."""
    main, path = Path(worktree.main), Path(worktree.path)
    if not branch_tip(main, worktree.branch):
        message = f"The worktree {path} is gone, and so is its branch {worktree.branch}."
        raise OnwardError(
            ErrorKind.FOLDER_MISSING,
            message,
            "",
            Remedy.onward("Close the task", "task close", task.handle, remove=True),
        )
    creating.forget_worktree(main, path)
    with Journal.at(main, worktree.branch).writing(in_checkout=False):
        creating.check_out_at(main, path, worktree.branch)
        reveal_work(path, worktree.start)
    Path(worktree.folder).mkdir(parents=True, exist_ok=True)
    return replace(worktree, stage=Stage.NEW, copied={}, bare_tree=None)


def _named(root: Path, commit: str) -> str:
    return one_line(answer(root, "log", "--no-show-signature", "-1", "--format=%h (%s)", commit))
