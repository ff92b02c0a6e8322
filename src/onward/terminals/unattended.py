"""The environment of an agent's terminal, in which no program waits in a pager or an editor."""

import os
from collections.abc import Mapping
from pathlib import Path

from onward.system.files import write_atomically
from onward.terminals.presence import folder_of

# Each of these outranks its program's own settings, such as git's `core.pager` and `pager.log`.
_PAGERS = """PAGER GIT_PAGER MANPAGER PSQL_PAGER PSQL_WATCH_PAGER GH_PAGER GLAB_PAGER SYSTEMD_PAGER
AWS_PAGER BAT_PAGER DELTA_PAGER JJ_PAGER PERLDOC_PAGER RI_PAGER""".split()
_EDITORS = """EDITOR VISUAL FCEDIT PSQL_EDITOR GH_EDITOR SYSTEMD_EDITOR SUDO_EDITOR KUBE_EDITOR
HGEDITOR SVN_EDITOR JJ_EDITOR""".split()
_GIT_EDITORS = ("GIT_EDITOR", "GIT_SEQUENCE_EDITOR")

_PAGER_PROGRAMS = ("less", "more", "most", "pager")
_PRINT_AT_ONCE = b"""#!/bin/sh
# Stands in for a pager in agents' terminals: drops the options, and prints everything.
for word do
    shift
    case $word in -?* | +*) ;; *) set -- "$@" "$word" ;; esac
done
if [ $# = 0 ] && [ -t 0 ]; then
    echo "This terminal has no pager." >&2
    exit 1
fi
exec cat "$@"
"""


def without_pager_or_editor(env: Mapping[str, str], state: Path) -> dict[str, str]:
    """Return the environment with pagers that print at once, and editors that fail at once."""
    return {
        **env,
        **dict.fromkeys(_PAGERS, "cat"),
        **dict.fromkeys(_EDITORS, "false"),
        **{name: _failing_git_editor(name) for name in _GIT_EDITORS},
        "GIT_MERGE_AUTOEDIT": "no",  # or every merge commit would fail
        "PATH": f"{_stand_in_pagers(state)}{os.pathsep}{env.get('PATH') or os.defpath}",
    }


def _failing_git_editor(variable: str) -> str:
    return f"echo No editor here. To accept the text as it is, set {variable}=true >&2; false"


def _stand_in_pagers(state: Path) -> Path:
    """Return a folder with stand-ins for `less` and its like, which aliases and pipes name."""
    folder = folder_of(state) / "pagers"
    for each in (state, folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    for program in (folder / name for name in _PAGER_PROGRAMS):
        if not (os.access(program, os.X_OK) and program.read_bytes() == _PRINT_AT_ONCE):
            write_atomically(program, _PRINT_AT_ONCE, mode=0o700)
    return folder
