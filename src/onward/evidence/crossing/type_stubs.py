"""Finding type stubs that change what a type checker sees of the module beside them."""

import ast
import re

from onward.system.tree_files import TreeFiles

TYPE_CHECKER = re.compile(r"\b(mypy|(based)?pyright|ty|pyrefly|tsc|pre-commit|tox|nox)\b")
_STUB = re.compile(r"(.*)\.(?:pyi|d\.([cm]?)ts)")
_ANYTHING = re.compile(r"\b(Any|any|Incomplete|__getattr__)\b")


def overrides_its_module(path: str, before: TreeFiles, after: TreeFiles) -> bool:
    """Return whether a stub now hides its module's own types, or says something else.

    A stub that gives types to an untyped module, or that follows a change to one, is code.
    """
    if not (stub := _STUB.fullmatch(path)) or path not in after:
        return False
    module = f"{stub[1]}.py" if stub[2] is None else f"{stub[1]}.{stub[2]}js"
    if module not in after:
        return False
    old, new, code = before.text(path), after.text(path), after.text(module)
    if path not in before:
        return _is_typed(module, after) or not new.strip() or "__getattr__" in new
    is_looser = len(_ANYTHING.findall(new)) > len(_ANYTHING.findall(old))
    if is_looser and before.get(module) == after[module] and not _ANYTHING.search(code):
        return True
    was, own = _annotations(old), _annotations(code)
    return any(was.get(k) == own.get(k, "") != now for k, now in _annotations(new).items())


def _is_typed(module: str, tree: TreeFiles) -> bool:
    if module.endswith(".py"):
        return bool(_annotations(tree.text(module)))
    settings = (tree.text(path) for path in tree if re.search(r"[jt]sconfig[^/]*\.json$", path))
    checks_js = any(re.search(r'"checkJs"\s*:\s*true', text) for text in settings)
    return checks_js or "@ts-check" in tree.text(module)


def _annotations(source: str) -> dict[str, str]:
    """Return the types that a Python file gives to its variables, parameters and results."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return {}
    found: dict[str, ast.expr | None] = {}
    for node in nodes:
        if isinstance(node, ast.AnnAssign):
            found[ast.unparse(node.target)] = node.annotation
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found[f"{node.name}()"] = node.returns
            parameters = (each for each in ast.walk(node.args) if isinstance(each, ast.arg))
            found |= {f"{node.name}({each.arg})": each.annotation for each in parameters}
    return {name: ast.unparse(kind) for name, kind in found.items() if kind}
