"""The commands behind a project's scripts: those of package.json, make, just and mise.

The files are only read. Nothing is run to find out what a script does.
"""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

from onward.system.programs import Words, program_name, unwrap
from onward.system.shell import Command, commands, resolve

PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_JUSTFILES = ("justfile", "Justfile", ".justfile")
_MISE_FILES = ("mise.toml", ".mise.toml")
SCRIPT_FILES = ("package.json", *_MAKEFILES, *_JUSTFILES, *_MISE_FILES)

_RUN_NAMED_SCRIPTS = ("run-s", "run-p", "npm-run-all")
_RUN_IN_WORKSPACES = ("turbo", "lerna", "nx")
_FOLDER_FLAGS = ("--prefix", "-C", "--dir", "--cwd", "--directory")
_WORKSPACE_FLAGS = ("-w", "--workspace", "--filter", "-F", "workspace")
_ALL_WORKSPACES = ("-r", "--recursive", "-ws", "--workspaces", "workspaces")
_NOT_A_NAME = ("run", "run-script", "foreach")
_MAX_LINES = 500

Files = Mapping[str, str]  # the text of each script file, by its path from the root
Line = tuple[str, str]  # a line of shell, and the folder that it runs in


def starts_a_script(command: Command) -> bool:
    return _tool(command) in _READERS


def commands_behind(line: str, folder: str, files: Files) -> Iterator[Command]:
    """Yield the line's commands, those of each script that it starts, and so on."""
    lines = [(line, folder)]
    for text, cwd in lines:
        for command in commands(text, cwd) or ():
            yield command
            if command.cwd and starts_a_script(command) and len(lines) < _MAX_LINES:
                words = unwrap(command.words)
                behind = _READERS[_tool(command)](words, _folder(words, command.cwd), files)
                lines += [each for each in dict.fromkeys(behind) if each not in lines]


def _tool(command: Command) -> str:
    return program_name(next(iter(unwrap(command.words)), ""))


def _arguments(words: Words) -> list[str]:
    """Return the words after the program and before any `--`, with `--flag=value` as two."""
    own = words[1 : words.index("--")] if "--" in words else words[1:]
    return [part for word in own for part in (word.split("=", 1) if word[:1] == "-" else [word])]


def _folder(words: Words, cwd: str) -> str:
    named = (value for flag, value in pairwise(_arguments(words)) if flag in _FOLDER_FLAGS)
    return resolve(cwd, next(named, ".")) or cwd


def _names(words: Words) -> list[str]:
    """Return the arguments that may name a script: those that are no flag, nor a flag's value."""
    return [
        word
        for before, word in pairwise(["", *_arguments(words)])
        if before not in (*_FOLDER_FLAGS, *_WORKSPACE_FLAGS)
        and word not in (*_NOT_A_NAME, *_WORKSPACE_FLAGS, *_ALL_WORKSPACES)
        and not word.startswith("-")
    ]


def _first_file(files: Files, folder: str, names: tuple[str, ...]) -> str:
    paths = (posixpath.normpath(posixpath.join(folder, name)) for name in names)
    return next((files[path] for path in paths if path in files), "")


def _package_lines(words: Words, folder: str, files: Files) -> Iterator[Line]:
    tool, names = program_name(words[0]), _names(words)
    if tool == "bun" and words[1:2] == ("test",):  # its own runner, and no script
        return
    if tool in PACKAGE_MANAGERS:
        names = ["test" if name in ("t", "tst") else name for name in names[:1]]
    packages = [posixpath.dirname(p) or "." for p in files if p.endswith("package.json")]
    flags = {*_WORKSPACE_FLAGS, *_ALL_WORKSPACES}.intersection(_arguments(words))
    if not (flags or tool in _RUN_IN_WORKSPACES):
        above = [each for each in packages if each == "." or f"{folder}/".startswith(f"{each}/")]
        packages = sorted(above, key=lambda each: (each != ".", len(each)))[-1:]
    for package in packages:
        for name, line in _scripts(_first_file(files, package, ("package.json",))).items():
            if isinstance(line, str) and any(fnmatchcase(name, wanted) for wanted in names):
                yield line, package


def _scripts(package: str) -> dict[str, Any]:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return dict(json.loads(package)["scripts"])
    return {}


def _make_lines(words: Words, folder: str, files: Files) -> Iterator[Line]:
    """Yield the recipes of a make or just command. A prerequisite is one more such command."""
    tool = program_name(words[0])
    text = _first_file(files, folder, _JUSTFILES if tool == "just" else _MAKEFILES)
    text = _with_variables(re.sub(r"\\\n\s*", " ", text))
    rules = re.findall(r"(?m)^@?(\w[^:#\n]*):(?!:?=):?([^\n#]*).*((?:\n(?:[ \t#].*|$))*)", text)
    wanted = [name for name in _names(words) if "=" not in name]
    for targets, after, recipe in rules if wanted else rules[:1]:
        if not wanted or set(wanted).intersection(targets.split()):
            needs, _, inline = after.partition(";")
            yield from ((f"{tool} {name}", folder) for name in re.findall(r"\w[\w./-]*", needs))
            yield from ((line.lstrip(" \t@+-"), folder) for line in (inline, *recipe.split("\n")))


def _with_variables(text: str) -> str:
    """Replace `$(NAME)` and `{{name}}` by the values that the file gives them, or by nothing."""
    assigned = re.findall(r"(?m)^(?:export +)?(\w+)[ \t]*[:?]*=[ \t]*([^#\n]{0,200})", text)
    values = {"MAKE": "make"} | {name: value.strip(" \"'") for name, value in assigned}
    for _ in range(3):  # a value may use another
        text = re.sub(
            r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}",
            lambda used: values.get(used[1] or used[2], ""),
            text[:200_000],
        )
    return text


def _mise_lines(words: Words, folder: str, files: Files) -> Iterator[Line]:
    with suppress(ValueError, TypeError, KeyError, IndexError):
        task = tomllib.loads(_first_file(files, folder, _MISE_FILES))["tasks"][_names(words)[0]]
        parts = task if isinstance(task, dict) else {"run": task}
        for key, lead in (("depends", "mise run "), ("run", "")):
            given = parts.get(key, [])
            yield from ((lead + x, folder) for x in ([given] if isinstance(given, str) else given))


_READERS = {
    **dict.fromkeys((*PACKAGE_MANAGERS, *_RUN_NAMED_SCRIPTS, *_RUN_IN_WORKSPACES), _package_lines),
    "make": _make_lines,
    "just": _make_lines,
    "mise": _mise_lines,
}
