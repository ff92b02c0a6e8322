"""Files that hold the checks' settings beside other things, such as a project's dependencies."""

import configparser
import copy
import io
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from onward.evidence.crossing.check_commands import CheckCommands
from onward.evidence.crossing.splicing import FileRole
from onward.evidence.project_scripts import PACKAGE_MANAGERS

Table = dict[str, Any]
Keys = tuple[str, ...]  # the way to a setting. As a pattern, each key may have wildcards

_PYTHON_TOOLS = (
    "pytest* coverage tox nox ruff mypy pyright basedpyright ty pyrefly black isort flake8 pylint* "
    "pycodestyle pydocstyle bandit codespell vulture importlinter deptry interrogate"
).split()
_PYTHON_SCRIPTS = {
    "poe": ("poe", "tasks"),
    "pdm": ("pdm", "scripts"),
    "task": ("taskipy", "tasks"),
    "hatch": ("hatch", "envs", "*", "scripts"),
}
_NODE_TOOLS = "jest mocha ava tap c8 nyc eslintConfig eslintIgnore prettier xo standard".split()
_TYPESCRIPT_OPTIONS = "*[sS]trict* no* skip* checkJs allowUn* exact* useUnknown* suppress*".split()
_CARGO = (
    "lints workspace.lints workspace.default-members test package.autotests lib.test lib.doctest "
    "lib.harness profile.test profile.dev.overflow-checks profile.dev.debug-assertions"
).split()
_STARTS_SCRIPTS = (*PACKAGE_MANAGERS, "run-s", "run-p", "npm-run-all", "turbo", "lerna", "nx")


def is_tsconfig(path: str) -> bool:
    return bool(re.search(r"(^|/)[jt]sconfig(\.[\w-]+)*\.json$", path))


def without_settings(path: str, text: str) -> str:
    """Return what a file says besides the checks' settings, in a form that is fit to compare."""
    splicer = settings_splicer(path, None)
    return splicer.rest(text) if splicer else text


def settings_splicer(path: str, commands: CheckCommands | None) -> "_Settings | None":
    """Return the splicer for such a file. Without `commands`, it counts no script as a setting."""
    if is_tsconfig(path):
        options = (("compilerOptions", name) for name in _TYPESCRIPT_OPTIONS)
        return _Settings(_JSON, [("include",), ("exclude",), ("files",), ("extends",), *options])
    match posixpath.basename(path):
        case "pyproject.toml":
            return _Settings(_TOML, list(_pyproject_keys(commands)))
        case "package.json":
            return _Settings(_JSON, list(_package_keys(commands)))
        case "Cargo.toml":
            return _Settings(_TOML, [tuple(keys.split(".")) for keys in _CARGO])
        case "setup.cfg":
            tools = (f"{tool}{rest}" for tool in _PYTHON_TOOLS for rest in ("", "[:.-]*"))
            sections = ("tool:pytest", "testenv*", *tools)
            return _Settings(_INI, [(section,) for section in sections])
        case "tox.ini":
            return _Settings(_INI, [("*", "*")], kept=("deps", "extras", "dependency_groups"))
        case "mise.toml" | ".mise.toml" if commands:
            words = (word for call in commands.calls_of("mise") for word in call[1:])
            return _Settings(_TOML, [("tasks", word) for word in words])
    return None


def _pyproject_keys(commands: CheckCommands | None) -> Iterator[Keys]:
    yield from (("tool", tool) for tool in _PYTHON_TOOLS)
    yield from (("project", "entry-points", "pytest11"), ("tool", "poetry", "plugins", "pytest11"))
    words = commands.text.split() if commands else []
    for program, keys in _PYTHON_SCRIPTS.items():
        if program in words:
            yield from (("tool", *keys, word.rpartition(":")[2]) for word in words)


def _package_keys(commands: CheckCommands | None) -> Iterator[Keys]:
    yield from ((tool,) for tool in _NODE_TOOLS)
    for call in commands.calls_of(*_STARTS_SCRIPTS) if commands else ():
        for word in call[1 : call.index("--") if "--" in call else None]:
            name = "test" if word in ("t", "tst") else word
            yield from (("scripts", f"{when}{name}") for when in ("", "pre", "post"))


class _Format(NamedTuple):
    read: Callable[[str], Any]
    write: Callable[[Table, str], str]  # also given a text whose style it may follow


