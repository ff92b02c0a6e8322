"""Removing a task's worktree, after `land` or for `task close --remove`."""

from pathlib import Path

from msgspec.structs import replace

from onward.agents import AGENTS
from onward.evidence.trees import task_trees
from onward.model.errors import ErrorKind, OnwardError
from onward.model.history import TaskState
from onward.model.remedies import Placeholder, Remedy
from onward.model.role import Role
from onward.model.run import Tell
from onward.model.task import OWN_FOLDER, Session, Task
from onward.model.text import some
from onward.model.verdict import Finding
from onward.model.worktree import Stage, Worktree
from onward.runs import handoff_dir
from onward.runs.briefing import keep_copies, restore
from onward.runs.left_commands import end_left_servers
from onward.runs.run_processes import end_processes
from onward.runs.worktree_setup import Note
from onward.sessions.copies import Copy
from onward.sessions.locating import require_not_live, transcript_of
from onward.store.registry import Registry
from onward.system.files import unique_stamp
from onward.system.git import current_branch, find_repository
from onward.system.home import Home
from onward.tasks.transitions import lifecycle
from onward.terminals.owners import close_terminals
from onward.worktrees import removing
from onward.worktrees.committing import private_files
from onward.worktrees.hooks import Hook, run_hook
from onward.worktrees.ignored import sort_ignored
from onward.worktrees.kept_refs import keep_branch, keep_in_ref
from onward.worktrees.spare.place import remove_spare


def require_worktree(task: Task, purpose: str) -> Worktree:
    if task.worktree is None:
        raise OnwardError(
            ErrorKind.NO_WORKTREE,
            f"The task {task.name} works in {task.folder}, with no worktree to {purpose}.",
            "Commit its work there as usual.",
            Remedy.onward(
                "Give new work a worktree", "run", prompt=Placeholder("PROMPT"), worktree=True
            ),
        )
    return task.worktree


def clear_worktree(registry: Registry, task: Task) -> None:
    """End the processes and terminals in the task's worktree. Refuse if a session is open there.

    A brainstorm's session does not count, as it is in the main checkout.
    """
    for session in task.current_sessions:
        if session.role is not Role.BRAINSTORM:
            require_not_live(session, registry.home.env)
    for run in registry.runs(task):
        end_processes(registry, run)
    end_left_servers(registry, task)
    close_terminals(registry.home, task)


def reason_to_keep(registry: Registry, task: Task, worktree: Worktree) -> str | None:
    for other in registry.tasks():
        inside = Path(other.folder).is_relative_to(worktree.path)
        if inside and other.id != task.id and other.state is not TaskState.CLOSED:
            return f"the task {other.name} works in it"
    return removing.reason_to_keep(worktree)


def require_removable(registry: Registry, task: Task, worktree: Worktree) -> None:
    if reason := reason_to_keep(registry, task, worktree):
        message = f"The worktree {worktree.path} cannot be removed: {reason}."
        raise OnwardError(
            ErrorKind.WORKTREE_IN_USE, message, "Nothing was changed. Fix that first."
        )


def mark_closed(registry: Registry, task: Task) -> Task:
    """Close the task's terminals, copy its sessions, remove its spare checkout, and close it."""
    close_terminals(registry.home, task)
    keep_copies(registry.home, task)
    remove_spare(registry.home, task.id)
    return lifecycle.close(registry, task)


def close_and_remove_worktree(
    registry: Registry, task: Task, hook: Hook | None, tell: Tell
) -> tuple[Task, list[Finding]]:
    """Close the task and remove its worktree. Killed at any point, it can be run again."""
    assert task.worktree
    if task.worktree.stage is Stage.REMOVED:
        return mark_closed(registry, task), []
    findings = []

    def note(finding: Finding) -> None:
        findings.append(finding)
        tell("note", finding.message)

    end_left_servers(registry, task)  # such as those of the checks that `land` has just run
    worktree = _store_elsewhere(registry.home, task, task.worktree, hook, note)
    if worktree.in_use:
        task = _move_out(registry.home, task, worktree)
    worktree = replace(worktree, stage=Stage.REMOVING)
    task = mark_closed(registry, replace(task, worktree=worktree))
    removing.delete_worktree(worktree, task.id)
    removing.delete_branch(worktree)
    removed = replace(worktree, stage=Stage.REMOVED)
    return lifecycle.update_worktree(registry, task, removed), findings


def _store_elsewhere(
    home: Home, task: Task, worktree: Worktree, hook: Hook | None, note: Note
) -> Worktree:
    """Keep whatever only the worktree has. Return the worktree with those places noted."""
    root = Path(worktree.path)
    repository = find_repository(root)
    if repository and hook and worktree.in_use:
        if failure := run_hook(hook, task, home.env, home.task_dir(task.id)):
            note(failure)
    if repository:
        worktree = keep_in_ref(worktree, repository, task.name, private_files(task, root))
    elif worktree.in_use:
        worktree = keep_branch(worktree, task.name)
    # A plan that has landed still has its own branch.
    if worktree.kept_ref and not (task.lands_plan and task.history.final_landing):
        what = "The branch as it was before it landed" if task.history.final_landing else "The work"
        note(Finding("kept", f"{what} is kept in {worktree.kept_ref}."))
    return _save_ignored(home, task, worktree, note) if repository else worktree


def _save_ignored(home: Home, task: Task, worktree: Worktree, note: Note) -> Worktree:
    root = Path(worktree.path)
    carried = [Path(task.handoff_dir, name) for name in handoff_dir.CARRIED]
    ours = {*carried, Path(worktree.folder, OWN_FOLDER, ".gitignore")}
    ignored = sort_ignored(worktree)
    if names := [name for name in ignored.to_save if root / name not in ours]:
        saved = home.task_dir(task.id) / "saved" / unique_stamp()
        removing.save_files(root, names, saved)
        worktree = replace(worktree, saved=str(saved))
        message = f"Files that git ignores were saved in {saved}: {some(names, 50)}"
        note(Finding("saved", message))
    if ignored.to_drop and not task.lands_plan:  # that worktree is Onward's own
        dropped = some(ignored.to_drop, 50)
        message = f"Deleted with the worktree (caches and installed packages): {dropped}"
        note(Finding("dropped", message))
    return worktree


def _move_out(home: Home, task: Task, worktree: Worktree) -> Task:
    """Return the task in the main checkout, with its handoff and its sessions moved there."""
    old = Path(task.handoff_dir)
    folder = worktree.folder_in_main if Path(worktree.folder_in_main).is_dir() else worktree.main
    task = replace(task, folder=folder, branch=current_branch(Path(folder)))
    if old.is_relative_to(worktree.path):
        task = replace(task, handoff_dir=task.own_handoff_dir(folder))
    sessions = tuple(_refile(home, task, session) for session in task.sessions)
    pairs = zip(task.sessions, sessions, strict=True)
    renamed = {a.transcript: b.transcript for a, b in pairs if a.transcript and b.transcript}
    handoff_dir.carry_over(old, task, renamed)
    tracked = replace(task.tracked, base_tree=task_trees(home, task).snapshot())
    return replace(task, sessions=sessions, tracked=tracked)


def _refile(home: Home, task: Task, session: Session) -> Session:
    """Move a session to where its agent keeps those of the task's folder, unless it is open."""
    agent = AGENTS[session.agent]
    restore(home, task, session)
    path = transcript_of(session, home.env)
    if path and not agent.driver(session.id, home.env):
        session = replace(session, transcript=str(agent.refile(path, Path(task.folder), home.env)))
        Copy(home, task, session).renew()
    return session
