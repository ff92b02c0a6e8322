"""The lines `After:`, `Check:`, `Agent:` and `Model:` under a task's heading."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from onward.model.options import AgentName
from onward.model.text import one_line
from onward.plans.reading.drafts import After, Draft
from onward.plans.reading.outline import Outline, Prose, Section, plain, within
from onward.plans.reading.source import Source

_FIELD = re.compile(
    r"(?P<mark>[*_`]{0,3})(?P<key>after|check|agent|model)(?:(?<=check)s)?"
    r"(?:(?P=mark) ?[:：]| ?[:：](?P=mark)|(?P<whole> ?[:：]))(?P<value>.*)",
    re.I,
)
_CODE_SPAN = re.compile(r"(`++)((?:(?!\1).)+)\1\.?")
_AGENTS = {name.value: name for name in AgentName} | {"claude code": AgentName.CLAUDE}
_CONTINUES = {"after": (",", "，"), "check": ("\\",)}


class Field(NamedTuple):
    line: int
    key: str
    value: str

    @property
    def is_usable(self) -> bool:
        """Whether the value is of the right kind. Other tools' plans use these words too."""
        if self.key == "agent":
            return _agent(self.value) is not None
        return self.key != "model" or len(self.value.split()) == 1


def fields_in(outline: Outline, start: int, end: int) -> Iterator[Field]:
    lines = within(outline.prose, start, end)
    following = {prose.line: prose.text for prose in lines}
    for prose in lines:
        if field := _field(prose):
            line, pieces = field.line + 1, [field.value]
            while pieces[-1].endswith(_CONTINUES.get(field.key, ())) and line in following:
                if _FIELD.match(following[line]):
                    break
                pieces.append(following[line])
                line += 1
            yield field._replace(value="\n".join(pieces))


def leading_fields(outline: Outline, section: Section) -> list[Field]:
    """Return the usable fields that come right under the heading, before any other text."""
    fields = {field.line: field for field in fields_in(outline, section.body, section.own_end)}
    leading = []
    for line in range(section.body, section.own_end):
        if line in fields:
            leading.append(fields[line])
        elif outline.source.lines[line].strip():
            break
    return [field for field in leading if field.is_usable]


def apply(field: Field, draft: Draft, source: Source) -> None:
    """Set the field on the task, or refuse its value."""
    if field.key == "after":
        draft.after.append(_after(field, source))
    elif field.key == "check":
        draft.checks.append(_command(field, source))
    elif getattr(draft, field.key):
        message = f"This task has a second `{field.key.title()}:` line."
        raise source.error(field.line, message, "Keep one of them.")
    elif not field.is_usable:
        raise source.error(field.line, *_why_unusable(field))
    elif field.key == "agent":
        draft.agent = _agent(field.value)
    else:
        draft.model = _model(field, source)


def _field(prose: Prose) -> Field | None:
    found = _FIELD.match(prose.text)
    if not found or prose.depth > 1:
        return None
    value = found["value"].strip()
    if found["whole"]:  # as in `**After: parser**`
        value = value.removesuffix(found["mark"])
    return Field(prose.line, found["key"].lower(), value)


def _agent(value: str) -> AgentName | None:
    return _AGENTS.get(plain(value).lower().rstrip(".").replace("-", " "))


def _after(field: Field, source: Source) -> After:
    below = source.between(field.line + 1, field.line + 3)
    if not field.value and re.match(r"\s*[-*+] (?!\[|\W*\w+\W*:)", below):
        advice = "Put the names on that line, as in `After: parser, lexer`."
        raise source.error(field.line, "`After:` has no names on its line.", advice)
    return After(field.line, field.value)


def _command(field: Field, source: Source) -> str:
    span = _CODE_SPAN.fullmatch(field.value)
    command = span[2].strip() if span else field.value
    if not command or command.startswith("`"):
        advice = "Write one command and nothing else on each such line, as in `Check: make test`."
        raise source.error(field.line, "`Check:` needs a command on its line.", advice)
    return command


def _model(field: Field, source: Source) -> str:
    model = field.value.strip("`*\"'")
    if not re.fullmatch(r"\w[\w.:/@\[\]-]{0,200}", model):
        raise source.error(field.line, *_why_unusable(field))
    return model


def _why_unusable(field: Field) -> tuple[str, str]:
    shown = repr(one_line(field.value, 60))
    if field.key == "agent":
        return f"{shown} is not an agent.", "Write `Agent: claude` or `Agent: codex`."
    return f"{shown} is not a model's name.", "Write one word, as in `Model: sonnet`."
