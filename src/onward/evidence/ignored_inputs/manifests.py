"""Which packages a project declares."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from onward.system.files import UnfitFileError, read_bounded
from onward.system.tree_files import TreeFiles
from onward.system.trees import Trees

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.(ini|toml)|noxfile\.py|Pipfile|package\.json"
    r"|[^/]*(requirements|constraints)[^/]*(/[^/]*)?\.(txt|in)|environment[^/]*\.ya?ml|pixi\.toml"
    r"|[^/]*[.-]lock(\.json|\.yaml)?|pylock[^/]*\.toml|npm-shrinkwrap\.json)$"
)


class Declared:
    """The names in the project's manifests and lock files, and in its checks and set-up."""

    def __init__(self, trees: Trees, tree: str, commands: Collection[str]) -> None:
        self._trees, self._tree, self._commands = trees, tree, "\n".join(commands)
        self._programs = set(re.findall(r"[\w.-]+", self._commands))

    @cached_property
    def text(self) -> str:
        root = self._trees.root
        names = filter(_MANIFEST.search, TreeFiles(self._trees, self._tree))
        texts = (re.sub(r"(?m)(^|\s)#.*", "", text_of(root / name)) for name in names)
        return "\n".join((self._commands, *texts))

    @cached_property
    def _names(self) -> set[str]:
        return set(map(normalised, re.findall(r"(?:@[\w.-]+/)?\w[\w.-]*", self.text)))

    def has(self, package: str) -> bool:
        return normalised(package) in self._names

    def is_run(self, program: str) -> bool:
        return program in self._programs


def normalised(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def text_of(file: Path) -> str:
    """Return a file's text, also from UTF-16, as PowerShell writes. Empty if it cannot be read."""
    with suppress(OSError, UnfitFileError):
        data = read_bounded(file, 20_000_000)
        is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return ""
