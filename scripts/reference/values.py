"""Says in words which values a setting or a tool's argument takes."""

import json

import msgspec
from msgspec import inspect

from scripts.reference.markdown import either


def accepted(kind: inspect.Type) -> str:
    """Return the values of a type, such as "whole number, 0 to 10"."""
    match kind:
        case inspect.Metadata(type=inner):
            return accepted(inner)
        case inspect.UnionType(types=choices):
            given = [each for each in choices if not isinstance(each, inspect.NoneType)]
            return " or ".join(map(accepted, given))
        case inspect.EnumType(cls=values) | inspect.LiteralType(values=values):
            return either(values)
        case inspect.BoolType():
            return "`true` or `false`"
        case inspect.IntType():
            return f"whole number{_bounds(kind)}"
        case inspect.FloatType():
            return f"number{_bounds(kind)}"
        case inspect.StrType():
            return "text"
        case inspect.CollectionType(item_type=item):
            return f"list of {accepted(item)}"
        case inspect.DictType() | inspect.StructType():
            return "object"
    raise TypeError(f"The manual has no words for {kind}. Add some to {__name__}.")


def _bounds(kind: inspect.IntType | inspect.FloatType) -> str:
    limits = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "at most": kind.le}
    return "".join(f", {word} {it:,.10g}" for word, it in limits.items() if it is not None)


def default(field: inspect.Field) -> str:
    """Return a field's default as code, or nothing if the default is empty."""
    if field.required:
        return "required"
    if field.default in (msgspec.NODEFAULT, None, "", ()):
        return ""
    return f"`{json.dumps(msgspec.to_builtins(field.default))}`"
