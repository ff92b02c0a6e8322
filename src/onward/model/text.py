"""Making text from agents and programs safe and short enough to show."""

import re
import time
from datetime import date, datetime

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[mK]")
# Control characters but tab and newline, marks that reorder a line, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Drop colours and spell out whatever else could steer a terminal."""
    plain = without_colour(text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], plain)


def without_colour(text: str) -> str:
    return _COLOUR_CODES.sub("", text)


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can spell but UTF-8 and SQLite refuse."""
    return text.encode(errors="replace").decode()


def one_line(text: str, limit: int = 100) -> str:
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def shorten(text: str, limit: int) -> str:
    """Cut out the middle of a long text.

    Output tends to open with the cause and close with the summary.
    """
    if len(text) <= limit:
        return text
    head = limit // 4
    return f"{text[:head]}\n[… {len(text) - limit} characters left out …]\n{text[head - limit :]}"


def fenced(text: str) -> str:
    """Return the text in a Markdown fence that it cannot close."""
    fence = "`" * (1 + max(map(len, re.findall("``+", text)), default=2))
    return f"{fence}\n{text.rstrip()}\n{fence}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: list[str], limit: int = 5) -> str:
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return encodable(", ".join(names[:limit])) + rest


def dollars(cost: float | None) -> str | None:
    return None if cost is None else f"${cost:.{4 if 0 < cost < 0.01 else 2}f}"


def size(number: int) -> str:
    for unit, bytes_ in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if number >= bytes_:
            return f"{number / bytes_:.1f} {unit}"
    return count(number, "byte")


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def local_time(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(timestamp))


def columns(text: str) -> int:
    """Return how many columns a terminal uses to draw the text."""
    if text.isascii():  # as most is, which spares the import
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def today() -> date:
    return datetime.now().astimezone().date()
