"""What a shell command does to files, as far as its words tell."""

import re
from pathlib import PurePosixPath

from onward.evidence.arguments import Arguments, Syntax, split_arguments
from onward.system.programs import program_name, unwrap
from onward.system.shell import Command, resolve

# Finds quickly what may write, so that other lines need not be parsed.
MENTION = re.compile(
    r">(?!&|\s*/dev/null)|\b(?:tee|touch|mkdir|rm|rmdir|cp|mv|ln)\b"
    r"|\A(?=.*\b(?:g?sed|perl)\b).*\s-(?:\w*[iI]|-in-place)",
    re.DOTALL,
)

_READERS = frozenset(
    ": [ [[ basename cat cd cmp cut date diff dirname du echo exit export false file grep head jq "
    "less ls nl popd printf pushd pwd realpath rg set sleep sort stat tail test tr tree true type "
    "uniq unset wait wc which".split()
)
_GIT_LEAVES_FILES = frozenset(
    "add blame branch commit diff grep log ls-files push rev-parse show status tag".split()
)
_COPYING = Syntax("tS", ("target-directory", "suffix", "sparse", "no-preserve"))
_SED = Syntax("ef", ("expression", "file", "line-length"), attached="iI")
_SED_SCRIPTS = ("e", "f", "expression", "file")
_PERL = Syntax("eEI", attached="iCdDFmMVx", options_come_first=True)
_WRITERS = {
    "tee": Syntax(),
    "rm": Syntax(long=("pathspec-from-file",)),  # an option of `git rm`
    "rmdir": Syntax(),
    "mkdir": Syntax("m", ("mode",)),
    "touch": Syntax("Adrt", ("date", "reference", "time")),
    "mv": _COPYING,
    "cp": _COPYING,
    "ln": _COPYING,
}
_BACKUP_SUFFIX = re.compile(r"[.~_][\w.~-]*|bak|backup|orig|old")


def only_looks(command: Command) -> bool:
    """Return whether the program leaves files' content alone. Redirections are not considered."""
    name, *arguments = unwrap(command.words) or (":",)
    match program_name(name):
        case "git":
            return bool(arguments) and arguments[0] in _GIT_LEAVES_FILES
        case "sed" | "gsed":
            return _sed_arguments(arguments).value("i", "I", "in-place") is None
        case "find":
            return not any(word.startswith(("-delete", "-exec", "-ok", "-f")) for word in arguments)
    return program_name(name) in _READERS


def only_edits(command: Command) -> bool:
    """Return whether the program does no more than change files, as `sed -i` and `mv` do."""
    name, *_ = unwrap(command.words) or (":",)
    return program_name(name) in (*_WRITERS, "sed", "gsed")


def written_by(command: Command) -> list[str]:
    """Return the files that the command names as its targets."""
    name, *arguments = unwrap(command.words) or (":",)
    if name == "git" and arguments[:1] in (["mv"], ["rm"]):
        name, *arguments = arguments
    targets = [*command.writes, *filter(None, _targets(program_name(name), arguments))]
    paths = (path if path.startswith("~/") else resolve(command.cwd, path) for path in targets)
    return [path for path in paths if path and not path.startswith("/dev/")]


def _targets(program: str, words: list[str]) -> list[str]:
    if program in ("sed", "gsed"):
        return _edited(_sed_arguments(words), ("i", "I", "in-place"), _SED_SCRIPTS)
    if program == "perl":
        return _edited(split_arguments(words, _PERL), ("i",), ("e", "E"))
    if program not in _WRITERS:
        return []
    given = split_arguments(words, _WRITERS[program])
    if _WRITERS[program] is not _COPYING:
        return given.operands
    folder = given.value("t", "target-directory")
    if program == "mv":
        return [*given.operands, folder or ""]
    if folder is None and program == "ln" and len(given.operands) == 1:
        return [PurePosixPath(given.operands[0]).name]  # the link is made in the current folder
    return given.operands[-1:] if folder is None else [folder]


def _edited(given: Arguments, in_place: tuple[str, ...], script: tuple[str, ...]) -> list[str]:
    """Return the files that are edited in place. Without a script option, one operand is that."""
    if given.value(*in_place) is None:
        return []
    return given.operands[1:] if given.value(*script) is None else given.operands


def _sed_arguments(words: list[str]) -> Arguments:
    """Split sed's arguments, whether they were written for GNU's sed or for BSD's."""
    kept = (word for at, word in enumerate(words) if not (at and _is_sed_value(words, at)))
    return split_arguments(kept, _SED)


def _is_sed_value(words: list[str], at: int) -> bool:
    """Return whether a word is the value of BSD's `-i` or GNU's `-l`. In the other sed, neither
    takes the next word.
    """
    option, word = words[at - 1], words[at]
    if re.fullmatch(r"-[Enrsuz]*l", option):
        return word.isdigit()
    if not re.fullmatch(r"-[Eanrsuz]*[iI]", option):
        return False
    if not _BACKUP_SUFFIX.fullmatch(word):
        return not word
    before, after = split_arguments(words[:at], _SED), split_arguments(words[at + 1 :], _SED)
    has_script = before.operands or before.value(*_SED_SCRIPTS) is not None
    return bool(after.operands) and not has_script  # in `sed -e 1d -i .env`, it is a file
