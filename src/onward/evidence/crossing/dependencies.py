"""The files that say what a project depends on, and so when its set-up must run again."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from onward.evidence.crossing import test_names
from onward.evidence.crossing.mixed_files import without_settings
from onward.system.tree_files import TreeFiles

_DEPENDENCY_FILE = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|Gemfile|environment\.ya?ml|\.python-version"
    r"|[\w.-]*(requirements|constraints)[\w.-]*\.(txt|in)|requirements/[^/]*|[\w.-]*\.lockb?"
    r"|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml"
    r"|go\.(mod|sum|work)|Cargo\.toml)$"
)
_HAS_SETTINGS = re.compile(r"(^|/)(pyproject\.toml|setup\.cfg|package\.json|Cargo\.toml)$")
# Installing a project compiles these.
_COMPILED = re.compile(r"\.(pyx|pxd|po|proto|prisma|c|cc|cpp|h|hpp|patch)$")
# Such a set-up builds or copies the project's code, which any edit then outdates.
_BUILDS = re.compile(
    r"\b(build|compile|generate|codegen|tsc|maturin)\b|--no-editable"
    r"|\bpip3? install\b(?![^;&]*\s(-e|--editable)\b)[^;&]*\s[\"']?\.(?![\w/])"
)
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")


def is_dependency_file(path: str) -> bool:
    return bool(_DEPENDENCY_FILE.search(path))


def setup_inputs(files: TreeFiles, setup: Iterable[str]) -> list[tuple[str, str]]:
    """Return the files that a set-up reads, each with a text that changes when it matters."""
    commands = "\n".join(setup)
    words = {word.rpartition("/")[2] for word in re.findall(r"[\w./-]+", commands)}
    words |= {"Makefile"} if "make" in words else set()
    builds = bool(_BUILDS.search(commands))
    return [
        (path, _version(files, path))
        for path in files
        if is_dependency_file(path)
        or _COMPILED.search(path)
        or path.rpartition("/")[2] in words
        or (builds and not test_names.is_named_like_a_test(path))
    ]


def _version(files: TreeFiles, path: str) -> str:
    if not _HAS_SETTINGS.search(path):
        return files[path].id
    text = files.text(path)
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        package = json.loads(text)
        scripts = package.get("scripts", {})
        text = json.dumps(package | {"scripts": [scripts.get(name) for name in _INSTALL_SCRIPTS]})
    return without_settings(path, text)
