"""Rewriting the sender's paths to the receiver's, in any text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
# The rest of a Windows path, whose separators must turn too.
_WINDOWS_REST = r"""(?:\\+[^\s\\"'`<>|:*?]+)*"""
_ENDS = r"(?![A-Za-z0-9_-]|\.\w)"


class Rewriter:
    """Replaces old paths with new ones in a text.

    It works in one pass, longest first, so that a new path is not rewritten in its turn.
    """

    def __init__(self, pairs: Iterable[tuple[str | None, str]]) -> None:
        """Take (old, new) pairs. Of two with the same old path, the first counts."""
        self._new: dict[str, str] = {}
        for old, new in pairs:
            for spelled, replacement in _spellings((old or "").rstrip("/\\"), new):
                self._new.setdefault(spelled, replacement)
        olds = sorted(self._new, key=len, reverse=True)
        windows = "|".join(re.escape(old) for old in olds if "\\" in old) or "(?!)"
        posix = "|".join(re.escape(old) for old in olds if "\\" not in old) or "(?!)"
        # Not in the middle of a longer path or name, though it may follow an escaped newline.
        start = r"(?:(?<![A-Za-z0-9_.~-])|(?<=\\[nt]))"
        self._pattern = re.compile(
            rf"{start}(?:({posix}){_ENDS}|({windows}){_ENDS}({_WINDOWS_REST}))"
        )
        # Most old paths start with the sender's home, so one search for that rules them all out.
        self._shortest_olds = [old for old in olds if not any(o in old for o in olds if o != old)]
        # Nearly every record repeats the session's folder.
        self._rewritten_short = lru_cache(1000)(self._rewritten)

    def __call__(self, text: str) -> str:
        if "/" in text or "\\" in text:
            for old in self._shortest_olds:
                if old in text:
                    return self._rewritten_short(text) if len(text) < 300 else self._rewritten(text)
        return text

    def _rewritten(self, text: str) -> str:
        return self._pattern.sub(self._replacement, text)

    def _replacement(self, found: re.Match[str]) -> str:
        return self._new[found[1] or found[2]] + re.sub(r"\\+", "/", found[3] or "")


def _spellings(old: str, new: str) -> Iterator[tuple[str, str]]:
    if len(old) < 4 or not (old.startswith("/") or _WINDOWS.match(old)):
        return
    forms = {old, *(unicodedata.normalize(form, old) for form in ("NFC", "NFD"))}
    # On macOS, /tmp and /var are links into /private.
    forms |= {re.sub(r"^/private(?=/(tmp|var)/)", "", form) for form in forms}
    if _WINDOWS.match(old):
        forms = {case(form[0]) + form[1:] for form in forms for case in (str.upper, str.lower)}
        forms = {re.sub(r"[\\/]", mark, form) for form in forms for mark in ("/", r"\\", r"\\\\")}
    for form in forms:
        yield form, new
        if "\\" not in form:
            path = quote(form.removeprefix("/"), safe="/:", errors="replace")
            yield f"file:///{path}", f"file://{quote(new, errors='replace')}"
