"""What a shell command does to files, as far as its words tell."""

import re
from itertools import pairwise

from onward.system.programs import program_name, unwrap
from onward.system.shell import Command, resolve

# Finds quickly what may write, so that other lines need not be parsed.
MENTION = re.compile(r">(?!&|\s*/dev/null)|\b(?:tee|touch|mkdir|rm|cp|mv|ln|sed -\w*i)\b")

_READERS = frozenset(
    ": [ [[ basename cat cd cmp cut date diff dirname du echo exit export false file grep head jq "
    "less ls nl popd printf pushd pwd realpath rg set sleep sort stat tail test tr tree true type "
    "uniq unset wait wc which".split()
)
_GIT_LEAVES_FILES = frozenset(
    "add blame branch commit diff grep log ls-files push rev-parse show status tag".split()
)
_WRITE_ALL = frozenset({"tee", "touch", "mkdir", "rm", "rmdir", "mv"})
_WRITE_LAST = frozenset({"cp", "ln"})
_TAKE_A_VALUE = {
    "mkdir": ("-m",),
    "touch": ("-d", "-r", "-t"),
    "cp": ("-t",),
    "ln": ("-t",),
    "sed": ("-e", "-f"),
}


def only_looks(command: Command) -> bool:
    """Return whether the program leaves files' content alone. Redirections are not considered."""
    name, *arguments = unwrap(command.words) or (":",)
    match program_name(name):
        case "git":
            return bool(arguments) and arguments[0] in _GIT_LEAVES_FILES
        case "sed":
            return not _in_place(arguments)
        case "find":
            return not any(word.startswith(("-delete", "-exec", "-ok", "-f")) for word in arguments)
    return program_name(name) in _READERS


def written_by(command: Command) -> list[str]:
    """Return the files that the command names as its targets."""
    name, *arguments = unwrap(command.words) or (":",)
    if name == "git" and arguments[:1] in (["mv"], ["rm"]):
        name, *arguments = arguments
    valued = _TAKE_A_VALUE.get(name, ())
    values = {flag: word for flag, word in pairwise(arguments) if flag in valued}
    operands = [word for word in arguments if not (word.startswith("-") or word in values.values())]
    targets = list(command.writes)
    if name in _WRITE_ALL:
        targets += operands
    elif name in _WRITE_LAST:
        targets += [values["-t"]] if "-t" in values else operands[-1:]
    elif name == "sed" and _in_place(arguments):
        targets += filter(None, operands if values else list(filter(None, operands))[1:])
    paths = (path if path.startswith("~/") else resolve(command.cwd, path) for path in targets)
    return [path for path in paths if path and not path.startswith("/dev/")]


def _in_place(arguments: list[str]) -> bool:
    return any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments)
