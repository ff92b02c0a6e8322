"""Small helpers for tests of the ways in which people keep a repository."""

import shutil
import stat
from pathlib import Path


def shell(machine, script, cwd=None):
    done = machine.execute("bash", "-ec", script, cwd=cwd)
    assert done.code == 0, done.err
    return done.out


def succeeds(machine, *arguments, **options):
    done = machine.onward(*arguments, **options)
    assert done.code == 0, done.out
    return done


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def move_project(machine, name):
    machine.project = Path(shutil.move(machine.project, machine.root / name))


def add_submodule(machine, path="lib"):
    """Add a submodule with the file `shared.py`. Return the repository that it was cloned from."""
    library = machine.root / f"library-{path}"
    machine.write({"shared.py": "VERSION = 1\n"}, library)
    shell(machine, "git init -qb main; git add .; git commit -qm One", library)
    machine.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, path)
    machine.commit()
    return library
