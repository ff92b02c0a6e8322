"""What a task or a script checks, going by its name, as in `just lint` or `./run-tests.sh`."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from onward.model.activity import CheckKind
from onward.system.programs import Words

PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
# Each of these runs every task that it is given. The others pass later words to the first.
_TAKE_MANY = frozenset(
    "make gmake just task turbo nx rake mvn mvnw mvnd gradle gradlew sbt mill ant tox nox run-s "
    "run-p npm-run-all xcodebuild invoke inv mage gulp grunt".split()
)
TASK_RUNNERS = (
    PACKAGE_MANAGERS
    | _TAKE_MANY
    | frozenset(
        "mise lerna moon rush rushx nr vp deno composer poe pdm hatch pixi rye pipenv bazel "
        "bazelisk buck2 pants earthly melos fastlane devbox xtask cargo-make mix".split()
    )
)
_TAKE_A_VALUE = frozenset(
    "--filter -F -C --dir --cwd --prefix --workspace workspace --directory -f --file --justfile "
    "--scope -pl --projects --project -p -P -x --exclude --exclude-task --tests -scheme -project "
    "-workspace -destination -configuration -sdk -derivedDataPath --base --working-dir -d".split()
)
_LEAD_IN = frozenset("run run-script r task workspaces foreach recursive run-many affected".split())
_OWN_VERBS = frozenset(
    "install i add remove rm uninstall update upgrade info view why ls list show tasks use init "
    "create help pkg config link outdated audit require generate g query cquery which".split()
)
_IDLE = frozenset("--dry-run --dry --just-print --list --show --summary --listenvs".split())
_WORDS = {
    CheckKind.TEST: r"(?:unit|run|py|doc|smoke|self|vi|next)?tests?\d*|r?specs?|e2e|jest|unit"
    r"|integration|cov(?:erage)?|playwright|cypress|mocha|phpunit|pest|bats|smoke",
    CheckKind.LINT: r"\w*lint(?:ers?|ing|s)?|typechecks?|types|typing|tsc|mypy|pyright|ruff|clippy"
    r"|vet|rubocop|phpstan|flake8|biome|knip|detekt|checkstyle|shellcheck|analy[sz]e|credo",
    CheckKind.BUILD: r"(?:re)?build|compile|assemble|bundle|dist",
}
_VAGUE = frozenset("check checks ci verify validate qa precommit preflight quality gate".split())
_STYLE = frozenset("fmt format formatting prettier type style spotless".split())
_CHORES = frozenset("clean setup seed prepare up down reset teardown".split())
_OTHER_WORK = frozenset(
    "install generate gen create new update deploy publish start stop serve dev watch init report "
    "open list migrate download".split()
)
_SKIPS_TESTS = re.compile(r"-D(?:skipTests|maven\.test\.skip)(?:=true)?(?: |$)|-x :?test\b")
_LIFECYCLES = {
    **dict.fromkeys(("mvn", "mvnw", "mvnd"), ("package", "install", "verify")),
    **dict.fromkeys(("gradle", "gradlew"), ("build", "check")),
}


class Tasks(NamedTuple):
    kinds: tuple[CheckKind, ...]
    vague: bool  # a name such as `check` or `ci` only suggests the kind
    arguments: Words  # what is left to choose among the tests


@lru_cache(maxsize=1024)
def kind_of_name(name: str) -> tuple[CheckKind, bool] | None:
    """Return the kind that a name suggests, and whether it is vague. `test:unit` is a test."""
    parts = _parts(name)
    found = [kind for part in parts for kind in _kinds_of_word(part)]
    leads = bool(parts and _kinds_of_word(parts[0]))  # `test:server`, but not `serve:test`
    if _CHORES.intersection(parts) or (_OTHER_WORK.intersection(parts) and not leads):
        return None
    if found:
        is_of_types = found[0] is CheckKind.TEST and CheckKind.LINT in found  # `test:types`
        return (CheckKind.LINT if is_of_types else found[0]), False
    if "check" in parts and _STYLE.intersection(parts):
        return CheckKind.LINT, False
    if _VAGUE.intersection(parts) or name == "pre-commit":
        return (CheckKind.TEST if "ci" in parts else CheckKind.LINT), True
    return None


def says_more_than_its_kind(name: str) -> bool:
    """Return whether a name has a subject of its own. `test_login` has, and `run-tests` has not."""
    plain = _VAGUE | _STYLE | {"run", "all"}
    return any(not (part in plain or _kinds_of_word(part)) for part in _parts(name))


def _parts(name: str) -> list[str]:
    return re.findall(r"[a-z][a-z\d]*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower())


def _kinds_of_word(word: str) -> list[CheckKind]:
    return [kind for kind, pattern in _WORDS.items() if re.fullmatch(pattern, word)]


def tasks_of(program: str, arguments: Words) -> Tasks | None:
    """Return what a task runner's command checks, if its tasks' names tell."""
    names = operands(program, arguments)
    is_dry = "-n" in arguments and program in ("make", "just")
    if is_dry or _IDLE.intersection(arguments):
        return None
    if set(names).intersection(_LIFECYCLES.get(program, ())):
        return _lifecycle(names, arguments)
    if names[:1] and (names[0] in _OWN_VERBS or (program, names[0]) == ("npm", "ci")):
        if program not in ("make", "just") and not ("run" in arguments and names[0] == "ci"):
            return None
    names = names if program in _TAKE_MANY else names[:1]
    found = {name: kind for name in names if (kind := _kind_of_task(program, name))}
    if not found:
        return _by_default(program, names, arguments)
    kinds = tuple(dict.fromkeys(kind for kind, _ in found.values()))
    plain = {"test", "t", "tst", "lint", "build"}.intersection(found) | _LEAD_IN
    plain |= {"clean"} if program in _LIFECYCLES else set()
    left = tuple(word for word in arguments if word not in plain)
    return Tasks(kinds, all(vague for _, vague in found.values()), left)


def operands(program: str, arguments: Words) -> list[str]:
    """Return the arguments that may name a task."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    own = tuple(re.sub(r"^--targets?=", "", word) for word in own)
    valued = _TAKE_A_VALUE | ({"-w"} if program == "npm" else set())
    names = [
        name
        for before, word in pairwise(("", *own))
        if not (before in valued or word in valued or word[:1] == "-" or "=" in word)
        for name in word.split(",")
    ]
    return [name for name in names if name not in _LEAD_IN and not name.isdigit()]


