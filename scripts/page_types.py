"""Write the page's TypeScript types from the models: .venv/bin/python scripts/page_types.py"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from msgspec import inspect

from onward.actions.job._jobs import Job
from onward.agents import AGENTS
from onward.model.board import PlanPreview, RunReport, Stretch, TaskHandoff
from onward.model.housekeeping import Usage
from onward.model.init import InitOffer, InitReport
from onward.model.issue import Column, Issue
from onward.model.options import Permissions
from onward.model.order import Order
from onward.model.report import Diff, LogEntry, Report
from onward.model.run import State
from onward.model.terminal import Created
from onward.model.transfer import SendReport, TakeReport
from onward.web.feed import News
from onward.web.routes import Ticket

TARGET = Path(__file__).resolve().parents[1] / "frontend/src/state/types.ts"

# What the page reads and posts. The types that these use are written too.
_READ = (
    *(News, Stretch, Report, LogEntry, RunReport, Diff, TaskHandoff),
    *(Usage, InitOffer, InitReport, PlanPreview),
    *(Issue, SendReport, TakeReport, Created, Ticket),
)
_POSTED = (Order,)
_VERB = Order.__annotations__["verb"]
# Fields that the models keep as plain text, though they have only these values.
_NARROWED = {(Job, "verb"): _VERB}
_CONSTANTS = {
    "AGENTS": {name: agent.title for name, agent in AGENTS.items()},
    "COLUMNS": list(Column),
    "LIVE_STATES": [state for state in State if state.is_live],
    "PERMISSIONS": list(Permissions),
}
_PLAIN = {
    inspect.AnyType: "unknown",
    inspect.BoolType: "boolean",
    inspect.DateTimeType: "string",
    inspect.DateType: "string",
    inspect.FloatType: "number",
    inspect.IntType: "number",
    inspect.NoneType: "null",
    inspect.StrType: "string",
}


def source() -> str:
    """Return the text of types.ts."""
    types = _Types()
    for each in inspect.multi_type_info([*_READ, *_POSTED]):
        types.spell(each)
    parts = [
        "// Generated from the models by scripts/page_types.py. Run that instead of editing this.",
        *(f"export const {name} = {json.dumps(it)} as const;" for name, it in _CONSTANTS.items()),
        *(f"export type {name} = {body};" for name, body in sorted(types.bodies.items())),
    ]
    return "\n\n".join(parts) + "\n"


class _Types:
    """Spells types in TypeScript, and collects the declaration of each one that has a name."""

    def __init__(self) -> None:
        self.bodies = {"Verb": _one_of(get_args(_VERB))}
        self._classes: dict[str, type] = {}

    def spell(self, kind: inspect.Type) -> str:
        match kind:
            case inspect.StructType() | inspect.EnumType():
                return self._declare(kind)
            case inspect.LiteralType(values=values):
                return "Verb" if set(values) == set(get_args(_VERB)) else _one_of(values)
            case inspect.UnionType(types=choices):
                return " | ".join(map(self.spell, choices))
            case inspect.ListType(item_type=item) | inspect.VarTupleType(item_type=item):
                spelled = self.spell(item)
                return f"({spelled})[]" if " | " in spelled else f"{spelled}[]"
            case inspect.TupleType(item_types=items):
                return f"[{', '.join(map(self.spell, items))}]"
            case inspect.DictType(value_type=value):
                return f"Record<string, {self.spell(value)}>"
            case inspect.Metadata(type=inner):
                return self.spell(inner)
        return _PLAIN[type(kind)]

    def _declare(self, kind: inspect.StructType | inspect.EnumType) -> str:
        name = kind.cls.__name__
        if name not in self._classes:
            self._classes[name] = kind.cls
            self.bodies[name] = self._body(kind)
        if self._classes[name] is not kind.cls:
            raise ValueError(f"The page would get two types named {name}. Rename one.")
        return name

    def _body(self, kind: inspect.StructType | inspect.EnumType) -> str:
        if isinstance(kind, inspect.EnumType):
            return _one_of(tuple(kind.cls))
        if kind.array_like:
            return f"[{', '.join(self._fields(kind))}]"
        return "{\n" + "".join(f"  {field};\n" for field in self._fields(kind)) + "}"

    def _fields(self, struct: inspect.StructType) -> Iterator[str]:
        """Yield each field. One is optional only if its writer may leave the default out."""
        omits_defaults = struct.cls in _POSTED or struct.cls.__struct_config__.omit_defaults
        for field in struct.fields:
            narrowed = _NARROWED.get((struct.cls, field.name))
            spelled = self.spell(inspect.type_info(narrowed) if narrowed else field.type)
            if omits_defaults and not field.required:
                spelled = spelled.removesuffix(" | null") if field.default is None else spelled
                yield f"{field.encode_name}?: {spelled}"
            else:
                yield f"{field.encode_name}: {spelled}"


def _one_of(values: tuple[object, ...]) -> str:
    return " | ".join(map(json.dumps, values))


if __name__ == "__main__":
    TARGET.write_text(source())
