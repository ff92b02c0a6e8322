"""Replacing secrets with labelled placeholders, in two passes.

The first learns them, so that one which is recognised in a single place goes from all the others.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

import re2

from onward.model.transfer import Redaction
from onward.redaction import guessing
from onward.redaction.batches import BatchScanner
from onward.redaction.placeholders import placeholder
from onward.redaction.scanning import Secret, bytewise

# A copy that was cut short, as in a preview, is known by this many of its first characters.
_START = 20


class Redactor:
    def __init__(self) -> None:
        self._placeholders: dict[str, str] = {}  # by value
        # By each way that a secret may be written: the start of that to keep, and the secret.
        self._forms: dict[bytes, tuple[str, str]] = {}
        self._certain: set[str] = set()  # the values that are more than a guess
        self._by_looks: dict[str, bool] = {}  # by value: whether only its looks gave it away
        self._scanner = BatchScanner()
        self._used: Counter[str] = Counter()

    def learn(self, texts: Iterable[str]) -> None:
        """Scan the texts for secrets, and remember them."""
        self.add(*self._scanner.scan(texts))

    def add(self, *secrets: Secret) -> None:
        for secret in dict.fromkeys(secrets):
            self._add(secret)

    def _add(self, secret: Secret) -> None:
        number = len(self._placeholders) + 1
        self._placeholders.setdefault(secret.value, placeholder(secret.label, number))
        by_looks = secret.label == guessing.LABEL
        self._by_looks[secret.value] = by_looks and self._by_looks.get(secret.value, True)
        if not secret.is_guess:
            self._certain.add(secret.value)
        for before, text in _forms_of(secret):
            for escaped in (str, _escaped):  # some strings hold JSON of their own
                self._forms[_bytes(escaped(before + text))] = (escaped(before), secret.value)
        for compiled in ("_starts", "_pattern", "_anchors"):
            self.__dict__.pop(compiled, None)

    def suspect_lines(self, lines: bytes) -> Iterator[slice]:
        """Yield where the lines of JSON are that may hold a known secret.

        This is a quick search that works however the strings are escaped.
        """
        end = 0
        while self._forms and (found := self._anchors.search(lines, end)):
            start = lines.rfind(b"\n", 0, found.start()) + 1
            end = lines.find(b"\n", found.start()) + 1 or len(lines)
            yield slice(start, end)

    def known_in(self, data: bytes) -> Iterator[Secret]:
        for found in self._pattern.finditer(data) if self._forms else ():
            before, value = self._meaning(found[0])
            yield Secret(
                "secret that a session has seen", value, before, value not in self._certain
            )

    def redact(self, text: str) -> str:
        if not self._forms:
            return text
        redacted: bytes = self._pattern.sub(self._replacement, _bytes(text))
        return redacted.decode(errors="surrogatepass")

    def redactions(self) -> list[Redaction]:
        return [Redaction(*each) for each in self._used.items()]

    def _replacement(self, found: Any) -> bytes:
        before, value = self._meaning(found[0])
        if self._by_looks[value] and not before and _is_in_path_or_id(found):
            return bytes(found[0])
        self._used[self._placeholders[value]] += 1
        return _bytes(before + self._placeholders[value])

    def _meaning(self, text: bytes) -> tuple[str, str]:
        return self._forms.get(text) or self._starts[text[:_START]]

    @cached_property
    def _starts(self) -> dict[bytes, tuple[str, str]]:
        long = (form for form in self._forms if re.fullmatch(rb"[\w+/=.-]{25,}", form))
        return {form[:_START]: self._forms[form] for form in long if not self._forms[form][0]}

    @cached_property
    def _pattern(self) -> Any:
        cut = (re2.escape(start) + rb"[\w+/=-]*" for start in self._starts)
        return _any_of([*map(re2.escape, self._forms), *cut])

    @cached_property
    def _anchors(self) -> Any:
        runs = (re.findall(rb"[A-Za-z0-9]+", form[:_START]) for form in self._forms)
        return _any_of([*{max(each, key=len, default=b"[^\n]") for each in runs}, rb"\\u00[3-7]"])


def _is_in_path_or_id(found: Any) -> bool:
    """Return whether the match is part of something that a resumed session needs unchanged."""
    before = found.string[max(found.start() - 300, 0) : found.start()].decode(errors="replace")
    return guessing.is_in_path(before) or bool(re.search(r"[A-Za-z0-9][_-]$", before))


def _forms_of(secret: Secret) -> Iterator[tuple[str, str]]:
    yield "" if secret.is_distinctive else secret.before, secret.value
    if secret.is_distinctive:
        yield "", quote(secret.value, safe="", errors="replace")
    if "\n" in secret.value:  # a key's lines are also shown with numbers or marks before them
        yield from (("", line) for line in re.findall(r"[A-Za-z0-9+/=]{20,}", secret.value))


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _any_of(patterns: list[bytes]) -> Any:
    options = bytewise()
    options.longest_match, options.max_mem = True, 1 << 29
    return re2.compile(b"|".join(patterns), options)
