"""Small pieces of Markdown."""

import re
from collections.abc import Iterable, Sequence

_CODE = re.compile(r"(`[^`]*`)")
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]")
_MARKUP = re.compile(r"[*\[\]]|(?<!\w)_")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table, or nothing if there are no rows."""
    body = [_row(row) for row in rows]
    return "\n".join((_row(header), "|---" * len(header) + "|", *body)) if body else ""


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def code_block(text: str) -> str:
    return f"```text\n{text}\n```"


def either(values: Iterable[object]) -> str:
    """Return the values as code, in the form "a, b or c"."""
    *others, last = (f"`{value}`" for value in values)
    return f"{', '.join(others)} or {last}" if others else last


def prose(text: str) -> str:
    """Return help text as one line of Markdown, with flags as code and no accidental markup."""
    parts = _CODE.split(" ".join(text.split()))
    return "".join(part if part.startswith("`") else _escaped(part) for part in parts)


def _escaped(text: str) -> str:
    return _FLAG.sub(r"`\g<0>`", _MARKUP.sub(r"\\\g<0>", text).replace("<", "&lt;"))
