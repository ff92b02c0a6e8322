"""The parts of a Makefile or justfile that a check runs: its rules and what those use."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onward.evidence.crossing.splicing import FileRole
from onward.system.programs import Words

_NAME = re.compile(r"(^|/)((GNUm|[Mm])akefile|\.?[Jj]ustfile|[^/]*\.mk)$")
# A line with its continuations and indented lines, or a whole `define`.
_BLOCK = re.compile(
    r"^define (?s:.*?)^endef.*\n|(?:.*\\\n)*.*\n(?:(?:(?:#.*)?\n)*[ \t](?:.*\\\n)*.*\n)*", re.M
)
_VARIABLE = re.compile(
    r"(?:(?:export|override) +)*(?:define +([\w.-]+)|([\w.-]+)\s*(?::{0,3}|[?+!])=)"
)
_RULE = re.compile(r"@?([^:#\s][^:#\n]*):")
_CONDITION = re.compile(r"(ifn?eq|ifn?def|else|endif)\b")
# These change how every recipe runs.
_GLOBAL = frozenset(
    "SHELL .SHELLFLAGS MAKEFLAGS PATH .IGNORE .ONESHELL .DEFAULT .DEFAULT_GOAL % "
    ".EXPORT_ALL_VARIABLES".split()
)
_READ_BY_TOOLS = re.compile(r"PYTEST_|PYTHON[A-Z]|NODE_OPTIONS|GOFLAGS|RUST\w*FLAGS|CARGO_")


class _Block(NamedTuple):
    text: str
    names: tuple[str, ...]  # its targets, or its variable
    is_rule: bool
    conditions: tuple[str, ...]

    @property
    def meaning(self) -> tuple[str, ...]:
        """Its lines without comments, with the conditions around it."""
        head, *rest = self.text.split("\n")
        lines = (head.partition("#")[0], *rest)
        return (*self.conditions, *(x.strip() for x in lines if x.strip()[:1] not in ("", "#")))

    @property
    def builds_a_file(self) -> bool:
        outputs = ("$@", *(f"-o {name}" for name in self.names))
        return self.is_rule and any(f"{each} " in f"{' '.join(self.meaning)} " for each in outputs)


def is_makefile(path: str) -> bool:
    return bool(_NAME.search(path))


class Makefile:
    """Splits a Makefile. `calls` are the checks' calls of make, and `originals` all Makefiles."""

    role = FileRole.CONFIGURATION

    def __init__(self, calls: list[Words], originals: Iterable[str]) -> None:
        goals = [
            [word for word in call[1:] if re.fullmatch(r"\w[\w./:-]*", word)] for call in calls
        ]
        self._uses_first_rule = not all(goals)
        self._goals = {goal for named in goals for goal in named}
        self._names = {*_GLOBAL, *self._goals}
        files = [_blocks(text) for text in originals]
        if self._uses_first_rule:
            self._names.update(name for blocks in files for name in _first_rule(blocks))
        self._follow([block for blocks in files for block in blocks])

    def _follow(self, blocks: list[_Block]) -> None:
        """Add the names of the rules and variables that the known ones use."""
        defined, known = {name for block in blocks for name in block.names}, 0
        while known < len(self._names):
            known = len(self._names)
            for block in filter(self._is_checks, blocks):
                text = "\n".join(block.meaning)
                self._names.update(re.findall(r"\$[({](\w+)", text))
                used = text if not block.is_rule or "{{" in text else block.meaning[0]
                self._names.update(defined.intersection(re.findall(r"[\w./-]+", used)))

    def _is_checks(self, block: _Block) -> bool:
        if not block.names:
            return bool(re.match(r"(-|s)?include |set |export\s*$", block.text))
        if block.builds_a_file and self._goals.isdisjoint(block.names) and "%" not in block.names:
            return False
        return any(name in self._names or _READ_BY_TOOLS.match(name) for name in block.names)

    def _parts(self, text: str) -> list[tuple[str, ...]]:
        blocks = _blocks(text)
        first = [_first_rule(blocks)] if self._uses_first_rule else []
        ours = sorted(filter(self._is_checks, blocks), key=lambda block: block.names)
        return [*first, *(block.meaning for block in ours)]

    def differs(self, old: str, new: str) -> bool:
        return self._parts(old) != self._parts(new)

    def graft(self, source: str, onto: str) -> str:
        """Return `source` with the other rules and variables of `onto`.

        It starts from `source`, because the order of a Makefile's lines matters to the checks.
        """
        if not source:
            return ""
        others: dict[tuple[str, ...], str] = {}
        for block in filter(self._is_movable, _blocks(onto)):
            others[block.names] = others.get(block.names, "") + block.text
        kept, replaced = [], set(others)
        for block in _blocks(source):
            is_replaced = block.names in replaced and self._is_movable(block)
            kept.append(others.pop(block.names, "") if is_replaced else block.text)
        return "".join((*kept, *others.values()))

    def _is_movable(self, block: _Block) -> bool:
        is_special = not block.names or block.names == (".PHONY",)
        return not (is_special or block.conditions or self._is_checks(block))


def _first_rule(blocks: list[_Block]) -> tuple[str, ...]:
    return next((b.names[:1] for b in blocks if b.is_rule and b.names[0][0] not in ".%"), ())


def _blocks(text: str) -> list[_Block]:
    return list(_read(text if text.endswith("\n") else text + "\n"))


def _read(text: str) -> Iterator[_Block]:
    conditions: list[str] = []
    last = _Block("", (), is_rule=False, conditions=())
    for part in _BLOCK.findall(text):
        names: tuple[str, ...] = ()
        is_rule = False
        if condition := _CONDITION.match(part):
            head = part.partition("\n")[0]
            outer = conditions.pop() if conditions and condition[1] in ("else", "endif") else ""
            conditions += [] if condition[1] == "endif" else [outer + head]
            if "\n\t" in part:  # the recipe above goes on
                names, is_rule = last.names, last.is_rule
            else:
                names = tuple(found[1] or found[2] for found in _VARIABLE.finditer(part))
        elif variable := _VARIABLE.match(part):
            names = (variable[1] or variable[2],)
        elif rule := _RULE.match(part):
            names, is_rule = tuple(rule[1].split()), True
        block = _Block(part, names, is_rule, tuple(conditions))
        last = block if names else last
        yield block
