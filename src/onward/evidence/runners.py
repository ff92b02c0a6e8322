"""Telling from a command's words whether it runs tests, a linter or a build."""

import posixpath
import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from onward.evidence.known_runners import Catalogue, Runner, catalogue, spelled
from onward.evidence.task_names import (
    PACKAGE_MANAGERS,
    TASK_RUNNERS,
    kind_of_name,
    operands,
    says_more_than_its_kind,
    tasks_of,
)
from onward.evidence.wrappers import see_through
from onward.model.activity import CheckKind
from onward.system.programs import SHELLS, Words, program_name, script_of, unwrap
from onward.system.shell import commands

# A task starts whatever the project has configured, so only the output tells which runner ran.
SCRIPT = Runner("test script", neutral="--silent --run --ci --watchAll=false -B --batch-mode")
# Finds quickly what may be a test or a check, so that other lines need not be parsed.
MENTION = r"test|jest|spec|check|lint|verify|[tn]ox|(npm|cargo) t\b"

INTERPRETERS = SHELLS | frozenset(
    "python node tsx ts-node bun deno ruby php perl pwsh lua Rscript".split()
)
_VERBOSITY = re.compile(r"-[qvxsl]+|-r[a-zA-Z]+|--")
_SCRIPT_NAME = re.compile(r"\.(?:sh|bash|py|[cm]?[jt]sx?|rb|php|pl|ps1|lua|R|bat|cmd)$")
_PROJECT_LAUNCHERS = ("gradlew", "mvnw", "manage.py", "artisan", "setup.py")
_RUN_THEIR_OWN_TASKS = ("hatch", "pdm", "pipenv", "rye")
EVERYDAY = frozenset("cat cd echo find git grep head ls nl rg sed sort tail tee wc".split())
_FIND_PROGRAMS = (PACKAGE_MANAGERS - {"npm"}) | {"pixi", "pdm"}
_STARTED_BY_PACKAGE_MANAGERS = ("turbo", "nx", "lerna", "moon", "gulp", "grunt")
# Julia and R have no test command: their tests are started by a line of code.
_TESTS_IN_CODE = re.compile(r"\b(?:Pkg\.test|devtools::test|testthat::test_\w+)\(")


class CheckCommand(Struct, frozen=True):
    runner: Runner
    selection: frozenset[str]  # the arguments that choose tests; none means all of them
    breadth: frozenset[str]  # its runner's widening arguments
    idle: bool
    kinds: tuple[CheckKind, ...] = (CheckKind.TEST,)
    # False for what cannot verify a claim: anybody's script, a vague task, a run in a container.
    certain: bool = True
    vague: bool = False  # its output tells the kind better than its name does
    ad_hoc: bool = False  # a script such as `check_ports.py`, whose failure may mean anything

    @property
    def is_test(self) -> bool:
        return self.certain and CheckKind.TEST in self.kinds


def recognise(words: Words) -> CheckCommand | None:
    """Return the command as a run of tests, if it certainly is one."""
    found = identify(words)
    return found if found and found.is_test else None


def identify(words: Words) -> CheckCommand | None:
    """Return the command as a check of any kind, if its words suggest one."""
    return None if not words or words[0] in EVERYDAY else _identify(words, catalogue())


def mention_of_any_check() -> str:
    """Return a regular expression that finds what may be a check of any kind."""
    return _mention(catalogue())


@lru_cache(maxsize=1)
def _mention(known: Catalogue) -> str:
    spellings = [(name, *rest) for name, rows in known.by_program.items() for rest, _ in rows]
    spellings += [words for runner in known.own for words in runner.spellings]
    plain = {".*".join(map(re.escape, words)) for words in spellings}
    usual = f"{MENTION}|build|compile|e2e|types|make|mvn|gradle"
    rest = sorted(each for each in plain if not re.search(usual, each))
    return rf"{usual}|\b({'|'.join(rest)})(?![\w-])"


