"""Where Node finds the project's own packages, such as those of a workspace."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from onward.system.files import read_bounded

_MAX_BYTES = 1_000_000


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return the folder's `package.json`, or nothing if that cannot be read."""
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(read := json.loads(read_bounded(folder / "package.json", _MAX_BYTES)), dict):
            return read
    return {}


def package_locations(
    root: Path, files: Iterable[str], env: Mapping[str, str]
) -> Iterator[tuple[str, Path]]:
    """Yield the name of each of the project's packages, with each real folder that it leads to."""
    folders = [(root / name).parent for name in files if f"/{name}".endswith("/package.json")]
    names = {name for each in folders if isinstance(name := read_manifest(each).get("name"), str)}
    extra = [Path(each) for each in env.get("NODE_PATH", "").split(os.pathsep) if each]
    for search in {(*_module_folders(folder), *extra) for folder in folders}:
        for name in filter(None, names):
            found = next((each / name for each in search if os.path.lexists(each / name)), None)
            if found:
                yield name, Path(os.path.realpath(found))


def _module_folders(folder: Path) -> Iterator[Path]:
    return filter(Path.is_dir, (each / "node_modules" for each in (folder, *folder.parents)))
