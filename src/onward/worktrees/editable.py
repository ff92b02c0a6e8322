"""Noticing that Python would import the main checkout's code, and not the worktree's."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Struct

from onward.model.task import Task
from onward.model.verdict import Finding
from onward.model.worktree import Worktree
from onward.system.files import typed_path
from onward.worktrees.environment import task_environment

# These commands create and use a virtual environment inside the folder.
_ISOLATING = ("uv run", "tox", "nox")


class _Origin(Struct):
    """An installed package's `direct_url.json`."""

    url: str
    dir_info: dict[str, bool] = {}


def wrong_code_warning(task: Task, worktree: Worktree, env: Mapping[str, str]) -> Finding | None:
    root, main, env = Path(worktree.path), Path(worktree.main), task_environment(env, task)
    search = [typed_path(each, task.folder) for each in _split(env.get("PYTHONPATH", ""))]
    isolated = task.options.checks and all(c.startswith(_ISOLATING) for c in task.options.checks)
    if isolated or any(path.is_relative_to(root) for path in search):
        return None
    sources = {"PYTHONPATH": search}
    if prefix := _python_prefix(env):
        sources[f"an editable install in {prefix}"] = list(_editable_sources(prefix))
    for how, paths in sources.items():
        for path in paths:
            if path.is_relative_to(main) and not path.is_relative_to(root):
                return Finding(
                    "wrong_code",
                    f"The checks may test the wrong code: Python imports {path} through {how}. "
                    'In .onward.toml, set setup = "uv sync" and env.PATH = "$PWD/.venv/bin:$PATH", '
                    'or env.PYTHONPATH = "$PWD/src".',
                )
    return None


def _split(search_path: str) -> list[str]:
    return [each for each in search_path.split(os.pathsep) if each]


def _python_prefix(env: Mapping[str, str]) -> Path | None:
    """Return the virtual environment that the task's Python uses.

    That is the first on PATH if it is in the task's folder, else the active one, else the first.
    """
    python = shutil.which("python3", path=env.get("PATH"))
    on_path = Path(python).absolute().parents[1] if python else None
    if on_path and on_path.is_relative_to(env["PWD"]):
        return on_path
    active = env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")
    return Path(active) if active else on_path


def _editable_sources(prefix: Path) -> Iterator[Path]:
    for packages in prefix.glob("lib/python*/site-packages"):
        for file in packages.glob("*.dist-info/direct_url.json"):
            with suppress(OSError, msgspec.DecodeError):
                origin = msgspec.json.decode(file.read_bytes(), type=_Origin)
                if origin.dir_info.get("editable"):
                    yield typed_path(unquote(urlsplit(origin.url).path))
        for file in packages.glob("*.pth"):
            with suppress(OSError):
                lines = file.read_text(errors="replace").splitlines()
                paths = (typed_path(line) for line in lines if line.startswith("/"))
                yield from (path for path in paths if not path.is_relative_to(prefix))
