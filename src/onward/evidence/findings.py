"""What a person should know beside any verdict."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from onward.evidence.calls import Call
from onward.model.task import Task
from onward.model.text import some
from onward.model.verdict import FileChange, Finding
from onward.system.files import typed_path

_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|__snapshots__)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+)$|[._](test|spec)\.\w+$"
)
_CHECK_CONFIGURATION = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py"
    r"|package\.json|(jest|vitest|vite|eslint)\.config\.\w+|tsconfig\.json|Cargo\.toml|[Mm]akefile"
    r"|[Jj]ustfile|\.?ruff\.toml|mypy\.ini|\.coveragerc|\.onward\.toml)$"
)


def about_changes(changes: tuple[FileChange, ...], task: Task, root: Path) -> Iterator[Finding]:
    """Yield a finding for an empty diff, for changed tests, and for changed configuration.

    New tests are no finding: they cannot make a failing test pass. New configuration can.
    """
    if not changes:
        yield Finding("empty_diff", "The agent changed no files.")
    named = {word for check in task.options.checks for word in re.split(r"[\s;&|'\"]+", check)}
    scripts = {os.path.relpath(posixpath.join(task.folder, word), root) for word in named}
    setup = [each for each in changes if _CHECK_CONFIGURATION.search(each.path)]
    tests = [
        each
        for each in changes
        if each.change != "added" and each not in setup and is_test_file(each.path)
    ]
    setup += (
        each
        for each in changes
        if each.path in scripts and each not in (*tests, *setup) and _is_script(root / each.path)
    )
    if tests:
        yield Finding("tests_edited", f"Tests were changed: {_listed(tests)}.")
    if setup:
        yield Finding("checks_edited", f"What configures the checks was changed: {_listed(setup)}.")


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def written_outside(calls: Iterable[Call], task: Task) -> list[str]:
    typed = (path for call in calls for path in call.written() if "\0" not in path)
    written = (typed_path(path, task.folder) for path in typed)
    ours = (task.folder, task.handoff_dir)
    outside = [str(path) for path in written if not any(map(path.is_relative_to, ours))]
    return list(dict.fromkeys(outside))


def _is_script(path: Path) -> bool:
    return path.suffix == ".sh" or "check" in path.name or os.access(path, os.X_OK)


def _listed(changes: list[FileChange]) -> str:
    return some([f"{each.path} ({each.change})" for each in changes], 20)
