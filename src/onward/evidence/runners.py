"""The test runners that Onward knows, by their commands and by their summary lines.

To teach it another, add a row to RUNNERS.
"""

import posixpath
import re
from itertools import dropwhile

from msgspec import Struct

from onward.system.programs import Words, program_name, unwrap


class Runner(Struct, frozen=True):
    name: str
    commands: tuple[str, ...]
    # A summary line. Its groups `ok` and `bad` each count one, `ran` counts as passed, and
    # `counts` holds numbers before words, as in "3 failed, 2 passed".
    summary: str
    # Flags that change how results are shown, or when the runner gives up, but not which tests
    # must pass. One that ends in `=` takes a value.
    neutral: str
    # Arguments that mean every test.
    everything: str = "."
    # The arguments in `everything` without which it runs fewer tests.
    widening: str = ""
    # Flags with which it exits 0 having run no test.
    idle: str = ""
    fails_without_tests: bool = False


RUNNERS = (
    Runner(
        "pytest",
        ("pytest", "py.test"),
        r"^(?:=* ?(?P<counts>(?:\d+ [a-z ]+, )*\d+ [a-z ]+?|no tests ran) in [\d.]+ ?s"
        r"|(?P<bad>!+ (?:(?:Keyboard)?Interrupt|_pytest).*|FAIL Required test coverage.*"
        r"|INTERNALERROR.*))",
        neutral="--quiet --verbose --exitfirst --no-header --no-summary --disable-warnings "
        "--no-cov --strict-markers --ff --cov --tb= --color= --maxfail= --durations= --junitxml= "
        "--junit-xml= --cov-report= --capture= --timeout= -n= -p= -r=",
        idle="--collect-only --co --fixtures --markers --setup-only --setup-plan --cache-show -V",
        fails_without_tests=True,
    ),
    Runner(
        "unittest",
        ("unittest",),
        r"^Ran (?P<ran>\d+) tests? in [\d.]+s\s+(?:OK|FAILED|NO TESTS RAN)(?P<faults> \(.*\))?",
        neutral="--quiet --verbose --buffer --failfast -b -f",
        everything="discover",
    ),
    Runner(
        "jest",
        ("jest",),
        # Passes count only under the line for suites, which alone tells of one that did not load.
        r"^(?:(?P<bad>Test(?:s| Suites): +\d+ failed.*|Jest: .* threshold .*not met.*)"
        r"|Test Suites: .*\nTests: +(?P<counts>.*))",
        neutral="--ci --verbose --silent --coverage --runInBand -i --bail --colors --no-colors "
        "--no-color --watchAll=false --maxWorkers=",
        idle="--listTests --showConfig --clearCache --init --passWithNoTests -o --onlyChanged -v",
        fails_without_tests=True,
    ),
    Runner(
        "vitest",
        ("vitest",),
        r"^ *(?:(?P<bad>(?:Test Files|Tests)  +\d+ failed.*|Errors  +\d+ errors?)"
        r"|Test Files  .*\n +Tests  +(?P<counts>.*))",
        neutral="--run --silent --coverage --no-color --no-watch --reporter= --bail=",
        everything="run",
        idle="list init bench --passWithNoTests --changed -v",
        fails_without_tests=True,
    ),
    Runner(
        "go test",
        ("go test",),
        r"^(?:(?P<ok>ok  \t\S+\t(?!.*no tests to run).+)|(?P<bad>FAIL(?:\t.+|$)|--- FAIL: .+))",
        neutral="-race -cover -failfast -count= -timeout=",
        everything="./...",
        widening="./...",
        idle="-list -c -n",
    ),
    Runner(
        "cargo test",
        ("cargo test", "cargo t"),
        r"^(?:test result: \w+\. (?P<counts>\d+ passed; \d+ failed)"
        r"|(?P<bad>error: (?:could not compile|(?:doc)?test failed)))",
        neutral="--quiet --verbose --nocapture --no-fail-fast --offline --locked --color=",
        everything="--workspace --all",
        widening="--workspace --all",
        idle="--no-run --list",
    ),
)
# These start whatever the project has configured, so only the output tells which runner ran.
SCRIPT = Runner(
    "test script",
    (
        "npm test",
        "npm t",
        "pnpm test",
        "yarn test",
        "bun test",
        "make test",
        "just test",
        "tox",
        "nox",
    ),
    summary="",
    neutral="--silent --run --ci --watchAll=false",
)
# Finds quickly what may be a test or a check, so that other lines need not be parsed.
MENTION = r"test|jest|spec|check|lint|verify|[tn]ox|(npm|cargo) t\b"

_VERBOSITY = re.compile(r"-[qvxsl]+|-r[a-zA-Z]+|--")


class TestCommand(Struct, frozen=True):
    __test__ = False  # not for pytest to collect

    runner: Runner
    selection: frozenset[str]  # the arguments that choose tests; none means all of them
    breadth: frozenset[str]  # its runner's widening arguments
    idle: bool


def recognise(words: Words) -> TestCommand | None:
    inner = unwrap(words)
    if not inner or not _is_installed(inner[0]):
        return None
    named = _normalised((program_name(inner[0]), *inner[1:]))
    for runner in (*RUNNERS, SCRIPT):
        for spelling in (tuple(command.split()) for command in runner.commands):
            if named[: len(spelling)] == spelling:
                arguments = named[len(spelling) :]
                idlers = ["--help", "-h", "--version", *runner.idle.split()]
                idle = any(word.partition("=")[0] in idlers for word in arguments)
                breadth = frozenset(arguments).intersection(runner.widening.split())
                return TestCommand(runner, _selection(runner, arguments), breadth, idle)
    return None


def _is_installed(program: str) -> bool:
    """Return whether the path looks like an installed program. `./pytest` is anybody's script."""
    return posixpath.basename(posixpath.dirname(program)) in ("", "bin", ".bin")


def _normalised(named: Words) -> Words:
    """Return a package manager's command in one spelling.

    `npm run test:unit` becomes `npm test :unit`, and `yarn jest` becomes `jest`.
    """
    if named[0] == "cargo" and named[1:2] and named[1].startswith("+"):  # a toolchain
        return (named[0], *named[2:], named[1])
    if named[0] not in ("npm", "pnpm", "yarn", "bun"):
        return named
    rest = tuple(dropwhile(lambda word: word in ("run", "run-script", "-s", "--silent"), named[1:]))
    if rest and rest[0].startswith("-") and "test" in rest:  # `npm --prefix web test`
        return (named[0], "test", *(word for word in rest if word not in ("test", "run")))
    if rest[:1] in (("jest",), ("vitest",)) and named[0] != "npm":
        return rest
    if rest and rest[0].startswith("test:"):
        return (named[0], "test", rest[0].removeprefix("test"), *rest[1:])
    return (named[0], *rest)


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