def _kind_of_task(program: str, name: str) -> tuple[CheckKind, bool] | None:
    if program in PACKAGE_MANAGERS and name in ("t", "tst"):
        return CheckKind.TEST, False
    if (program, name) == ("make", "check"):
        return CheckKind.TEST, True
    if program in _LIFECYCLES and re.search(r"^(?:compile|assemble)|^test-?[cC]ompile", name):
        return CheckKind.BUILD, False
    return kind_of_name(name.rpartition("/")[2] if "." in name else name)


def _lifecycle(names: list[str], arguments: Words) -> Tasks:
    """Return what Maven or Gradle does for a goal that builds, and tests on the way."""
    if _SKIPS_TESTS.search(" ".join(arguments)):
        return Tasks((CheckKind.BUILD,), False, arguments)
    left = tuple(word for word in arguments if word not in names)
    if {"verify", "check", "test"}.intersection(names):
        return Tasks((CheckKind.TEST, CheckKind.BUILD), False, left)
    return Tasks((CheckKind.BUILD,), False, left)


def _by_default(program: str, names: list[str], arguments: Words) -> Tasks | None:
    if program in ("tox", "nox"):
        return Tasks((CheckKind.TEST,), False, arguments)
    if program == "rake" and not names:
        return Tasks((CheckKind.TEST,), True, arguments)
    if program in ("make", "gmake", "xcodebuild") and set(names) <= {"all", "clean", "release"}:
        return Tasks((CheckKind.BUILD,), False, arguments) if names != ["clean"] else None
    return None
