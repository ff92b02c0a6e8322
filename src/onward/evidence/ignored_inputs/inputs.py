"""One thing outside the work that the checks may read, and that the agent has changed."""

from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

IsAgents = Callable[[float], bool]  # whether a change at that time is the agent's


class InputKind(Enum):
    FILE = auto()
    NODE_PACKAGE = auto()
    NODE_DEPENDENCY = auto()  # a Node package that another installed one needs
    PYTHON_PACKAGE = auto()
    PYTHON_START = auto()  # a `.pth` file or a program, which acts before it can be hidden


class Input(NamedTuple):
    kind: InputKind
    description: str
    paths: tuple[Path, ...]  # what to take away, to run without it
    fingerprint: str
    original: Path | None = None  # what to put in its place
    installed_in: Path | None = None  # for a package: its `node_modules` or its Python's prefix
