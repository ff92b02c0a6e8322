"""What `init` will prove: the user's own `.onward.toml`, or else the one that it proposes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from onward.model.errors import ErrorKind, OnwardError
from onward.model.options import Permissions
from onward.model.remedies import Remedy
from onward.model.task import Task
from onward.model.verdict import Finding
from onward.settings.changes import stated_about_tests
from onward.settings.files import (
    MAX_BYTES,
    PROJECT_FILE,
    ProjectSettings,
    find_project_file,
    read_project_settings,
)
from onward.settings.toolchains.proposal import propose
from onward.settings.toolchains.text import settings_text
from onward.system.files import read_bounded
from onward.system.git import Repository, commit_of, require_repository
from onward.worktrees.checkouts import branch_tip, main_checkout
from onward.worktrees.hooks import POST_CREATE, PRE_REMOVE, Hook, read_hook


class InitPlan(NamedTuple):
    """All that the user is shown and agrees to. Nothing else runs, even if files change since."""

    file: Path
    text: str
    settings: ProjectSettings
    repository: Repository
    commit: str  # that it is proved on
    start: Path  # the folder that `init` was called in
    post_create: Hook | None
    pre_remove: Hook | None
    is_proposal: bool = False  # else it is the user's file, which is only proved and trusted
    replaces: bool = False
    tools: tuple[str, ...] = ()
    optional: frozenset[str] = frozenset()  # checks that are left out if they fail

    @property
    def hooks(self) -> list[Hook]:
        return list(filter(None, (self.post_create, self.pre_remove)))

    @property
    def is_empty(self) -> bool:
        settings = self.settings
        return self.is_proposal and not (settings.checks or settings.setup or settings.copy)


def plan_for(folder: Path, *, replacing: bool) -> InitPlan:
    repository = require_repository(folder, "`onward init`")
    main, existing = main_checkout(repository), find_project_file(folder)
    post_create, pre_remove = (read_hook(main, name) for name in (POST_CREATE, PRE_REMOVE))
    own = _own_settings(existing, replacing=replacing)
    commit = _commit(repository.root, own.base)
    about = (repository, commit, folder, post_create, pre_remove)
    if existing and not replacing:
        return InitPlan(
            existing, read_bounded(existing, MAX_BYTES).decode("utf-8-sig"), own, *about
        )
    start = (existing.parent if existing else folder).relative_to(repository.root)
    found = propose(repository.root, commit, "/".join(start.parts), main, is_fixed=bool(existing))
    file, settings = repository.root / found.folder / PROJECT_FILE, found.settings
    settings = replace(settings, base=own.base, runners=own.runners, **stated_about_tests(own))
    return InitPlan(file, settings_text(settings), settings, *about)._replace(
        is_proposal=True,
        replaces=replacing and os.path.lexists(file),
        tools=found.tools,
        optional=found.optional,
    )


def plan_if_unset(folder: Path) -> InitPlan | None:
    """Return what `init` would propose for a folder that has no settings, if it finds anything."""
    with suppress(OnwardError, OSError):
        if not find_project_file(folder):
            plan = plan_for(folder, replacing=False)
            return None if plan.is_empty else plan
    return None


def suggest_init(task: Task, folder: Path) -> Iterator[Finding]:
    """Yield a finding if a new worktree lacks a set-up or checks that `init` would find."""
    options = task.options
    is_wanted = not options.setup and options.permissions is not Permissions.READ
    if plan := plan_if_unset(folder) if is_wanted else None:
        lacks = "nothing is installed in the worktree" if plan.settings.setup else "no check runs"
        if plan.settings.setup or (plan.settings.checks and not options.checks):
            message = f"There is no {PROJECT_FILE}, so {lacks}. Run `onward init` to make one."
            yield Finding("no_settings", message)


def _own_settings(file: Path | None, *, replacing: bool) -> ProjectSettings:
    try:
        return read_project_settings(file) if file else ProjectSettings()
    except OnwardError as error:
        if replacing:
            return ProjectSettings()
        anew = Remedy.retry("Propose a new file", replace=True)
        raise OnwardError(ErrorKind.BAD_SETTINGS, str(error), error.problem.advice, anew) from error


def _commit(root: Path, base: str | None) -> str:
    if commit := (base and branch_tip(root, base)) or commit_of(root, "HEAD"):
        return commit
    raise OnwardError(
        ErrorKind.BAD_BASE,
        f"{root} has no commit yet, and a worktree starts from one.",
        "Commit the project's files, and try again.",
    )
