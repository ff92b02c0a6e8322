"""Asking a check's own Python where it finds the project's modules."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from onward.system.programs import program_name, unwrap
from onward.worktrees.imports.calls import Call

_PROBE = Path(__file__).parents[1] / "python_path/onward_locate.py"
_SECONDS = 60
# These make a virtual environment of their own, and install the folder's code into it.
_ISOLATING = ("tox", "nox", "hatch", "uvx", "pre-commit")
# These do not import the project, although they may be written in Python.
_ONLY_READING = ("black", "isort", "flake8", "mypy", "pip", "codespell", "make", "just")


class Python(NamedTuple):
    """An interpreter, as a check starts it."""

    command: tuple[str, ...]
    folder: Path
    env: tuple[tuple[str, str], ...]
    searched_first: tuple[str, ...]


class Module(NamedTuple):
    name: str
    file: str
    copied_from: str | None  # the folder that pip installed it from, if not as editable


def python_of(call: Call) -> Python | None:
    """Return the Python that runs the command, or None if it seems to run none."""
    inner = unwrap(call.words)
    leading = call.words[: len(call.words) - len(inner) + 1]
    if any(program_name(word) in (*_ISOLATING, *_ONLY_READING) for word in leading):
        return None
    named = next((word for word in leading if program_name(word) == "python"), None)
    after = call.words[call.words.index(named) + 1 :] if named else ()
    flags = "".join(takewhile(lambda word: re.fullmatch(r"-[a-zA-Z]+", word), after))
    file = _find(named or inner[0], call)
    command = file and ((str(file),) if named else _interpreter_of(file, call))
    if not command:
        return None
    command += tuple(f"-{flag}" for flag in "IEsS" if flag in flags)
    has_folder = re.search("[mc]", flags) and not re.search("[IP]", flags)
    first = (str(call.folder),) if has_folder else ()
    if after and inner[-1].endswith(".py") and not re.search("[mcIP]", flags):
        first = (str((call.folder / inner[-1]).parent),)
    return Python(command, call.folder, tuple(call.env.items()), first)


def _find(program: str, call: Call) -> Path | None:
    search = call.env.get("PATH", "").split(":")
    if call.words[:2] == ("uv", "run") and "--active" not in call.words:
        search = [str(each / ".venv/bin") for each in (call.folder, *call.folder.parents)]
    path = ":".join(str(call.folder / each) for each in search)
    found = shutil.which(call.folder / program if "/" in program else program, path=path)
    return Path(found) if found else None


def _interpreter_of(script: Path, call: Call) -> tuple[str, ...] | None:
    with suppress(OSError), script.open("rb") as opened:
        start = opened.read(500).decode(errors="replace")
        line = start.partition("\n")[0][2:].split() if start.startswith("#!") else []
        for at, word in enumerate(line):
            if program_name(word) == "python" and (file := _find(word, call)):
                return (str(file), *line[at + 1 :])
        # pyenv's shims are shell scripts, and so are pip's where the path to Python is long.
        if line and ("'''exec'" in start or script.parent.name == "shims"):
            beside = script.resolve().with_name("python3")
            return (str(beside),) if beside.exists() else None
    return None


def module_names(files: Iterable[str]) -> list[str]:
    """Return the names by which the project's outermost packages and modules may be imported."""
    sources = {PurePosixPath(name) for name in files if name.endswith(".py")}
    packages = {each.parent for each in sources if each.name == "__init__.py"}
    units = (*packages, *(each.with_suffix("") for each in sources if each.stem != "__init__"))
    outermost = (each.parts for each in units if packages.isdisjoint(each.parents[:-1]))
    names = {parts[start:] for parts in outermost for start in range(len(parts))}
    return sorted(".".join(parts) for parts in names if all(map(str.isidentifier, parts)))


def find_modules(python: Python, names: list[str]) -> list[Module]:
    """Return those of the modules that this Python finds. One that cannot start finds none."""
    try:
        done = subprocess.run(
            [*python.command, "-B", _PROBE, *python.searched_first],
            cwd=python.folder,
            env=dict(python.env),
            input=json.dumps(names).encode(),
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
        return [Module(*each) for each in json.loads(done.stdout.splitlines()[-1])]
    except (OSError, ValueError, TypeError, IndexError, subprocess.SubprocessError):
        return []
