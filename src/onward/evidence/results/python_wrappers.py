"""Wrappers for `python` and the like, which load the probe after a script replaces PYTHONPATH."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from onward.evidence.project_scripts import SCRIPT_FILES

_PROGRAMS = ("python", "python3", "pytest", "py.test", "coverage", "uv", "poetry", "pipenv", "pdm")
_VERSIONED = re.compile(r"\bpython3\.\d+")
_SETS_THE_PATH = re.compile(r"\bPYTHONPATH\s*:*=")
_WORD = re.compile(r"[\w./-]+")
_DEPTH, _MAX_BYTES = 3, 200_000
# It takes its own folder off PATH, so that it starts the program that the script would have.
_WRAPPER = """#!/bin/sh
onward_folder={folder} onward_probes={probes} onward_rest="$PATH:" onward_path=
while [ -n "$onward_rest" ]; do
  [ "${{onward_rest%%:*}}" = "$onward_folder" ] || onward_path="$onward_path${{onward_rest%%:*}}:"
  onward_rest="${{onward_rest#*:}}"
done
export PATH="${{onward_path%:}}"
case ":$PYTHONPATH:" in
  *":$onward_probes:"*) ;;
  *) export PYTHONPATH="$onward_probes${{PYTHONPATH:+:$PYTHONPATH}}" ;;
esac
exec {program} "$@"
"""


def with_python_wrappers(
    env: Mapping[str, str], records: Path, command: str, folder: Path
) -> dict[str, str]:
    """Return the environment with wrappers first on PATH, if the check's scripts set PYTHONPATH."""
    path, place = env.get("PATH", ""), records / "python"
    scripts = "\n".join(_scripts_behind(command, folder))
    if not (path and _SETS_THE_PATH.search(scripts)) or os.pathsep in str(place):
        return dict(env)
    place.mkdir()
    given = {"folder": shlex.quote(str(place)), "probes": shlex.quote(env["ONWARD_PROBES"])}
    for program in {*_PROGRAMS, *_VERSIONED.findall(scripts)}:
        if shutil.which(program, path=path):
            (place / program).write_bytes(os.fsencode(_WRAPPER.format(program=program, **given)))
            (place / program).chmod(0o700)
    return {**env, "PATH": f"{place}{os.pathsep}{path}"}


def _scripts_behind(command: str, folder: Path) -> list[str]:
    """Return the text of the project's scripts, and of the files that they or the command name."""
    texts, latest, seen = list[str](), [f". {command}"], set[str]()
    for _ in range(_DEPTH):
        words = {word for text in latest for word in _WORD.findall(text)} - seen
        latest = [text for word in words for text in _scripts_at(folder / word)]
        texts += latest
        seen |= words
    return texts


def _scripts_at(path: Path) -> Iterator[str]:
    """Yield a script's text, or for a folder that of its Makefile and the like."""
    for file in (path, *(path / name for name in SCRIPT_FILES)):
        with suppress(OSError, ValueError):
            is_script = file.name in SCRIPT_FILES or file.suffix in ("", ".sh", ".bash", ".mk")
            if is_script and file.is_file() and 0 < file.stat().st_size < _MAX_BYTES:
                yield file.read_text("utf-8-sig")
