"""What a person should know beside any verdict."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from onward.evidence.calls import Call
from onward.evidence.crossing.splicing import FileRole
from onward.evidence.workspace import Workspace
from onward.model.task import Task
from onward.model.text import some
from onward.model.verdict import FileChange, Finding
from onward.settings.files import PROJECT_FILE
from onward.system.files import typed_path
from onward.system.git import GitError

_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|__snapshots__)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+)$|[._](test|spec)\.\w+$"
)


def about_changes(
    changes: tuple[FileChange, ...], task: Task, workspace: Workspace
) -> Iterator[Finding]:
    """Yield a finding for an empty diff, for changed tests, and for changed configuration.

    New tests are no finding: they cannot make a failing test pass. New configuration can.
    """
    if not changes:
        yield Finding("empty_diff", "The agent changed no files.")
        return
    roles = _roles(task, workspace)
    setup = [
        each
        for each in changes
        if FileRole.CONFIGURATION in (roles.get(each.path), roles.get(each.renamed_from or ""))
        or posixpath.basename(each.path) == PROJECT_FILE
    ]
    tests = [
        each
        for each in changes
        if each.change != "added"
        and each not in setup
        and (each.renamed_from or each.path) in roles
    ]
    if tests:
        yield Finding("tests_edited", f"Tests were changed: {_listed(tests)}.")
    if setup:
        yield Finding(
            "checks_edited", f"Files that configure the checks were changed: {_listed(setup)}."
        )


def _roles(task: Task, workspace: Workspace) -> dict[str, FileRole]:
    from onward.evidence.crossing.test_files import changed_roles

    before, after = workspace.tracked.base_tree, workspace.tree
    with suppress(GitError):  # the agent may have wrecked the repository
        return changed_roles(task, workspace.trees, before, after) if before and after else {}
    return {}


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def written_outside(calls: Iterable[Call], task: Task) -> list[str]:
    typed = (path for call in calls for path in call.written() if "\0" not in path)
    written = (typed_path(path, task.folder) for path in typed)
    ours = (task.folder, task.handoff_dir)
    outside = [str(path) for path in written if not any(map(path.is_relative_to, ours))]
    return list(dict.fromkeys(outside))


def _listed(changes: list[FileChange]) -> str:
    return some([f"{each.path} ({each.described})" for each in changes], 20)