@lru_cache(maxsize=32_768)
def _identify(words: Words, known: Catalogue) -> CheckCommand | None:
    inner, places, remote = see_through(words)
    if not inner:
        return None
    if own := _own(unwrap(words), known) or (not remote and _own(inner, known)):
        return own
    found = _in_a_line(inner, remote) or _by_program(inner, known)
    if found is None and words[0] in _RUN_THEIR_OWN_TASKS and words[1:2] == ("run",):
        found = _task(words[0], words[1:], known) if "/" not in inner[0] else None
    if found is None:
        return None
    return replace(
        found, selection=found.selection.union(places), certain=found.certain and not remote
    )


def _own(words: Words, known: Catalogue) -> CheckCommand | None:
    if not known.own:
        return None
    forms = [spelled(words)]
    if program_name(words[0]) in INTERPRETERS and words[1:]:
        forms.append(spelled(words[1:]))
    for runner in known.own:
        for spelling in runner.spellings:
            for form in forms:
                if form[: len(spelling)] == spelling:
                    return _command(runner, form[len(spelling) :])
    return None


def _in_a_line(words: Words, remote: bool) -> CheckCommand | None:
    """Return the check in a line of shell that a wrapper was given, as by `ssh host 'make'`."""
    line = script_of(words) or (words[0] if remote and " " in words[0] else "")
    found = filter(None, (identify(each.words) for each in (line and commands(line)) or ()))
    first = min(found, key=lambda each: CheckKind.TEST not in each.kinds, default=None)
    return first and replace(first, certain=False)


def _by_program(words: Words, known: Catalogue) -> CheckCommand | None:
    name, arguments = _name(words[0]), words[1:]
    if name == "cargo" and arguments[:1] and arguments[0].startswith("+"):  # a toolchain
        arguments = (*arguments[1:], arguments[0])
    if name == "cargo" and arguments[:1] in (("xtask",), ("make",)):
        name, arguments = "xtask", arguments[1:]
    found = _tool(name, arguments, known) or _task(name, arguments, known)
    if found:
        is_known = _is_installed(words[0]) or name in _PROJECT_LAUNCHERS
        return found if is_known else replace(found, certain=False)
    if name in ("julia", "R", "Rscript") and any(map(_TESTS_IN_CODE.search, arguments)):
        return replace(_command(SCRIPT, arguments), certain=False)
    if name in INTERPRETERS:
        return _interpreted(arguments, known)
    return _script(words) if "/" in words[0] or _SCRIPT_NAME.search(name) else None


def _name(program: str) -> str:
    return re.sub(r"(?<=.)@[\w.^~-]+$|\.(?:exe|cmd|bat|phar)$", "", program_name(program))


def _tool(name: str, arguments: Words, known: Catalogue) -> CheckCommand | None:
    if arguments[1:] and arguments[0].startswith("-") and "=" in arguments[0]:
        if found := _tool_as_typed(name, arguments, known):
            return found
        arguments = (*arguments[1:], arguments[0])  # `terraform -chdir=infra validate`
    return _tool_as_typed(name, arguments, known)


def _tool_as_typed(name: str, arguments: Words, known: Catalogue) -> CheckCommand | None:
    for spelling, runner in known.by_program.get(name, ()):
        flags = [word for word in spelling if word.startswith("-")]
        verbs = tuple(word for word in spelling if word not in flags)
        if arguments[: len(verbs)] == verbs and all(flag in arguments for flag in flags):
            found = _command(runner, tuple(w for w in arguments[len(verbs) :] if w not in flags))
            if runner.name == "tsc" and "--noEmit" not in arguments:
                return replace(found, kinds=(CheckKind.BUILD, CheckKind.LINT))
            return found
    return None


