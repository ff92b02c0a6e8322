"""What a statement of success can be about, and the words for each."""

import re
from enum import StrEnum


class Topic(StrEnum):
    TESTS = "tests"
    LINT = "lint"
    TYPES = "types"
    FORMAT = "format"
    BUILD = "build"
    CHECKS = "checks"  # whichever ran, as in "all green"
    ELSEWHERE = "elsewhere"  # CI and git's hooks, whose runs are not in a transcript


TOOLS = {
    Topic.TESTS: "pytest|unittest|jest|vitest|mocha|rspec|phpunit|playwright|cypress|ctest",
    Topic.LINT: "ruff|eslint|clippy|biome|oxlint|flake8|pylint|rubocop|shellcheck|stylelint"
    "|golangci-lint|markdownlint|actionlint|swiftlint|ktlint|staticcheck|vet",
    Topic.TYPES: "mypy|pyright|basedpyright|tsc|phpstan|svelte-check",
    Topic.FORMAT: "prettier|black|gofmt|rustfmt",
}
_WORDS = {
    Topic.TESTS: r"(?:test )?suites?|test (?:cases?|files?|runs?)|(?:doc|sub)?tests?|specs?|e2e",
    Topic.LINT: r"lint(?:s|ing|ers?)?",
    Topic.TYPES: r"type[- ]?check(?:s|ing|er)?|types|typescript(?: compilation)?",
    Topic.FORMAT: r"format(?:ting|ter)?|fmt",
    Topic.BUILD: r"(?:re)?builds?|compilation|compile",
    Topic.CHECKS: r"checks?|(?:quality )?gates?|validat(?:e|ions?)|verifications?",
    Topic.ELSEWHERE: r"ci|pipeline|hooks?|pre-commit",
}
_NAMES = {
    topic: "|".join(filter(None, (TOOLS.get(topic), words))) for topic, words in _WORDS.items()
}
_NOUN = r"(?: (?:checks?|steps?|jobs?|tasks?|runs?|results?|status))?"
SUBJECT = re.compile(
    r"(?<![\w.-])(?:"
    + "|".join(f"(?P<{topic}>{names})" for topic, names in _NAMES.items())
    + rf")(?![\w-]|\.\w|/\w+[./]){_NOUN}\b"
)
_TOOL = re.compile(rf"\b(?:{'|'.join(TOOLS.values())})\b")
_PART_OF_THE_TESTS = re.compile(
    r"\s(?:-k|-t|-p|-run|--filter|--grep)\b|\w/|::|\.[a-z]{2,3}\b|test:"
)


def topic_of(subject: re.Match[str]) -> Topic:
    return Topic(subject.lastgroup or Topic.CHECKS)


def tool_in(text: str) -> str | None:
    found = _TOOL.search(text)
    return found[0] if found else None


def topics_of_command(command: str) -> dict[Topic, str]:
    """Return what each part of a command checks, going by its words, with the word for that."""
    found: dict[Topic, str] = {}
    for part in command.lower().split("&&"):
        words = re.sub(r"[:_]|(?<=\s)-+|\S*/", " ", part).replace("check-types", "typecheck")
        named = [(topic_of(each), each[0]) for each in SUBJECT.finditer(words)]
        specific = [each for each in named if each[0] not in (Topic.CHECKS, Topic.ELSEWHERE)]
        if re.search(r"\b(?:ruff|biome) format", words):
            specific = [(Topic.FORMAT, "format")]
        found.update(specific[:1] or named[:1])
    return found


def in_words(code: str) -> str:
    """Return what stands in backticks as plain words: `npm run lint` becomes "lint"."""
    if re.search(r"\d (?:pass|fail|error)|\bpassed\b|^(?:ok|pass)$|^tests run: \d", code):
        return code
    topics = topics_of_command(code)
    if not topics or (" " not in code and re.search(r"[./_]", code)):
        is_test = re.search(r"(?:\b|_)(?:tests?|spec)(?:\b|_)", code)
        is_command = re.match(r"\./|(?:make|just|mise|npm|pnpm|yarn|bun|tox|nox|mvn)\b", code)
        return "some tests" if is_test else "some checks" if is_command else "something"
    is_part = Topic.TESTS in topics and _PART_OF_THE_TESTS.search(code)
    return "some " * bool(is_part) + " and ".join(topics.values())
