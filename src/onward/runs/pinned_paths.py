"""Finding the handoff directories that a caller's own words name, or "pin"."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from onward.model.task import HANDOFF_FILE, RECEIPT_FILE

_FILES = (HANDOFF_FILE, RECEIPT_FILE)
_LABEL = r"(?:hand-?off[ _-]?(?:dir(?:ectory)?|folder|path|目录|文件夹)|交接(?:目录|文件夹))"
_QUOTED = r"`[^`\n]{1,500}`|\"[^\"\n]{1,500}\"|(?<!\w)'[^'\n]{1,500}'|[“「][^”」\n]{1,500}[”」]"
_WORD = rf"{_QUOTED}|[\w.~/@+-]+"
_LABELLED = re.compile(
    rf"{_LABEL}(?:\s?[(（][^)）\n]{{0,80}}[)）]| for this task)?"
    rf"(?:[\s*:：=]|\b(?:is|at|to)\b|固定|[为是在]){{0,12}}({_WORD})",
    re.IGNORECASE,
)
# A line that ends with a colon goes on in the next, and so does one that a list follows.
_SENTENCE_END = re.compile(r"(?<=\D[.;!?])\s|[。；]|(?<![:：])\n(?![ \t]*(?:[-*]|\d\.) )")
_AMID_CHINESE = re.compile(r"[\w.~/@+-]+", re.ASCII)


def pinned_in(text: str, folder: Path) -> list[str]:
    """Return the directories in `folder` that the text pins, relative to it.

    The text must call one the handoff directory, or ask for both files. A `result.json` alone
    may well be the work itself.
    """
    text = re.sub(rf"(?<![\w/.]){re.escape(str(folder))}(?![\w.-])", " ./", text, flags=re.ASCII)
    words = _LABELLED.findall(text)
    if all(name in text for name in _FILES):
        words = [*filter(_is_path, words), *_beside_the_files(text)] or words
    paths = (_inside(each, folder) for word in words for each in _readings(word))
    found = list(dict.fromkeys(filter(None, paths)))
    return [path for path in found if path != "."] or found


def _beside_the_files(text: str) -> Iterator[str]:
    """Yield the paths of the two files, or else the paths in the sentences that name them."""
    for sentence in _SENTENCE_END.split(text):
        if any(name in sentence for name in _FILES):
            words = re.findall(_WORD, sentence)
            whole = [word for word in words if any(f"/{name}" in word for name in _FILES)]
            yield from whole or filter(_is_path, words)


def _is_path(word: str) -> bool:
    """Return whether the word is written as a directory is: quoted or with a slash, no suffix."""
    is_file = re.search(r"[^/.]\.[a-zA-Z]{1,4}\W*$", word)
    return ("/" in word or bool(re.fullmatch(_QUOTED, word))) and not is_file


def _readings(word: str) -> Iterator[str]:
    """Yield the word without its quotes. Chinese has no spaces, so a path may be part of a word."""
    if re.fullmatch(_QUOTED, word):
        yield word[1:-1].strip()
        return
    yield word.rstrip(".")
    parts = _AMID_CHINESE.findall(word)
    if len(parts) == 1 and not parts[0].startswith("/"):
        yield parts[0].rstrip(".")


def _inside(word: str, folder: Path) -> str | None:
    if not word or len(word) > 500 or "\0" in word:
        return None
    path = Path(os.path.expanduser(word))  # noqa: PTH111
    path = path.parent if path.name in _FILES else path
    path = Path(os.path.realpath(path) if path.is_absolute() else os.path.normpath(folder / path))
    return str(path.relative_to(folder)) if path.is_relative_to(folder) else None