class _Settings:
    """The settings of a file that the patterns name, except those whose last key is `kept`."""

    role = FileRole.CONFIGURATION

    def __init__(self, form: _Format, patterns: list[Keys], kept: Keys = ()) -> None:
        self._form, self._patterns, self._kept = form, patterns, kept

    def differs(self, old: str, new: str) -> bool:
        before, after = self._read(old), self._read(new)
        if before is None:  # mending a file that no tool could read is the work itself
            return False
        return after is None or self._settings(before) != self._settings(after)

    def graft(self, source: str, onto: str) -> str:
        theirs, ours = self._read(source), self._read(onto)
        if theirs is None or ours is None or not onto:
            return source
        if self._without_settings(ours) == self._without_settings(theirs):
            return source
        result = copy.deepcopy(ours)
        wanted = self._settings(theirs)
        for keys in self._settings(ours).keys() - wanted.keys():
            _remove(result, keys)
        for keys, value in wanted.items():
            _put(result, keys, value)
        return self._form.write(result, onto)

    def rest(self, text: str) -> str:
        table = self._read(text)
        return text if table is None else repr(self._without_settings(table))

    def _read(self, text: str) -> Table | None:
        return _read(self._form, text)

    def _settings(self, table: Table) -> dict[Keys, Any]:
        found = (each for pattern in self._patterns for each in _matching(table, pattern))
        return {keys: value for keys, value in found if keys[-1] not in self._kept}

    def _without_settings(self, table: Table) -> Table:
        rest = copy.deepcopy(table)
        for keys in self._settings(table):
            _remove(rest, keys)
        return rest


class SettingsFile:
    """A TOML, JSON or INI file, to read and edit. Any other file has no settings."""

    def __init__(self, path: str, text: str) -> None:
        self._form, self._text = _FORMATS.get(posixpath.splitext(path)[1]), text
        table = _read(self._form, text) if self._form else None
        self.table, self.is_readable, self._is_edited = table or {}, table is not None, False

    def get(self, keys: Keys) -> Any:
        value: Any = self.table
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def named(self, names: Keys) -> list[tuple[Keys, Any]]:
        """Return the settings that have one of these names, in whichever table they are."""
        patterns = ((*"*" * depth, name) for name in names for depth in range(4))
        return [each for pattern in patterns for each in _matching(self.table, pattern)]

    def put(self, keys: Keys, value: Any) -> None:
        _put(self.table, keys, value)
        self._is_edited = True

    def remove(self, keys: Keys) -> Any:
        """Remove a setting, and return its value."""
        value, self._is_edited = self.get(keys), True
        _remove(self.table, keys)
        return value

    def text(self) -> str:
        if self._form and self.is_readable and self._is_edited:
            return self._form.write(self.table, self._text)
        return self._text


def _read(form: _Format, text: str) -> Table | None:
    try:
        table = form.read(text) if text.strip() else {}
    except (ValueError, RecursionError, configparser.Error):
        return None
    return table if isinstance(table, dict) else None


def _matching(value: Any, pattern: Keys, way: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if not pattern:
        yield way, value
    elif isinstance(value, dict):
        for key in (key for key in value if fnmatchcase(key, pattern[0])):
            yield from _matching(value[key], pattern[1:], (*way, key))


def _remove(table: Table, keys: Keys) -> None:
    """Remove a setting, and the tables that this leaves empty."""
    if keys[1:]:
        _remove(table[keys[0]], keys[1:])
    if not (keys[1:] and table[keys[0]]):
        del table[keys[0]]


def _put(table: Table, keys: Keys, value: Any) -> None:
    for key in keys[:-1]:
        if not isinstance(table.get(key), dict):
            table[key] = {}
        table = table[key]
    table[keys[-1]] = value


def _write_toml(table: Table, _: str) -> str:
    import tomlkit

    return tomlkit.dumps(table)


def _read_json(text: str) -> Any:
    """Read JSON that may have comments and trailing commas, as a `tsconfig.json` may."""
    for extra in (r"//.*|/\*(?s:.*?)\*/", r",(?=\s*[]}])"):
        text = re.sub(rf'("(?:\\.|[^"\\])*")|{extra}', lambda found: found[1] or "", text)
    return json.loads(text)


def _write_json(table: Table, like: str) -> str:
    indent = re.search(r"\n([ \t]+)", like)
    return json.dumps(table, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"


class _IniParser(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr


def _read_ini(text: str) -> Table:
    parser = _IniParser(default_section="", strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _write_ini(table: Table, _: str) -> str:
    parser, text = _IniParser(default_section=""), io.StringIO()
    parser.read_dict(table)
    parser.write(text)
    return text.getvalue()


_TOML = _Format(tomllib.loads, _write_toml)
_JSON = _Format(_read_json, _write_json)
_INI = _Format(_read_ini, _write_ini)
_FORMATS = {".toml": _TOML, ".json": _JSON, ".ini": _INI, ".cfg": _INI}
