"""The Go packages and Rust crates that the work has renamed. Tests' ids and imports follow them."""

import posixpath
import re
from pathlib import PurePosixPath

from onward.evidence.crossing.mixed_files import SettingsFile
from onward.system.tree_files import TreeFiles

_GO_MODULE = re.compile(r'(?m)^module\s+"?([^\s"]+)')
_GO_IMPORTS = re.compile(r"(?m)^import\s*(\([^)]*\)|.*)")


class PackageNames:
    def __init__(self, before: TreeFiles, after: TreeFiles, places: dict[str, str]) -> None:
        """`places` has the new path of each moved file."""
        changed = before.differing(after)
        self._go: dict[str, str] = {}
        if any(path.endswith("go.mod") or path in places for path in changed):
            self._go = _go_packages(before, after, places)
        manifests = (path for path in changed if posixpath.basename(path) == "Cargo.toml")
        names = ((_crate(before, p), _crate(after, places.get(p, p))) for p in manifests)
        self._crates = {old: new for old, new in names if old and new and old != new}
        self.suffixes = (".go",) * bool(self._go) + (".rs",) * bool(self._crates)

    def in_id(self, name: str) -> str:
        """Return a test's id with the new name of its package."""
        crate, colons, rest = name.partition("::")
        if colons and crate in self._crates:
            return f"{self._crates[crate]}::{rest}"
        found = (old for old in self._go if re.match(rf"{re.escape(old)}($|\.[A-Z])", name))
        old = max(found, key=len, default="")
        return self._go.get(old, "") + name.removeprefix(old)

    def in_source(self, path: str, text: str) -> str:
        """Return a source file that imports the packages by their new names."""
        if path.endswith(".go"):
            return _GO_IMPORTS.sub(lambda found: self._in_go_imports(found[0]), text)
        crate = r"(?<![\w:])\w+(?=::)|(?<=extern crate )\w+"
        return re.sub(crate, lambda found: self._crates.get(found[0], found[0]), text)

    def _in_go_imports(self, text: str) -> str:
        return re.sub(r'"(.*?)"', lambda found: f'"{self._go.get(found[1], found[1])}"', text)


def _go_packages(before: TreeFiles, after: TreeFiles, places: dict[str, str]) -> dict[str, str]:
    """Return the new import path of each package whose files all have the same new one."""
    found: dict[str, set[str]] = {}
    for path in (path for path in before if path.endswith(".go")):
        if (new := places.get(path, path)) in after:
            found.setdefault(_go_package(before, path), set()).add(_go_package(after, new))
    single = {old: new.pop() for old, new in found.items() if len(new) == 1}
    return {old: new for old, new in single.items() if old and new and old != new}


def _go_package(files: TreeFiles, path: str) -> str:
    file = PurePosixPath(path)
    for root in file.parents:
        if module := _GO_MODULE.search(files.text(str(root / "go.mod"))):
            return str(module[1] / file.parent.relative_to(root))
    return ""


def _crate(files: TreeFiles, manifest: str) -> str:
    settings = SettingsFile(manifest, files.text(manifest))
    name = settings.get(("lib", "name")) or settings.get(("package", "name"))
    return str(name or "").replace("-", "_")