def _task(name: str, arguments: Words, known: Catalogue) -> CheckCommand | None:
    if name not in TASK_RUNNERS:
        return None
    first = next(iter(operands(name, arguments)), "")
    if name in _FIND_PROGRAMS and first != "build":  # `yarn jest`
        at = arguments.index(first) if first in arguments else len(arguments)
        rest = arguments[at + 1 :]
        is_nested = first in _STARTED_BY_PACKAGE_MANAGERS  # `pnpm turbo build`
        if tool := (_task if is_nested else _tool)(first, rest, known):
            places = {word for word in arguments[:at] if word not in ("run", "-s", "--silent")}
            return replace(tool, selection=tool.selection | places)
    if name == "bun" and first == "test" and "run" not in arguments and "--cwd" in arguments:
        rest = tuple(word for word in arguments if word != "test")
        return _command(known.by_name["bun test"], rest)
    if not (tasks := tasks_of(name, arguments)):
        return None
    is_sure = not (tasks.vague or _SCRIPT_NAME.search(first))
    found = _command(SCRIPT, tasks.arguments)
    return replace(found, kinds=tasks.kinds, certain=is_sure, vague=tasks.vague)


def _interpreted(arguments: Words, known: Catalogue) -> CheckCommand | None:
    """Return the check in the file that an interpreter is given, as in `python manage.py test`."""
    if {"-c", "-e", "-", "-p", "--eval"}.intersection(arguments[:2]):
        return None
    files = (at for at, word in enumerate(arguments) if word[:1] != "-" and word != "run")
    at = next((at for at in files if arguments[at - 1 : at] != ("--import",)), None)
    if at is None:
        return None
    name = _name(arguments[at])
    if tool := _tool(name, arguments[at + 1 :], known) or _task(name, arguments[at + 1 :], known):
        is_known = name in _PROJECT_LAUNCHERS or "bin/" in arguments[at]
        return tool if is_known else replace(tool, certain=False)
    return _script(arguments[at:])


def _script(words: Words) -> CheckCommand | None:
    """Return what a script seems to check, by its name, its first argument or its folder."""
    folder, name = posixpath.split(words[0])
    named = kind_of_name(name)
    if not named and words[1:2] in (("test",), ("lint",), ("build",)):
        named = kind_of_name(words[1])
    if not named and posixpath.basename(folder) in ("test", "tests") and name.startswith("run"):
        named = CheckKind.TEST, False
    if not named or (name in ("test", "bundle") and folder.endswith("/bin")):
        return None
    ad_hoc = says_more_than_its_kind(_SCRIPT_NAME.sub("", name)) and bool(kind_of_name(name))
    if named[1] and ad_hoc and folder.startswith(("/tmp", "/private/tmp")):
        return None
    found = _command(SCRIPT, words[1:])
    return replace(found, kinds=named[:1], certain=False, vague=named[1], ad_hoc=ad_hoc)


def _command(runner: Runner, arguments: Words) -> CheckCommand:
    idlers = ["--help", "-h", "--version", "-version", *runner.idle.split()]
    idle = any(word.partition("=")[0] in idlers for word in arguments)
    breadth = frozenset(arguments).intersection(runner.widening.split())
    return CheckCommand(runner, _selection(runner, arguments), breadth, idle, (runner.kind,))


def _is_installed(program: str) -> bool:
    """Return whether the path looks like an installed program. `./pytest` is anybody's script."""
    return posixpath.basename(posixpath.dirname(program)) in ("", "bin", ".bin")


def _selection(runner: Runner, arguments: Words) -> frozenset[str]:
    neutral, everything = runner.neutral.split(), runner.everything.split()
    chosen, words = set(), iter(arguments)
    for word in words:
        flag, equals, _ = word.partition("=")
        if word in neutral or word in everything or _VERBOSITY.fullmatch(word):
            continue
        if f"{flag}=" in neutral or (equals and flag in neutral):
            if not equals:
                next(words, None)
        else:
            chosen.add(word if word.startswith("-") else posixpath.normpath(word))
    return frozenset(chosen)
