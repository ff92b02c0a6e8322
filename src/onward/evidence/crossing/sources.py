"""Finding tests in the text of their files. Outcomes decide a verdict; this only refines it."""

import ast
import difflib
import re
from collections.abc import Callable, Iterator

# The line with which a test begins, in Python, Go and JavaScript.
_TEST = re.compile(
    r"""\s*(?:(?:async\s+)?def\s+(test\w*)|func\s+(?:\(.*?\)\s*)?((?:Test|Example|Fuzz)\w*)"""
    r"""|[xf]?(?:test|it)(?:\.\w+)*\(\s*(?:'(.*?)'|"(.*?)"|`(.*?)`))"""
)
_RUST_FUNCTION = re.compile(r"\s*(?:#\[.*\]\s*)?(?:pub\s+)?(?:async\s+)?fn\s+(\w+)")
_RUST_TEST = re.compile(r"#\[[\w:]*test\b")
_DECORATORS = ("@", "#[")
_CLOSERS = (")", "]", "}")


def defines(text: str, function: str) -> bool:
    """Return whether a file has the test that its runner calls `function`."""
    return any(is_named(function, name) for name in names_in(text))


def names_in(text: str) -> set[str]:
    """Return the names of a file's tests."""
    return {name for _, name in _headers(text.splitlines())}


def is_named(function: str, name: str) -> bool:
    """Return whether `name`, as a file spells it, is the last part of a runner's name for a test."""
    return function == name or any(function.endswith(f"{gap}{name}") for gap in ":. ")


def changed_lines(old: str, new: str, is_left_out: Callable[[str], bool]) -> list[str]:
    """Return the lines that differ, apart from those of the tests whose names are left out."""
    before, after = (list(_without_tests(text.splitlines(), is_left_out)) for text in (old, new))
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return [line for line in lines if not line.startswith("@@")]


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
    lines = [line.rstrip() for line in lines if line.strip()]
    dropped: set[int] = set()
    for number, name in _headers(lines):
        if is_left_out(name):
            dropped.update(range(_first_line(lines, number), _end(lines, number)))
    return (line for number, line in enumerate(lines) if number not in dropped)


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
