"""Reads the docstrings below a class's attributes, which Python does not keep at run time."""

import ast
import inspect
from functools import cache
from itertools import pairwise


def description(cls: type, name: str) -> str:
    """Return the docstring of an attribute, which the class may have inherited."""
    for owner in cls.__mro__:
        if owner.__module__.startswith("onward.") and name in _docstrings(owner):
            return _docstrings(owner)[name]
    raise LookupError(f"{cls.__name__}.{name} needs a docstring on the next line, for the manual.")


@cache
def _docstrings(cls: type) -> dict[str, str]:
    [definition] = ast.parse(inspect.getsource(cls)).body
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case (
                ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = " ".join(text.split())
    return found
