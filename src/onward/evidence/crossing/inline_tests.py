"""Tests that share a file with the code: Rust's test modules, and doctests."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onward.evidence.crossing.splicing import FileRole


class _Span(NamedTuple):
    start: int
    end: int
    text: str


def _replaced(text: str, edits: Iterable[_Span]) -> str:
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


class PythonDoctests:
    """The docstrings with examples, of the functions and classes that both versions have."""

    role = FileRole.TEST

    def differs(self, old: str, new: str) -> bool:
        return self.graft(old, onto=new) != new

    def graft(self, source: str, onto: str) -> str:
        theirs, edits = _docstrings(source), []
        for name, ours in _docstrings(onto).items():
            if name in theirs and _examples(theirs[name].text) != _examples(ours.text):
                indent = onto[onto.rfind("\n", 0, ours.start) + 1 : ours.start]
                gap = "" if ours.text else "; " if indent.strip() else f"\n{indent}"
                edits.append(ours._replace(text=(theirs[name].text or '"""No examples."""') + gap))
        return _replaced(onto, edits) if source else onto


def _examples(docstring: str) -> list[list[str]]:
    found = re.findall(r"""(?m)>>>.*(?:\n[ \t]*\S.*)*""", docstring.rstrip("\"' \n"))
    return [[line.strip() for line in example.split("\n")] for example in found]


def _docstrings(text: str) -> dict[str, _Span]:
    """Return each definition's docstring, or the empty place where that would be."""
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    lines = text.split("\n")

    def offset(line: int, column: int) -> int:  # a column counts bytes
        before = sum(map(len, lines[: line - 1])) + line - 1
        return before + len(lines[line - 1].encode()[:column].decode())

    found = {}
    for name, first in _first_statements(module.body, ""):
        decorators = getattr(first, "decorator_list", ())
        start = end = offset(decorators[0].lineno if decorators else first.lineno, first.col_offset)
        if isinstance(first, ast.Expr) and isinstance(getattr(first.value, "value", None), str):
            end = offset(first.end_lineno or 0, first.end_col_offset or 0)
        found[name] = _Span(start, end, text[start:end])
    return found


def _first_statements(body: list[ast.stmt], name: str) -> Iterator[tuple[str, ast.stmt]]:
    yield from ((name, first) for first in body[:1])
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _first_statements(node.body, f"{name}.{node.name}")


# Comments and literals, whose braces mean nothing, and then the marks that do.
_RUST_TOKEN = re.compile(
    r"""//.*|/\*|\b[bc]?r(#*)"(?s:.*?)"\1|"(?:\\(?s:.)|[^"\\])*"|'(?:\\.[^']*|[^'\\])'|[][{}();]"""
)
_SAYS_NOTHING = re.compile(r"//.*|pub\b(?:\(\w+\))?|#\[(?:cfg\(test\)|inline|must_use)\]")
_RUST_WORD = re.compile(rf"{_RUST_TOKEN.pattern}|{_SAYS_NOTHING.pattern}|\w+|\S")
_TEST_ITEM = re.compile(
    r"^\s*#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest|test_case)\b)|\bmod tests?\s*[{;]", re.M
)
_DOCUMENTED = re.compile(
    r"^((?:[ \t]*///.*\n)*)(?:[ \t]*#\[.*\n)*[ \t]*(?:pub(?:\(\w+\))? +)?"
    r"(?:(?:const|async|unsafe) +)*((?:fn|struct|enum|trait|type|mod|macro_rules!) +\w+)",
    re.M,
)


class RustTests:
    """A file's outermost items that exist only for tests, and its comments with examples."""

    role = FileRole.TEST

    def differs(self, old: str, new: str) -> bool:
        before, after = ([item.text.split() for item in _test_items(each)] for each in (old, new))
        return before != after or _with_doc_examples(old, new) != new

    def graft(self, source: str, onto: str) -> str:
        onto = _with_doc_examples(source, onto)
        wanted, ours = [item.text for item in _test_items(source)], _test_items(onto)
        if len(wanted) != len(ours):
            code = _replaced(onto, (item._replace(text="") for item in ours))
            items = "".join(f"\n\n{text.strip()}" for text in wanted)
            return (code.rstrip() + items).lstrip("\n") + "\n"
        return _replaced(onto, (o._replace(text=t) for o, t in zip(ours, wanted, strict=True)))


