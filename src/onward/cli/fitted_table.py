"""A table that is no wider than the terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from onward.cli.output import styled
from onward.model.text import columns, harmless, one_line

_GAP = 2


def fitted_table(
    rows: Sequence[tuple[str, ...]], colours: Sequence[str], optional: Sequence[str], width: int
) -> Iterator[str]:
    """Yield the lines of a table whose first row is its header, and whose last column is a note.

    To fit, a long first cell gets a line of its own, and then the `optional` columns are left out
    in that order. A note with no room goes below its row. `colours` are for the second column.
    """
    table = [[harmless(" ".join(cell.split())) for cell in row] for row in rows]
    widths = _widths(table, optional, width)
    for (*cells, note), colour in zip(table, (None, *colours), strict=True):
        if columns(cells[0]) + _GAP > widths[0]:
            yield from _wrapped(cells[0], width)
            cells[0] = ""
        padded = [cells[n] + " " * (room - columns(cells[n])) for n, room in widths.items()]
        fits = sum(widths.values()) + columns(note) <= width
        if colour:
            padded[1] = styled(padded[1], fg=colour)
        line = ("".join(padded) + (note if fits else "")).rstrip()
        yield line if colour else styled(line, dim=True)
        if not fits:
            yield from ("  " + part for part in _wrapped(one_line(note, 300), width - 2))


def _widths(table: list[list[str]], optional: Sequence[str], width: int) -> dict[int, int]:
    """Return the width of each column that is shown, by its number. The note has none."""
    widths = {n: max(columns(row[n]) for row in table) + _GAP for n in range(len(table[0]) - 1)}
    if sum(widths.values()) - _GAP > width:
        short = (columns(row[0]) for row in table if columns(row[0]) <= width // 3)
        widths[0] = max(short, default=0) + _GAP
    for name in optional:
        if sum(widths.values()) - _GAP > width:
            del widths[table[0].index(name)]
    return widths


def _wrapped(text: str, width: int) -> Iterator[str]:
    for line in textwrap.wrap(text, max(width, 2), break_on_hyphens=False):
        if line.isascii():
            yield line
        else:  # some characters take two columns
            from rich.cells import chop_cells

            yield from chop_cells(line, max(width, 2))
