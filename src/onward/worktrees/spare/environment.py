"""The variables with which a check uses the spare checkout, and not the task's folder."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from onward.model.task import Task
from onward.worktrees.environment import task_environment

_SEARCHED = "PATH PYTHONPATH MYPYPATH NODE_PATH VIRTUAL_ENV UV_PROJECT_ENVIRONMENT GOWORK".split()
# These tools would install before each run, into packages that are only borrowed.
_NO_INSTALLS = {"UV_NO_SYNC": "1", "pnpm_config_verify_deps_before_run": "false"}


def spare_environment(
    env: Mapping[str, str], task: Task, original: Path, *, is_borrowing: bool
) -> dict[str, str]:
    """Return the environment of a task whose worktree is the spare, a copy of `original`."""
    assert task.worktree
    spare, result = Path(task.worktree.path), task_environment(env, task)
    for name in result.keys() & _SEARCHED:
        parts = result[name].split(os.pathsep)
        result[name] = os.pathsep.join(_twin(part, original, spare) for part in parts)
    if "CARGO_TARGET_DIR" in result:  # cargo would take one checkout's build for the other's
        result["CARGO_TARGET_DIR"] = str(spare.parents[1] / "target")
    return result | {"ONWARD_COPY_OF": str(original)} | (_NO_INSTALLS if is_borrowing else {})


def _twin(path: str, original: Path, spare: Path) -> str:
    place = Path(os.path.realpath(path)) if path.startswith("/") else None
    if not (place and place.is_relative_to(original)) or place.is_relative_to(spare):
        return path
    twin = spare / place.relative_to(original)
    return str(twin) if twin.exists() else path


def relocated(command: str, original: Path, spare: Path) -> str:
    """Return a command line in which each mention of `original` names the spare."""

    def new_name(found: re.Match[str]) -> str:
        before = command[: found.start()]
        is_quoted = before.count("'") % 2 or before.count('"') % 2
        return str(spare) if is_quoted else shlex.quote(str(spare))

    return re.sub(rf"(?<![\w./-]){re.escape(str(original))}(?![\w.-])", new_name, command)
