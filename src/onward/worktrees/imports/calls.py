"""The programs that a check starts, each with its folder and its environment."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from onward.system.programs import unwrap
from onward.system.shell import Command, commands
from onward.worktrees.imports.recipes import script_behind

_MAX_NESTING = 3
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?([-+])((?:[^{}]|\{\w+\})*))?\}")


class Call(NamedTuple):
    words: tuple[str, ...]
    folder: Path
    env: dict[str, str]


def calls_in(
    line: str, folder: Path, env: Mapping[str, str], root: Path, depth: int = 0
) -> Iterator[Call]:
    """Yield the line's commands, and those of the scripts under `root` that they run."""
    env = dict(env) | {"PWD": str(folder)}
    found = commands(_with_known_folders(line, env), str(folder))
    if found is None:
        yield Call(("python3",), folder, env)
    for command in found or ():
        call = _call(command, folder, env)
        env |= _lasting_variables(command, call)
        if call.words:
            yield call
            script = script_behind(unwrap(call.words), call.folder, root)
            if script and depth < _MAX_NESTING:
                yield from calls_in(script.text, script.folder, call.env, root, depth + 1)


def _with_known_folders(line: str, env: Mapping[str, str]) -> str:
    """Spell out variables after `cd`, which the shell parser does not follow."""
    line = re.sub(r"\$\(pwd\)|`pwd`", "${PWD}", line)
    return re.sub(r"\bcd\s+[^\s;&|]+", lambda found: _expanded(found[0], env), line)


def _call(command: Command, folder: Path, env: Mapping[str, str]) -> Call:
    folder = Path(command.cwd or folder)
    env = dict(env) | {"PWD": str(folder)}
    words = tuple(_expanded(word, env) for word in command.words)
    launcher = command.words[: len(words) - len(unwrap(words))]
    if "env" in launcher:
        removed = launcher[1:] if {"-u", "--unset"} & set(launcher) else ()
        env = {} if "-i" in launcher else {k: v for k, v in env.items() if k not in removed}
    return Call(words, folder, _assigned(env, (*command.assignments, *launcher)))


def _lasting_variables(command: Command, call: Call) -> dict[str, str]:
    """Return the variables as the command leaves them for those after it."""
    name, *arguments = call.words or [""]
    if name == "unset":
        return dict.fromkeys(arguments, "")
    if name in ("source", ".") and arguments and arguments[0].endswith("bin/activate"):
        programs = (call.folder / arguments[0]).parent
        return {"PATH": f"{programs}{os.pathsep}{call.env.get('PATH', '')}"}
    return _assigned(call.env, command.words[1:]) if name in ("", "export") else {}


def _assigned(env: Mapping[str, str], words: Iterable[str]) -> dict[str, str]:
    result = dict(env)
    for word in words:
        if found := re.fullmatch(r"(\w+)=(.*)", word):
            result[found[1]] = _expanded(found[2], result)
    return result


def _expanded(word: str, env: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        text, other = env.get(found[1] or found[2], ""), _expanded(found[4] or "", env)
        return (text and other) if found[3] == "+" else text or other

    return _VARIABLE.sub(value, re.sub(r"^~(?=/)", "$HOME", word))
