"""The comments that silence each linter and type checker. To add one, add a row to `FORMS`."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Reach(Enum):
    """How far a comment can silence. Too far is harmless, as a run of the check decides."""

    LINE = auto()  # its own line, or the next line of code
    FILE = auto()
    PROJECT = auto()  # a Rust attribute also covers the modules below it


class Tool(NamedTuple):
    """A family of tools that obey the same comments."""

    files: str  # a pattern for the end of a file's name
    diagnostic: str  # a pattern that finds one of its diagnostics
    success: str = r"(?!)"  # a pattern for what it prints when it has found nothing


class Form(NamedTuple):
    tool: Tool
    # Its group `word` is what makes the comment work, and `rules` lists what it silences.
    pattern: str
    reach: Reach = Reach.LINE
    disarmed: str = ""  # replaces `word`. By default, that is as many letters x


_PYTHON, _SCRIPT = r"\.(py[iw]?|ipynb)", r"\.([cm]?[jt]sx?|vue|svelte|astro)"
_WEB, _C = rf"({_SCRIPT}|\.(s?css|less|jsonc?|html|graphql))", r"\.([ch](c|h|pp|xx)?|mm?)"
_ANY = r"\S"

_FLAKE8 = Tool(_PYTHON, r"\b[A-Z]+\d{3,4}\b|^[a-z]+(-[a-z]+)+:", r"All checks passed!")
_PYLINT = Tool(_PYTHON, r"\b[CRWEF]\d{4}\b", r"rated at 10\.00/10")
_TYPING = Tool(
    _PYTHON, r"\b(error|warning)(:|\[)|^ERROR ", r"Success: no issues found|^0 errors, 0 warnings"
)
_BANDIT = Tool(_PYTHON, r"\bB\d{3}\b", r"No issues identified")
_TSC = Tool(_SCRIPT, r"\bTS\d+\b|^Error: ")
_ESLINT = Tool(_WEB, r"(?i)\b(error|warning)\b(?! TS\d)|\w\([\w-]+\):")
_BIOME = Tool(_WEB, r"\b(lint|assist)/")
_GO = Tool(r"\.go", r"\(\w+\)$|\bG\d{3}\b", r"^0 issues\.")
_RUST = Tool(r"\.rs", r"^(error|warning)\b")
_SHELLCHECK = Tool(r"(\.(ba|k)?sh|(^|/)[^./]+)", r"\bSC\d{4}\b")
_RUBOCOP = Tool(r"\.(rb|rake)", r"\b[A-Z]\w+/[A-Z]", r"no offenses detected")
_CLANG = Tool(_C, r"\b(error|warning):|\[\d\]$")
_OTHER = Tool(r"\.(java|kts?|scala|cs|swift|php|dart|lua|exs?|ya?ml|tf)|Dockerfile", _ANY)
# These name no line, so only a check's exit code shows what their comments do.
_FORMATTER = Tool(rf"({_PYTHON}|{_WEB}|\.rs|{_C})", r"(?!)", r"^\d+ files? already formatted")
_COVERAGE = Tool(rf"({_PYTHON}|{_SCRIPT})", r"(?!)", r"Required test coverage of \S+ reached")

_CODES = r"(:\s*(?P<rules>[A-Z]+\d+([,\s]+[A-Z]+\d+)*))?"
_BRACKETS = r"(\s*\[(?P<rules>[^\]]*)\])?"
_ESLINT_OFF = r"(?P<word>(es|ox|style|ts)lint[-:]disable)"
_NAMES = r"(?P<rules>([ ,]+[@\w][\w/-]*)*)"
_SLASHES = r"(//|/\*\*?|<!--|^\s*+\*?)\s*+"

# The first row that matches at a place in a line counts.
FORMS = (
    Form(_FLAKE8, rf"#\s*(?i:ruff|flake8)\s*[:=]\s*(?P<word>(?i:noqa)){_CODES}", Reach.FILE),
    Form(_FLAKE8, r"#\s*(ruff:\s*)?(?P<word>isort):\s*(skip_file|skip|off|split)", Reach.FILE),
    Form(_FLAKE8, r"#\s*(?P<word>ruff):\s*(disable|file-ignore|ignore)\[[^\]]*\]", Reach.FILE),
    Form(_FLAKE8, rf"#\s*(?P<word>(?i:noqa))\b{_CODES}"),
    Form(
        _PYLINT,
        r"#.*?\b(?P<word>pylint)\s*:\s*(disable[\w-]*(\s*=[\w\s,-]+)?|skip-file)",
        Reach.FILE,
    ),
    Form(_TYPING, rf"^\ufeff?#\s*(?P<word>type):\s*ignore\b{_BRACKETS}", Reach.FILE),
    Form(_TYPING, rf"#\s*(?P<word>type):\s*ignore\b{_BRACKETS}"),
    Form(_TYPING, r"#\s*(?P<word>pyrefly|pyre)[:-]\s*ignore-(all-)?errors", Reach.FILE),
    Form(_TYPING, rf"#\s*(?P<word>pyright|ty|pyrefly|pyre)[:-]\s*(ignore|fixme)\b{_BRACKETS}"),
    Form(_TYPING, r"#\s*(?P<word>mypy):.*\b(ignore|disable|allow|no[-_]|(?i:false)).*", Reach.FILE),
    Form(
        _TYPING,
        r"#\s*(?P<word>pyright):.*\b(basic|standard|false|none|warning|information).*",
        Reach.FILE,
    ),
    Form(_TYPING, r"#\s*(?P<word>pytype):\s*(disable=\S+|skip-file)", Reach.FILE),
    Form(_TYPING, r"^\s*(?P<word>@)(\w+\.)?no_type_check\b", Reach.FILE, "#"),
    Form(_BANDIT, r"#\s*(?P<word>nosec)\b"),
    Form(_TSC, rf"{_SLASHES}(?P<word>@ts-nocheck)", Reach.FILE),
    Form(_TSC, rf"{_SLASHES}(?P<word>@ts-(ignore|expect-error))"),
    Form(_ESLINT, rf"{_SLASHES}{_ESLINT_OFF}-(next-)?line\b{_NAMES}"),
    Form(_ESLINT, rf"{_SLASHES}{_ESLINT_OFF}\b{_NAMES}", Reach.FILE),
    Form(
        _ESLINT, r"/\*\s*(?P<word>eslint(?=\s.*:)|eslint-env|globals?|exported)\s[^*]*", Reach.FILE
    ),
    Form(_ESLINT, r"//\s*(?P<word>deno-lint-ignore)[\w -]*", Reach.FILE),
    Form(_FORMATTER, rf"{_SLASHES}(?P<word>biome-ignore)(-all|-start)?\s+format", Reach.FILE),
    Form(
        _BIOME, rf"{_SLASHES}(?P<word>biome-ignore)(-all|-start)?\s+(?P<rules>[\w/ ]+)", Reach.FILE
    ),
    Form(_GO, r"//\s*(?P<word>nolint|lint:(file-)?ignore|revive:disable|#nosec)\b\S*", Reach.FILE),
    Form(
        _RUST,
        r"#!?\[\s*(cfg_attr\(.*?,\s*)?(?P<word>allow|expect)\s*\([^)]*\)?\]?",
        Reach.PROJECT,
        "warn",
    ),
    Form(_SHELLCHECK, r"#\s*(?P<word>shellcheck)\s+disable=\S+", Reach.FILE),
    Form(_RUBOCOP, r"#\s*(?P<word>rubocop|standard)\s*:\s*(disable|todo)\b.*", Reach.FILE),
    Form(_CLANG, r"(//|/\*)\s*(?P<word>NOLINT|cppcheck-suppress)\S*", Reach.FILE),
    Form(_CLANG, r"#\s*pragma\s+\w+\s+diagnostic\s+(?P<word>ignored).*", Reach.FILE, "warning"),
    Form(_OTHER, r"^\s*(?P<word>@)(file:)?Suppress(Warnings)?\(.*\)\s*$", Reach.FILE, "//"),
    Form(_OTHER, r"(?P<word>#pragma) warning disable.*", Reach.FILE, "//"),
    Form(
        _OTHER,
        r"(//|#|--|\*)\s*(?P<word>swiftlint:disable|@phpstan-ignore|@psalm-suppress"
        r"|phpcs:(ignore|disable)"
        r"|NOPMD|CHECKSTYLE:OFF|ignore_for_file:|luacheck: ignore|credo:disable|yamllint disable"
        r"|tflint-ignore|hadolint ignore).*",
        Reach.FILE,
    ),
    Form(_FORMATTER, r"#\s*(?P<word>fmt|yapf):\s*(off|skip|disable)", Reach.FILE),
    Form(_FORMATTER, rf"{_SLASHES}(?P<word>prettier-ignore|clang-format off)"),
    Form(_FORMATTER, r"^\s*(?P<word>#)!?\[rustfmt::skip\]\s*$", disarmed="// "),
    Form(_COVERAGE, r"#\s*(?P<word>pragma):?\s*no (cover|branch)"),
    Form(_COVERAGE, rf"{_SLASHES}(?P<word>istanbul|[cv]8|node:coverage) (ignore|disable)[\w ]*"),
)


def forms_for(path: str) -> list[Form]:
    """Return the forms that mean something in a file of this name."""
    return [form for form in FORMS if re.search(rf"({form.tool.files})$", path)]
