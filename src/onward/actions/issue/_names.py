"""What an issue's task, branch and plan are called."""

import re
from pathlib import Path, PurePosixPath

from onward.actions.task._new_task import free_name
from onward.forges.cards import Card
from onward.forges.tracker import Tracker
from onward.model.task import MAX_NAME, is_valid_name
from onward.redaction.known_values import known_values
from onward.redaction.labels import safe_name
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.git import commit_of
from onward.worktrees import creating
from onward.worktrees.pushing import fetch_branch

_PLAN_PATH = re.compile(r"\S+/\S+\.md")  # the paths that superwork's schema allows
_SHARED_PLAN_FOLDERS = ("", "doc", "docs", "plan", "plans", "spec", "specs")


def slug_of(card: Card, main: Path) -> str:
    """Return a short name for the issue: its plan's own folder, or else words from its title."""
    folder = PurePosixPath(card.plan or "").parent.name
    if folder.lower() not in _SHARED_PLAN_FOLDERS and is_valid_name(folder):
        return folder[: MAX_NAME - 10]
    name = safe_name(card.issue.title, known_values(main))
    return f"issue-{card.issue.number}" if name == "task" or name.isdigit() else name


def task_name_for(registry: Registry, card: Card, main: Path) -> str:
    return free_name(registry, slug_of(card, main))


def new_branch_for(card: Card, main: Path, tracker: Tracker) -> str:
    """Return a free branch name for the issue.

    The issue's number is added if the plain name is taken, as by an issue with the same title.
    A deleted branch's name stays taken, or its merged pull request would pass for the new work's.
    """

    def is_on_forge(name: str) -> bool:
        known = commit_of(main, f"refs/remotes/{tracker.remote}/{name}")
        return bool(
            known or fetch_branch(main, tracker.remote, name) or tracker.forge.pull_from(name)
        )

    wanted = creating.branch_for(slug_of(card, main))
    if creating.free_branch(main, wanted) == wanted and not is_on_forge(wanted):
        return wanted
    taken: list[str] = []
    while is_on_forge(name := creating.free_branch(main, f"{wanted}-{card.issue.number}", taken)):
        taken.append(name)
    return name


def plan_path(root: Path, given: Path) -> str | None:
    """Return a plan's path from the root, or None unless it is a Markdown file under the root.

    Anyone can edit an issue, so it must not be able to have any other file read.
    """
    path = typed_path(given, str(root))
    name = str(path.relative_to(root)) if path.is_relative_to(root) and path.is_file() else ""
    is_ours = name.startswith((".git/", ".onward/"))
    return name if _PLAN_PATH.fullmatch(name) and not is_ours else None
