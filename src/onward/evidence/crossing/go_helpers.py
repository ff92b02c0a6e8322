"""Go test helpers whose names the new code also declares, as after a move into the code.

The original tests keep their own helper under another name, so the code's version cannot bend them.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from onward.system.tree_files import TreeFiles

_SUFFIX = "AsItWas"
_NOT_CODE = r"""//.*|/\*(?s:.*?)\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_PACKAGE = re.compile(r"(?m)^package\s+(\w+)")
_FUNCTION = re.compile(r"(?m)^func\s*(?:\((?:\w+\s+|\w+(?=\*))?\*?\s*(\w+)[^)]*\)\s*)?(\w+)")
_NAMES = r"(\w+(?:, *\w+)*)"
_SINGLE = re.compile(rf"(?m)^(?:var|const|type) +{_NAMES}")
_GROUP = re.compile(r"(?ms)^(?:var|const|type) *\($(.*?)^\)")
_IMPORTS = re.compile(r"(?m)^import\s*(\([^)]*\)|.*)")
_NO_HELPER = re.compile(r"_|init|main|(Test|Benchmark|Example|Fuzz)([^a-z]\w*)?")


class _Name(NamedTuple):
    package: str
    receiver: str  # the type of which it is a method, or else empty
    name: str


def with_own_names(crossed: TreeFiles, new: TreeFiles, folder: str) -> dict[str, str]:
    """Return the new text of the original test files in a package that has such a helper."""
    tests, code = _files(crossed, folder, are_tests=True), _files(crossed, folder, are_tests=False)
    twice = (_names(tests) & _names(code)) - _names(_files(new, folder, are_tests=True))
    plain = {each.name for each in twice if not each.receiver}
    methods = {each.name for each in twice if each.receiver and each.receiver not in plain}
    # A library may call the code's version of a method such as `String`, so it must be the same.
    is_exported = any(name[0].isupper() for name in methods)
    if not twice or (is_exported and _declarations(tests, twice) != _declarations(code, twice)):
        return {}
    own = {posixpath.basename(folder), *(each.package for each in twice)}
    return {path: _renamed(text, plain | methods, own) for path, text in tests.items()}


def _files(tree: TreeFiles, folder: str, *, are_tests: bool) -> dict[str, str]:
    paths = (path for path in tree if path.endswith(".go") and posixpath.dirname(path) == folder)
    return {path: tree.text(path) for path in paths if path.endswith("_test.go") == are_tests}


def _names(files: dict[str, str]) -> set[_Name]:
    return {name for text in files.values() for name in _declared(text)}


def _declarations(files: dict[str, str], names: set[_Name]) -> set[str]:
    """Return the text that declares each of these names, without comment lines."""
    wanted = {each._replace(package="") for each in names}
    texts = (re.sub(r"(?m)^\s*//.*\n", "", text) for text in files.values())
    parts = (part for text in texts for part in re.split(r"(?m)^(?=func|var|const|type)", text))
    return {part.strip() for part in parts if wanted.intersection(_declared(part))}


def _declared(text: str) -> Iterator[_Name]:
    code = re.sub(_NOT_CODE, "", text)
    package = "".join(_PACKAGE.findall(code)[:1])
    grouped = re.findall(rf"(?m)^\t{_NAMES}", "".join(_GROUP.findall(code)))
    values = re.findall(r"\w+", " ".join((*_SINGLE.findall(code), *grouped)))
    for receiver, name in (*_FUNCTION.findall(code), *(("", name) for name in values)):
        if not _NO_HELPER.fullmatch(name):
            yield _Name(package, receiver, name)


def _renamed(text: str, names: set[str], own: set[str]) -> str:
    """Return the text with a suffix on the names, except where they are another package's."""
    imported = re.findall(r'(?m)^[\s(]*"(?:.*/)?(\w+)"', "\n".join(_IMPORTS.findall(text)))
    foreign = "".join(rf"|\b{package}\.\w+" for package in set(imported) - own)
    pattern = rf"{_NOT_CODE}{foreign}|\w+"
    return re.sub(pattern, lambda found: found[0] + _SUFFIX * (found[0] in names), text)
