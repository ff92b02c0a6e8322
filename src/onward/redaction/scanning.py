"""Finding secrets in a lot of text: Kingfisher's offline scanner, and the quick rules."""

import re
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import re2
from kingfisher_sdk import Scanner  # never its Validator, which sends what it finds to providers

from onward.redaction import finding
from onward.redaction.finding import Span
from onward.redaction.placeholders import has_placeholder
from onward.redaction.rules import RULES

_LOADING = threading.Lock()  # its rules take seconds to compile, so one thread does that
_LABELS = [rule.label for rule in RULES]


class Secret(NamedTuple):
    label: str
    value: str
    before: str  # the words that gave it away
    is_guess: bool = False  # enough to redact it, but not to stop code from leaving

    @property
    def is_distinctive(self) -> bool:
        """Whether the value is a secret wherever it appears, as `test` or `postgres` is not."""
        mixed = re.search(r"\d", self.value) and re.search(r"\D", self.value)
        return len(self.value) >= (8 if mixed else 16)


def find_secrets(data: bytes, *, thorough: bool = True) -> Iterator[Secret]:
    """Yield the secrets that the quick rules find and, if `thorough`, Kingfisher's too."""
    yield from _by_quick_rules(_text(data))
    if thorough:
        yield from (each for each in _by_kingfisher(data) if not has_placeholder(each.value))


def mask_thoroughly(text: str, known: Iterable[str] = ()) -> str:
    """Mask as `mask` does, and also what Kingfisher finds. For text that leaves the machine."""
    spans = [*finding.find_spans(text), *finding.find_known(text, known)]
    for secret in set(_by_kingfisher(text.encode(errors="replace"))):
        before = "" if secret.is_distinctive else secret.before
        if not has_placeholder(secret.value):
            copies = finding.copies(before + secret.value, text)
            spans += [Span(start + len(before), end, secret.label) for start, end in copies]
    return finding.replaced(text, spans)


def _by_kingfisher(data: bytes) -> Iterator[Secret]:
    with _LOADING:
        scanner = _kingfisher()
    for found in scanner.scan(data):
        if found.visible and found.secret:
            start = found.location["start_offset"]
            before = data[max(0, start - 12) : start].decode(errors="ignore").rpartition("\n")[2]
            label = re.split(r"[./]", found.rule_id)[-1].replace("-", " ")
            yield Secret(label, found.secret, before)
            if found.to_dict()["is_base64_encoded"]:
                encoded = data[start : found.location["end_offset"]]
                yield Secret(f"{label} in Base64", encoded.decode(errors="replace"), before)


def _by_quick_rules(text: str) -> list[Secret]:
    secrets, last_end = [], 0
    for span in finding.merged(finding.find_spans(text, _search_cues)):
        # `before` is kept where the secret is replaced, so it must not hold the previous one.
        before = text[max(span.start - min(span.lead, 40), last_end) : span.start]
        written, last_end = text[span.start : span.end], span.end
        for value in dict.fromkeys((written, span.plain or written)):
            secrets.append(Secret(span.label, value, before, span.is_guess))
    return sorted(secrets, key=lambda each: _LABELS.index(each.label))


def _search_cues(text: str) -> dict[int, Iterable[int]]:
    """Search with RE2, whose one pass tells which cues are there at all."""
    data = text.encode(errors="surrogateescape")
    return {index: _starts(_cue(index), data) for index in _all_cues().Match(data) or ()}


def _starts(cue: Any, data: bytes) -> Iterator[int]:
    """Yield the offset of each match, in characters."""
    at = counted = characters = 0
    while found := cue.search(data, at):
        start = found.start()
        characters += len(_text(data[counted:start]))
        yield characters
        at, counted = start + 1, start


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _source(index: int) -> bytes:
    return (("(?i)" if finding.IGNORES_CASE[index] else "") + finding.CUES[index]).encode()


def bytewise() -> Any:
    """Return RE2's options for searching bytes that need not be UTF-8."""
    options = re2.Options()
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 1 << 26
    return options


@cache
def _cue(index: int) -> Any:
    return re2.compile(_source(index), bytewise())


@cache
def _all_cues() -> Any:
    cues = re2.Set.SearchSet(bytewise())
    for index in range(len(finding.CUES)):
        cues.Add(_source(index))
    cues.Compile()
    return cues


@cache
def _kingfisher() -> Scanner:
    return Scanner()
