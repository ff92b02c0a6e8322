"""Finding the passwords in a CSV or TSV table, where only the first line names them."""

import re
from collections.abc import Iterator

from onward.redaction import values

_HEADER = r'(?:"?[A-Za-z][\w-]*(?: \w+){0,2}"?(?:[,;\t]|\r?\n))++'
_LONGEST_HEADER = 600


def password_cells(found: re.Match[str]) -> Iterator[tuple[int, int]]:
    """Yield where the password column's cells are, if the match ends a table's first line."""
    text, end = found.string, found.end()
    header = text[max(end - _LONGEST_HEADER, 0) : end - 1].rpartition("\n")[2].lstrip("\ufeff")
    if not _is_header(header + "\n"):
        return
    separator = max(",;\t", key=header.count)
    names = [name.strip('"\r').lower() for name in header.split(separator)]
    columns = [at for at, name in enumerate(names) if re.search(r"(?:^|[_ ])password$", name)]
    for row in _rows(text, end, separator, len(names)) if columns else ():
        cells = list(filter(None, (_secret_in(text, *row.span(at + 1)) for at in columns)))
        if not cells and _is_header(row[0]):
            return  # that line gets its own turn, so no row is read twice
        yield from cells


def _is_header(line: str) -> bool:
    return "password" in line.lower() and bool(re.fullmatch(_HEADER, line))


def _rows(text: str, at: int, separator: str, width: int) -> Iterator[re.Match[str]]:
    cell = rf'("(?:[^"\n]|"")*+"|[^{separator}\r\n]*+)'
    pattern = re.compile(separator.join([cell] * width) + r"(?:\r?\n|\Z)")
    while (row := pattern.match(text, at)) and row[0]:
        yield row
        at = row.end()


def _secret_in(text: str, start: int, end: int) -> tuple[int, int] | None:
    if text.startswith('"', start) and text.endswith('"', start, end):
        start, end = start + 1, end - 1
    value = text[start:end]
    is_secret = len(value) >= 4 and value.lower() != "password" and not values.is_stand_in(value)
    return (start, end) if is_secret else None
