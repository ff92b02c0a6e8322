"""The names by which tests, fixtures and the checks' settings are known."""

import re

_SCRIPT = r"[cm]?[jt]sx?"
SOURCE = re.compile(rf"\.(pyi?|{_SCRIPT}|vue|svelte|go|rs|rb|java|kt|c|cc|cpp|h|sh|bash|php)$")

# A runner collects these wherever they are.
TEST = re.compile(
    rf"[._-](test|spec|test-d|cy)\.{_SCRIPT}$|(^|/)(test|test-[^/]*)\.[cm]?[jt]s$"
    r"|_test\.(go|rb|sh|c|cc|cpp|rs)$|_spec\.rb$|(^|/)tests?\.rs$|\.bats$|(^|/)test_[^/]*\.sh$"
)
# These are tests in a test folder. Elsewhere, their content decides.
PYTHON_TEST = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")
# In a test folder, a runner collects these whatever they are called.
TEST_BY_PLACE = re.compile(rf"(^|/)(__tests__|test)/.*\.{_SCRIPT}$|(^|/)tests/[^/]*\.rs$")
HELPER = re.compile(
    r"(^|/)_*(helpers?|utils?|support|setup|common|fixtures?|mocks?|snapshots|testdata)_*[/.]"
)

TEST_FOLDER = re.compile(r"_*((unit|integration|e2e|functional)[_-]?)?[Tt]ests?_*")
# These hold tests in some projects, and the product in others.
POSSIBLE_TEST_FOLDER = re.compile(r"specs?|testing|e2e|cypress|t|tests?[_-]\w+|\w+[_-]tests?")

FIXTURE = re.compile(
    r"(^|/)(__(snapshots|mocks|fixtures)__|test[_-]?(data|fixtures|utils?|helpers?))/|^fixtures/"
    r"|\.(snap|snapshot|ambr|golden)$"
)
# These are fixtures unless they are source files.
DATA_FIXTURE = re.compile(
    r"(^|/)(fixtures?|snapshots?|cassettes|baselines?)/|(^|[/._-])(goldens?|expected|approved)[/._-]"
    r"|\.expected$"
)

CONFIGURATION = re.compile(
    r"(^|/)("
    r"conftest\.py|(site|user)customize(\.py|/.*)|\.?pytest\.(ini|toml)|noxfile\.py|tox\.toml"
    r"|\.?ruff\.toml|\.?mypy\.ini|ty\.toml|pyrefly\.toml|pyrightconfig\.json|\.flake8|\.coveragerc"
    r"|\.?pylintrc(\.toml)?|\.isort\.cfg|\.bandit|\.codespellrc|\.pre-commit-config\.yaml"
    r"|(jest|vitest|vite|eslint|prettier|playwright|ava|karma|stylelint)[.-]([\w-]+\.)*"
    r"(config|conf|setup|workspace)(\.[\w-]+)+|(setupTests|setup-tests|test-setup)\.\w+"
    r"|\.(eslint|prettier|mocha|nyc|c8|oxlint|stylelint|tap)rc(\.\w+)?|\.(eslint|prettier)ignore"
    r"|biome\.jsonc?|[jt]sconfig(\.[\w-]+)?\.json|node\.config\.json|\.npmrc"
    r"|\.golangci\.\w+|staticcheck\.conf|\.?(clippy|rustfmt)\.toml|\.cargo/config(\.toml)?"
    r"|\.config/nextest\.toml|\.shellcheckrc|\.ignore|node_modules/\.bin/.*"
    r")$"
)
# A new module with one of these names is imported in place of the tool.
RUNNER_MODULES = frozenset(
    "pytest _pytest py pluggy iniconfig unittest doctest nose2 coverage tox nox "
    "ruff mypy flake8 pyflakes pycodestyle pylint pyright black isort".split()
)


def is_named_like_a_test(path: str) -> bool:
    return bool(TEST.search(path) or PYTHON_TEST.search(path))
