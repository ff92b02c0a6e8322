"""superwork's worktree hooks: scripts in the main checkout's `.spx` folder."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from onward.model.errors import ErrorKind, OnwardError
from onward.model.task import Task
from onward.model.text import one_line
from onward.model.verdict import Finding
from onward.system.commands import run_command
from onward.system.files import UnfitFileError, read_bounded
from onward.worktrees.environment import task_environment, worktree_variables

POST_CREATE = "worktree-post-create.sh"
PRE_REMOVE = "worktree-pre-remove.sh"
MAX_BYTES = 30_000
SECONDS = 30


class Hook(NamedTuple):
    file: Path
    script: str


def hook_file(main: Path, name: str) -> Path:
    return main / ".spx" / name


def read_hook(main: Path, name: str) -> Hook | None:
    file = hook_file(main, name)
    try:
        script = read_bounded(file, MAX_BYTES).decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (UnfitFileError, UnicodeDecodeError) as error:
        advice = f"A hook is a bash script in UTF-8, of up to {MAX_BYTES:,} bytes."
        raise OnwardError(
            ErrorKind.BAD_SETTINGS, f"{file} cannot be used: {error}.", advice
        ) from error
    return Hook(file, script.replace("\r\n", "\n").replace("\0", ""))


def run_hook(hook: Hook, task: Task, env: Mapping[str, str], logs: Path) -> Finding | None:
    """Run the script that the user trusted, even if its file has changed since.

    Return a finding if it fails. That is only a warning.
    """
    variables = worktree_variables(task)
    # Run it from its file if possible, so that it can find its neighbours through BASH_SOURCE.
    unchanged = hook.file.is_file() and hook.file.read_bytes() == hook.script.encode()
    result = run_command(
        shlex.join(["bash", *(() if unchanged else ("-c", hook.script)), str(hook.file)]),
        Path(variables["WORKTREE_PATH"]),
        task_environment(env, task) | variables,
        SECONDS,
        logs / f"{hook.file.stem}.log",
    )
    said = f"{hook.file.name} {result.outcome}: {one_line(result.output, 300)}"
    return None if result.passed else Finding("hook_failed", said)
