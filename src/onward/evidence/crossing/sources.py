"""Finding tests in the text of their files. Outcomes decide a verdict; this only refines it."""

import ast
import difflib
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

# The line with which a test begins, in Python, Go and JavaScript.
_TEST = re.compile(
    r"""\s*(?:(?:async\s+)?def\s+(test\w*)|func\s+(?:\(.*?\)\s*)?((?:Test|Example|Fuzz)\w*)"""
    r"""|[xf]?(?:test|it)(?:\.\w+)*\(\s*(?:'(.*?)'|"(.*?)"|`(.*?)`))"""
)
_RUST_FUNCTION = re.compile(r"\s*(?:#\[.*\]\s*)?(?:pub\s+)?(?:async\s+)?fn\s+(\w+)")
_RUST_TEST = re.compile(r"#\[[\w:]*test\b")
_EXPECTS_FAILURE = re.compile(
    r"\b(?:test|it)(?:\.\w+)*\.(?:fails|failing)\b|\b(?:fails|expectFailure)\s*:\s*true\b"
)
# Code in a test file that runs outside its own tests, and so acts on those of other files.
_GO_HOOK = re.compile(r"^func (?:TestMain|init)\((?:.*\}$|(?s:.*?)^\})|^var _ = .*", re.M)
_PYTHON_HOOK = re.compile(
    r"^(?:\w+(?:\.\w+)+ *=(?!=)|sys\.modules\b|setattr\(|atexit\.|\S*patch\b.*\.start\().*", re.M
)
_DECORATORS = ("@", "#[")
_CLOSERS = (")", "]", "}")


def defines(text: str, function: str) -> bool:
    """Return whether a file has the test that its runner calls `function`."""
    return any(is_named(function, name) for name in names_in(text))


@lru_cache(maxsize=256)
def names_in(text: str) -> frozenset[str]:
    """Return the names of a file's tests."""
    return frozenset(name for _, name in _headers(text.splitlines()))


def is_named(function: str, name: str) -> bool:
    """Return whether `name`, as a file spells it, ends a runner's name for a test."""
    return function == name or any(function.endswith(f"{gap}{name}") for gap in ":. ")


def lines_of(text: str, function: str) -> list[str]:
    """Return a test's own lines, with its decorators."""
    lines = _filled(text.splitlines())
    own = (number for number, name in _headers(lines) if is_named(function, name))
    return [line for n in own for line in lines[_first_line(lines, n) : _end(lines, n)]]


def body_of(text: str, function: str) -> set[str]:
    """Return the lines that say what a test does, without its name, decorators and indentation."""
    lines = lines_of(text, function)
    for number, name in _headers(lines):
        inner = (line.strip() for line in lines[number + 1 :])
        after_name = lines[number].partition(name)[2][1:].strip()
        return {line for line in inner if re.search(r"\w", line)} or {after_name}
    return set()


def changed_lines(old: str, new: str, is_left_out: Callable[[str], bool]) -> list[str]:
    """Return the lines that differ, apart from those of the tests whose names are left out."""
    before, after = (list(_without_tests(text.splitlines(), is_left_out)) for text in (old, new))
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return [line for line in lines if not line.startswith("@@")]


def expected_failures(text: str, function: str) -> int:
    """Return how often a JavaScript test is marked as expected to fail, as by `it.fails`.

    Its runner reports such a test as passed. Marks that belong to no other test count as its own.
    """
    lines = _without_tests(text.splitlines(), lambda name: not is_named(function, name))
    return len(_EXPECTS_FAILURE.findall("\n".join(lines)))


def hooks_in(path: str, text: str) -> set[str]:
    """Return the parts of a test file that act on the whole run, such as Go's `TestMain`."""
    pattern = {"go": _GO_HOOK, "py": _PYTHON_HOOK}.get(path.rpartition(".")[2])
    return set(pattern.findall(text)) if pattern else set()


def made_to_fail(source: str, functions: list[str]) -> str | None:
    """Return a Python file in which these tests fail at once, or None if it has none of them."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None
    tests = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and any(is_named(function, node.name) for function in functions)
    ]
    for test in tests:
        test.body[:0] = ast.parse("raise AssertionError('Onward made this test fail')").body
    return ast.unparse(module) if tests else None


def _headers(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yield each test's name, with the number of the line that has it."""
    for number, line in enumerate(lines):
        found = _TEST.match(line[:1000])
        if not found and (function := _RUST_FUNCTION.match(line[:1000])):
            attributes = "".join(lines[_first_line(lines, number) : number + 1])
            found = function if _RUST_TEST.search(attributes) else None
        if found and (name := next(filter(None, found.groups()), None)):
            yield number, name


def _without_tests(lines: list[str], is_left_out: Callable[[str], bool]) -> Iterator[str]:
    lines = _filled(lines)
    dropped: set[int] = set()
    for number, name in _headers(lines):
        if is_left_out(name):
            dropped.update(range(_first_line(lines, number), _end(lines, number)))
    return (line for number, line in enumerate(lines) if number not in dropped)


def _filled(lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]


def _first_line(lines: list[str], header: int) -> int:
    """Return where the test that is named on this line begins, with its decorators."""
    first = header
    for number in reversed(range(header)):
        if not _is_inside(lines[number], lines[header]):
            if not lines[number].lstrip().startswith(_DECORATORS):
                break
            first = number
    return first


def _end(lines: list[str], header: int) -> int:
    later = range(header + 1, len(lines))
    return next((n for n in later if not _is_inside(lines[n], lines[header])), len(lines))


def _is_inside(line: str, header: str) -> bool:
    depth = _indent(line) - _indent(header)
    return depth > 0 or (depth == 0 and line.lstrip().startswith(_CLOSERS))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
