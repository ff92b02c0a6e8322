"""Linking the folders beside a project that it reaches as `../name`, such as a path dependency."""

import re
from collections.abc import Iterable
from pathlib import Path

from onward.system.tree_files import TreeFiles

_MANIFESTS = ("Cargo.toml", "go.mod", "go.work", "package.json", "pyproject.toml", "Makefile")


def link_siblings(spare: Path, files: TreeFiles, checks: Iterable[str]) -> None:
    for text in (*checks, *map(files.text, _MANIFESTS)):
        for found in re.findall(r"(?<![\w./])\.\./([\w-][\w.-]*)", text):
            original, link = files.trees.root.parent / found, spare.parent / found
            if original.exists() and not link.exists() and not link.is_symlink():
                link.symlink_to(original)
