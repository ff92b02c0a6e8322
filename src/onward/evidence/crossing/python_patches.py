"""Finding where a Python test file changes what it imports, which other files' tests then see."""

import ast
import re
from collections.abc import Iterator

_STARTS_A_PATCH = re.compile(r"(\w+\.)*patch\b.*\.(start|__enter__)")


def patches_in(path: str, text: str) -> set[str]:
    """Return the assignments and calls, at any depth, that change something imported.

    Patches that undo themselves, as with `monkeypatch` or `with patch(...)`, are not among them.
    """
    try:
        nodes = list(ast.walk(ast.parse(text))) if path.endswith(".py") else []
        imported = set(_imported_names(nodes))
        return {ast.unparse(node) for node in nodes if _changes(node, imported)}
    except (SyntaxError, ValueError, RecursionError):
        return set()


def _imported_names(nodes: list[ast.AST]) -> Iterator[str]:
    for alias in (node for node in nodes if isinstance(node, ast.alias)):
        yield alias.asname or alias.name.partition(".")[0]


def _changes(node: ast.AST, imported: set[str]) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load) and _first_name(node) in imported
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        is_setter = node.func.id in ("setattr", "delattr")
        return is_setter and any(_first_name(each) in imported for each in node.args[:1])
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return bool(_STARTS_A_PATCH.fullmatch(ast.unparse(node.func)))
    return False


def _first_name(node: ast.expr) -> str | None:
    """Return the `a` of `a.b["c"].d`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
