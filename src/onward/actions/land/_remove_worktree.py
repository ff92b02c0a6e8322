"""Removing a task's worktree, after `land` or for `task close --remove`."""

from collections.abc import Iterator
from pathlib import Path

from onward.actions.task.status import Inspector
from onward.agents import AGENTS
from onward.evidence.trees import task_trees
from onward.model.errors import OnwardError
from onward.model.report import Report
from onward.model.run import Run, Tell
from onward.model.task import OWN_FOLDER, Role, Task, TaskState, default_handoff_dir
from onward.model.text import some
from onward.model.verdict import Finding
from onward.model.worktree import Stage, Worktree
from onward.runs import handoff_dir
from onward.runs.briefing import keep_copies, restore
from onward.runs.run_processes import end_processes
from onward.sessions.copies import Copy
from onward.sessions.locating import require_not_live, transcript_of
from onward.store.registry import Registry
from onward.system.files import unique_stamp
from onward.system.git import current_branch, find_repository
from onward.system.home import Home
from onward.terminals.owners import close_terminals
from onward.worktrees import removing
from onward.worktrees.committing import private_files
from onward.worktrees.hooks import Hook, run_hook
from onward.worktrees.ignored import sort_ignored
from onward.worktrees.kept_refs import keep_branch, keep_in_ref


def require_worktree(task: Task, purpose: str) -> Worktree:
    if task.worktree is None:
        raise OnwardError(
            "no_worktree",
            f"The task {task.name} works in {task.folder}, with no worktree to {purpose}.",
            "Commit its work there as usual. A task started with --worktree has one.",
        )
    return task.worktree


def clear_worktree(registry: Registry, task: Task) -> None:
    """Of whoever works in it. A brainstorm is held in the main checkout."""
    for session in task.current_sessions:
        if session.role is not Role.BRAINSTORM:
            require_not_live(session, registry.home.env)
    for run in registry.runs(task):
        end_processes(registry, run)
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
        raise OnwardError("worktree_in_use", message, "Nothing was changed. See to that first.")


def mark_closed(registry: Registry, task: Task) -> None:
    close_terminals(registry.home, task)
    keep_copies(registry.home, task)
    task.state = TaskState.CLOSED
    with registry.transaction():
        registry.save_task(task)
        registry.save_lease(task, None)


def close_and_remove_worktree(
    registry: Registry, task: Task, worktree: Worktree, hook: Hook | None, tell: Tell
) -> list[Finding]:
    """Close the task and remove its worktree. Killed at any point, it can be run again."""
    if worktree.stage is Stage.REMOVED:
        return []
    findings = []
    for finding in _store_elsewhere(registry.home, task, worktree, hook):
        findings.append(finding)
        tell("note", finding.message)
    if worktree.in_use:
        _move_out(registry.home, task, worktree)
    mark_closed(registry, task)
    removing.delete_worktree(worktree, task.id)
    removing.delete_branch(worktree)
    worktree.stage = Stage.REMOVED
    registry.save_task(task)
    return findings


def report_with(registry: Registry, task: Task, run: Run, findings: list[Finding]) -> Report:
    report = Inspector(registry).report(task, run, just_judged=True)
    report.findings[:0] = findings
    return report


def _store_elsewhere(
    home: Home, task: Task, worktree: Worktree, hook: Hook | None
) -> Iterator[Finding]:
    root = Path(worktree.path)
    repository = find_repository(root)
    if repository and hook and worktree.in_use:
        yield from filter(None, [run_hook(hook, task, home.env, home.task_dir(task.id))])
    if repository:
        keep_in_ref(worktree, repository, task.name, private_files(task, root))
    elif worktree.in_use:
        keep_branch(worktree, task.name)
    if worktree.kept_ref:
        yield Finding("kept", f"What the base does not have is kept in {worktree.kept_ref}.")
    if repository:
        yield from _save_ignored(home, task, worktree)


def _save_ignored(home: Home, task: Task, worktree: Worktree) -> Iterator[Finding]:
    root = Path(worktree.path)
    carried = [Path(task.handoff_dir, name) for name in handoff_dir.CARRIED]
    ours = {*carried, Path(worktree.folder, OWN_FOLDER, ".gitignore")}
    ignored = sort_ignored(worktree)
    if names := [name for name in ignored.to_save if root / name not in ours]:
        worktree.saved = str(home.task_dir(task.id) / "saved" / unique_stamp())
        removing.save_files(root, names, Path(worktree.saved))
        yield Finding("saved", f"Saved in {worktree.saved}: {some(names, 50)}")
    if ignored.to_drop:
        yield Finding("dropped", f"Ignored, and removed with it: {some(ignored.to_drop, 50)}")


def _move_out(home: Home, task: Task, worktree: Worktree) -> None:
    folder, old = Path(worktree.folder_in_main), Path(task.handoff_dir)
    task.folder = str(folder if folder.is_dir() else worktree.main)
    task.branch = current_branch(Path(task.folder))
    if old.is_relative_to(worktree.path):
        task.handoff_dir = default_handoff_dir(task.folder, task.name)
    handoff_dir.carry_over(old, task, _refile_sessions(home, task))
    task.base_tree, task.assignment = task_trees(home, task).snapshot(), ""
    worktree.stage = Stage.REMOVING


def _refile_sessions(home: Home, task: Task) -> dict[str, str]:
    """Each transcript's old path, with its new one."""
    moved = {}
    for session in task.sessions:
        agent = AGENTS[session.agent]
        restore(home, task, session)
        path = transcript_of(session, home.env)
        if path and not agent.driver(session.id, home.env):
            new = str(agent.refile(path, Path(task.folder), home.env))
            moved[session.transcript or new], session.transcript = new, new
            Copy(home, task, session).renew()
    return moved
