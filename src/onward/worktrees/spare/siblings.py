"""Linking what a project uses from outside its folder, such as a dependency at `../name`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from onward.system.tree_files import TreeFiles

_MANIFESTS = ("Cargo.toml", "go.mod", "go.work", "package.json", "pyproject.toml", "Makefile")


def link_siblings(spare: Path, files: TreeFiles, checks: Iterable[str]) -> None:
    root = files.trees.root
    text = "\n".join((*checks, *map(files.text, _MANIFESTS)))
    named = re.findall(r"(?<![\w./])\.\./([\w-][\w.-]*)", text)
    above = (folder / "node_modules" for folder in root.parents)  # Node looks in each of them
    for original in (*(root.parent / name for name in named), *above):
        link = spare.parent / original.name
        if os.access(original, os.R_OK) and not os.path.lexists(link):
            link.symlink_to(original)
