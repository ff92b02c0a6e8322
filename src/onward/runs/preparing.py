"""What a run does for a worktree before any token is spent."""

from onward.evidence.workspace import Workspace
from onward.model.worktree import Stage, Worktree
from onward.runs.journal import Journal
from onward.worktrees.editable import wrong_code_warning
from onward.worktrees.setup import set_up


def prepare_worktree(journal: Journal, worktree: Worktree, workspace: Workspace) -> None:
    task, env = journal.task, journal.registry.home.env
    if worktree.stage is Stage.NEW:
        if task.options.copy or task.options.setup or worktree.post_create:
            journal.log("step", "Setting up the worktree")
        worktree.bare_tree = worktree.bare_tree or workspace.trees.snapshot()
        journal.save()
        with workspace.making_byproducts(worktree.bare_tree):
            for finding in set_up(task, worktree, env, journal.directory, journal.show_check):
                journal.note(finding.kind, finding.message)
        journal.save()
    if warning := wrong_code_warning(task, worktree, env):
        journal.note(warning.kind, warning.message)
