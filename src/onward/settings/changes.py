"""The settings of `.onward.toml` that a task can take again, in a form that can be compared."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from onward.model.errors import OnwardError
from onward.model.options import Options
from onward.settings.files import ProjectSettings, find_project_file, read_project_settings

Lines = dict[str, tuple[str, ...]]
# The settings that decide what the checks' results count for.
ABOUT_TESTS = ("test_paths", "known_failures", "reruns")


def as_lines(settings: ProjectSettings | Options) -> Lines:
    """Return each of those settings as lines of text. One that is not set has none."""
    return {
        "checks": settings.checks,
        "setup": settings.setup or (),
        "copy": settings.copy or (),
        "env": tuple(f"{name}={text}" for name, text in settings.env.items()),
        "test_paths": settings.test_paths or (),
        "known_failures": settings.known_failures or (),
        "reruns": () if settings.reruns is None else (str(settings.reruns),),
    }


def stated_about_tests(settings: ProjectSettings) -> dict[str, Any]:
    """Return those of the settings in ABOUT_TESTS that the file has."""
    values = {name: getattr(settings, name) for name in ABOUT_TESTS}
    return {name: value for name, value in values.items() if value is not None}


def fingerprint(name: str, lines: Iterable[str]) -> str:
    """Return a short text that stands for one setting with this value."""
    return hashlib.sha256("\0".join((name, *lines)).encode()).hexdigest()[:16]


def fingerprints(folder: Path) -> tuple[str, ...]:
    """Return the fingerprints of the folder's settings, or none if its file cannot be read."""
    try:
        file = find_project_file(folder)
        settings = read_project_settings(file) if file else ProjectSettings()
    except (OnwardError, OSError):
        return ()
    return tuple(fingerprint(*each) for each in as_lines(settings).items())
