"""The files that a handoff cites."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from onward.handoff import markdown
from onward.handoff.markdown import Document, outside_code

MAX_CITED = 200
LARGE_BYTES = 500_000

_NOTHING = ("none", "nothing", "tbd")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)、])\s*(.+)")
_REASON = re.compile(r"\s+(?:--?|[–—]+)\s+|\s*[—：]|:\s|\s+[(（]")
_LINK = re.compile(r"\[[^\]]*\]\(<?([^)>]+)>?\)")
_LINES = re.compile(r"(?::\d[\d,–-]*)+$|#L\d.*$")
_LOOKS_LIKE_A_PATH = re.compile(r"[^\s<>|*{}$]*(/[^\s<>|*{}$]*|\w\.[A-Za-z]\w{0,7})")
_MENTION = re.compile(r"`([^`\n]{1,300})`|(?<![\w/`.:-])([\w.-]+(?:/[\w.-]+)*\.[A-Za-z]\w{0,7})\b")


def listed_in(document: Document, is_a_file: Callable[[str], bool] = lambda _: False) -> list[str]:
    """Return the paths in the handoff's lists of artifacts and references, which it vouches for.

    `is_a_file` decides about a name that could as well be prose, as in `- Makefile: the build`.
    """
    lines = outside_code(document.lines_of(markdown.ARTIFACTS, markdown.REFERENCES))
    bullets = [found[1][:600] for line in lines if (found := _BULLET.fullmatch(line))]
    entries = (_first_path(bullet, is_a_file) for bullet in bullets[: 5 * MAX_CITED])
    return list(dict.fromkeys(filter(None, entries)))[:MAX_CITED]


def mentioned_in(document: Document) -> list[str]:
    """Return whatever looks like a path anywhere in the handoff.

    It may be a file yet to be made, or no file at all.
    """
    return list(dict.fromkeys(_mentions(document)))[: 5 * MAX_CITED]


def is_url(cited: str) -> bool:
    return "://" in cited or bool(re.match(r"www\.[\w-]+\.\w|mailto:|\w+@[\w.-]+:", cited))


def kind_of(path: Path) -> str:
    try:
        if not path.is_file():
            return "present" if path.exists() else "missing"
        with path.open("rb") as file:
            if b"\0" in file.read(8000):
                return "binary"
        return "large" if path.stat().st_size > LARGE_BYTES else "present"
    except OSError:
        return "missing"


def _first_path(entry: str, is_a_file: Callable[[str], bool]) -> str | None:
    if marked := _LINK.match(entry) or re.match(r"[*_]*`([^`]+)`", entry):
        return _tidy(marked[1])
    if url := re.match(r"<?(\w+://[^\s>]*[^\s>.,;:])", entry):
        return url[1]
    head = _REASON.split(entry, maxsplit=1)[0]
    path = _tidy(head.strip(" *\"'“”").rstrip(".,;:"))
    # In the form `path -- reason`, with any dash, a plain name counts even if its file is missing.
    dashed = re.match(r"\s+(--?|[–—]+)\s", entry[len(head) :]) and path.lower() not in _NOTHING
    exact = dashed and (" " not in path or re.search(r"\.\w+$", path))
    is_path = exact or _LOOKS_LIKE_A_PATH.fullmatch(path) or (path and is_a_file(path))
    return path if is_path else None


def _mentions(document: Document) -> Iterator[str]:
    for section in document.sections:
        for line in outside_code(section.lines):
            for quoted, bare in _MENTION.findall(line[:2000]):
                path = _tidy(quoted or bare)
                if _LOOKS_LIKE_A_PATH.fullmatch(path) and not is_url(path):
                    yield path


def _tidy(path: str) -> str:
    path = path.strip()
    return path if is_url(path) else _LINES.sub("", path).replace("\\", "/").removeprefix("./")
