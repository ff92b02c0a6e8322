"""The shell commands behind `make test`, `just test`, `npm test` or a script of the project."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onward.system.files import read_bounded
from onward.system.json_files import as_text
from onward.system.programs import SHELLS, Words
from onward.worktrees.imports.node import read_manifest

_MAX_BYTES = 200_000
_RULE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_RULE = re.compile(r"^@?(\w[^:=\n]*):(?!=)(.*)\n((?:[ \t].*\n|\n)*)", re.M)
_SETTING = re.compile(r"^(export +)?(\w+) *[:?]?= *(.*)", re.M)
_REFERENCE = re.compile(r"(?<!\$)\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")


class Script(NamedTuple):
    text: str
    folder: Path


def script_behind(words: Words, folder: Path, root: Path) -> Script | None:
    """Return the shell commands that this command runs, if they can be read from the project."""
    program = Path(words[0]).name
    if program == "make" and "-C" in words[:-1]:
        at = words.index("-C")
        words, folder = words[:at] + words[at + 2 :], folder / words[at + 1]
    named = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    if program in _RULE_FILES:
        rules = next(filter(None, (_read(folder / n, root) for n in _RULE_FILES[program])), "")
        text = _recipes(rules, named)
    elif program in ("npm", "pnpm", "yarn", "bun"):
        text = _package_script(folder, [word for word in named if word != "run"])
    elif program in SHELLS:
        text = _read(folder / named[0], root) if named else ""
    else:
        text = _read(folder / words[0], root) if "/" in words[0] else ""
        text = text if re.match(r"#!.*sh\b", text) else ""
    return Script(text, folder) if text else None


def _read(file: Path, root: Path) -> str:
    with suppress(OSError, ValueError):
        if file.resolve().is_relative_to(root):
            text = read_bounded(file, _MAX_BYTES).decode("utf-8-sig")
            return text.replace("\r\n", "\n").replace("\\\n", " ") + "\n"
    return ""


def _package_script(folder: Path, named: list[str]) -> str:
    scripts = read_manifest(folder).get("scripts")
    return as_text(scripts.get(named[0])) if named and isinstance(scripts, dict) else ""


def _recipes(rules: str, targets: list[str]) -> str:
    """Return the recipes of these targets and of those that they need, as one script."""
    values, lines = {"CURDIR": "${PWD}", "MAKE": "make"}, []
    for exported, name, text in _SETTING.findall(rules):
        values[name] = _filled(text.strip("\"' ").replace("$(shell pwd)", "${PWD}"), values)
        if exported or re.search(rf"^export +{name} *$", rules, re.M):
            lines.append(f'export {name}="{values[name]}"')
    found = _RULE.findall(rules)
    wanted = targets or [names.split()[0] for names, _, _ in found[:1]]
    for line in _recipe_lines(found, wanted):
        command = _filled(line.lstrip(" \t@+-"), values).replace("$$", "$")
        lines.append(f"({command}\n)")
    return "\n".join(lines)


def _recipe_lines(rules: list[tuple[str, str, str]], targets: list[str]) -> Iterator[str]:
    for target in targets:  # the list grows
        for names, needed, recipe in rules:
            if target in names.split():
                targets += [each for each in needed.split() if each not in targets]
                yield from (line for line in recipe.splitlines() if line.strip()[:1] not in "#")


def _filled(text: str, values: dict[str, str]) -> str:
    """Fill in the file's own variables. Any other is left to the environment."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return values.get(name, f"${{{name}}}")

    return _REFERENCE.sub(value, text)