def without_repeated_items(text: str) -> str:
    """Return a Rust file without each item for tests that its code also has, word for word."""
    items = list(_items(text))
    in_code = {part for item, is_test in items if not is_test for part, _ in _parts(item)}
    in_tests = (each for item, is_test in items if is_test for each in _parts(item))
    return _replaced(text, (span._replace(text="") for part, span in in_tests if part in in_code))


def _parts(item: _Span) -> Iterator[tuple[str, _Span]]:
    """Yield an item's wording with its place, or that of each method if it is a type's `impl`."""
    brace = next((end for mark, end in _rust_marks(item.text) if mark == "{"), 0)
    head = _wording(item.text[:brace])
    if not head.startswith("impl ") or " for " in head:
        yield _wording(item.text), item
        return
    at = item.start + brace
    for (start, end, text), _ in _items(item.text[brace:-1]):
        yield head + _wording(text), _Span(at + start, at + end, text)


def _wording(item: str) -> str:
    """Return an item without its comments, its layout and what only says who may use it."""
    tokens = (each[0] for each in _RUST_WORD.finditer(item))
    return " ".join(each for each in tokens if not _SAYS_NOTHING.match(each))


def _test_items(text: str) -> list[_Span]:
    return [item for item, is_test in _items(text) if is_test]


def _items(text: str) -> Iterator[tuple[_Span, bool]]:
    """Yield each outermost item, with the lines above it, and whether it is only for tests."""
    start, depth, head = 0, 0, None
    for mark, end in _rust_marks(text):
        if mark == "{" and not depth and head is None:
            head = end
        depth += (mark in "{[(") - (mark in "}])")
        is_inner_attribute = mark == "]" and re.search(r"(?m)^#!\[.*\Z", text[start:end])
        if not depth and (mark in ";}" or is_inner_attribute):
            if mark == "}" and text[end : end + 1] == ";":
                continue
            is_test = bool(_TEST_ITEM.search(re.sub(r"//.*", "", text[start : head or end])))
            notes = re.match(r"(?:\s*//!.*)*", text[start:end])  # these are the file's own
            start += notes.end() if notes else 0
            yield _Span(start, end, text[start:end]), is_test
            start, head = end, None


def _rust_marks(text: str) -> Iterator[tuple[str, int]]:
    """Yield each bracket and semicolon outside comments and literals, with where it ends."""
    at = 0
    while found := _RUST_TOKEN.search(text, at):
        at, depth = found.end(), int(found[0] == "/*")
        while depth and (edge := re.compile(r"/\*|\*/").search(text, at)):  # comments nest
            at, depth = edge.end(), depth + (1 if edge[0] == "/*" else -1)
        if len(found[0]) == 1:
            yield found[0], at


def _with_doc_examples(source: str, onto: str) -> str:
    """Return `onto` with the doc comments of `source`, wherever their examples differ."""
    theirs, ours = _doc_comments(source), _doc_comments(onto)
    return _replaced(
        onto,
        (
            span._replace(text=theirs[name].text)
            for name, span in ours.items()
            if name in theirs and _fenced(theirs[name].text) != _fenced(span.text)
        ),
    )


def _doc_comments(text: str) -> dict[str, _Span]:
    """Return the doc comments of the file itself, and of each item whose name is unique."""
    found = list(_DOCUMENTED.finditer(text))
    counts = Counter(each[2] for each in found)
    comments = {each[2]: _Span(*each.span(1), each[1]) for each in found if counts[each[2]] == 1}
    own = re.search(r"(?m)(?:^//!.*\n)+", text)
    return comments | ({"": _Span(*own.span(), own[0]) if own else _Span(0, 0, "")} if text else {})


def _fenced(comment: str) -> list[list[str]]:
    return [example.split() for example in comment.split("```")[1::2]]
