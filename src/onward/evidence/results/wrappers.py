"""Wrappers for `go` and `cargo`, which limit their tests to some files, also behind `make`."""

import os
import shlex
import shutil
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

_NARROWING = Path(__file__).with_name("probes") / "narrowing.py"
_TOOLS = {".go": "go", ".rs": "cargo"}


def with_wrappers(env: Mapping[str, str], records: Path, only: Collection[str]) -> dict[str, str]:
    """Return the environment with a wrapper first on PATH, if the files are Go's or Rust's."""
    path, folder = env.get("PATH", ""), records / "bin"
    wanted = {tool for suffix, tool in _TOOLS.items() if any(f.endswith(suffix) for f in only)}
    tools = [tool for tool in wanted if shutil.which(tool, path=path)]
    if not tools or os.pathsep in str(folder):
        return dict(env)
    folder.mkdir()
    for tool in tools:
        asked = shlex.join((sys.executable, "-I", "-S", str(_NARROWING), str(records), tool))
        script = f'#!/bin/sh\nset -- "$({asked} "$@" </dev/null || echo exit 1)"\neval "$1"\n'
        (folder / tool).write_bytes(os.fsencode(script))
        (folder / tool).chmod(0o700)
    return {**env, "PATH": f"{folder}{os.pathsep}{path}"}
