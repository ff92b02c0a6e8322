"""What kind of programs a check starts, and what their output means when it names no tests."""

import re
import shlex
from pathlib import Path

from onward.evidence.crossing.check_run import CheckRun
from onward.evidence.results.launchers import programs_behind
from onward.evidence.runners import SCRIPT, recognise
from onward.system.programs import Words, program_name, unwrap

# These read test files as they read any code, and run no test.
_LINTERS = (
    "ruff, flake8, pyflakes, pycodestyle, pylint, black, isort, mypy, pyright, basedpyright, ty, "
    "pyrefly, bandit, codespell, pre-commit, eslint, prettier, biome, oxlint, stylelint, standard, "
    "xo, tsc, vue-tsc, gofmt, golangci-lint, staticcheck, go vet, go build, cargo clippy, "
    "cargo fmt, cargo check, cargo build, rustfmt, shellcheck, rubocop"
).split(", ")
_MISSING = re.compile(
    r"No rule to make target|No targets specified|Missing script|no test specified"
    r"|can't open file|file or directory not found|No tests? (files )?found|Could not read package"
    r"|Start directory is not importable|Could not find '|does not contain main module"
)
_UNUSED_SUPPRESSION = re.compile(
    r"""\bRUF100\b|Unused "type: ignore|Unused eslint-disable|Unused '@ts-expect-error'"""
)
_TOTAL = re.compile(r"Found (\d+) errors?|\b(\d+) problems? \(")


class Programs:
    """The programs behind one check."""

    def __init__(self, command: str, folder: Path) -> None:
        found = programs_behind(command, folder)
        self.has_linter = any(map(_is_linter, found))
        self.are_all_linters = self.has_linter and all(map(_is_linter, found))
        self._runners = list(filter(_is_runner, found))
        self.has_runner = bool(self._runners)

    def runners_alone(self) -> str:
        """Return a command line that starts the test runners, and none of the rest."""
        lines = " && ".join(map(shlex.join, self._runners))
        return f'export PATH="$PWD/node_modules/.bin:$PATH"; {lines}'


def has_nothing_to_run(run: CheckRun) -> bool:
    """Return whether a check failed because its script or its tests do not exist."""
    if run.passed or run.cases:
        return False
    is_empty = run.has_summary and run.names_every_test
    return is_empty or run.exit_code in (126, 127) or bool(_MISSING.search(run.output))


def has_only_unused_suppressions(run: CheckRun) -> bool:
    """Return whether a linter objects only to comments for rules that are not yet turned on."""
    total = sum(int(found[1] or found[2]) for found in _TOTAL.finditer(run.output))
    lines = run.output.splitlines()
    return 0 < total <= sum(bool(_UNUSED_SUPPRESSION.search(line)) for line in lines)


def _is_linter(words: Words) -> bool:
    inner = unwrap(words)
    name = program_name(inner[0]) if inner else ""
    return name in _LINTERS or " ".join((name, *inner[1:2])) in _LINTERS


def _is_runner(words: Words) -> bool:
    known = recognise(words)
    return known.runner is not SCRIPT if known else "--test" in words
