"""Finding secrets in a lot of text: Kingfisher's offline scanner, and the quick rules."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import re2

from onward.model.text import encodable
from onward.redaction import finding, guessing, key_pieces
from onward.redaction.finding import Cues, Span
from onward.redaction.placeholders import has_placeholder
from onward.redaction.rules import RULES
from onward.redaction.surroundings import END_OF_TEXT

_LOADING = threading.Lock()  # its rules take seconds to compile, so one thread does that
_BEFORE, _AFTER = 2000, 21_000  # bytes around a cue: enough for a private key
_GUESSING = finding.CUES.index(guessing.CUE)  # the last cue, which is in almost any text
_LABELS = [*(rule.label for rule in RULES), key_pieces.LABEL, guessing.LABEL]


class Secret(NamedTuple):
    label: str
    value: str
    before: str  # the words that gave it away
    is_guess: bool = False  # enough to redact it, but not to stop code from leaving
    is_example: bool = False  # a stock password such as `hunter2`, in docs or a comment

    @property
    def is_distinctive(self) -> bool:
        """Whether the value is a secret wherever it appears, as `test` or `postgres` is not."""
        mixed = re.search(r"\d", self.value) and re.search(r"\D", self.value)
        return len(self.value) >= (8 if mixed else 16)


def find_secrets(data: bytes, *, thorough: bool = True, guess: bool = True) -> Iterator[Secret]:
    """Yield the secrets that the quick rules find and, if `thorough`, Kingfisher's too.

    Unless `guess`, leave out the values that only look like secrets.
    """
    yield from _by_quick_rules(data, guess)
    if thorough:
        yield from (each for each in _by_kingfisher(data) if not has_placeholder(each.value))


def find_in_texts(texts: Iterable[str]) -> Iterator[Secret]:
    """Yield the secrets that the quick rules find in any of the texts, with one search."""
    return find_secrets(END_OF_TEXT.join(texts).encode(errors="replace"), thorough=False)


def mask_in_bulk(text: str, known: Iterable[str] = ()) -> str:
    """Mask as `mask` does, but search with RE2. That is faster once it is loaded."""
    spans = finding.find_spans(encodable(text), search=_search_cues)
    return finding.replaced(text, [*spans, *finding.find_known(text, known)])


def load_quick_rules() -> None:
    """Compile the search now, so that processes which are forked later need not each do it."""
    _all_cues()
    _cue(_GUESSING)


@cache
def start_loading_rules() -> threading.Thread:
    """Begin to load Kingfisher's rules, which takes half a second, on another core."""

    def load() -> None:
        with _LOADING, suppress(Exception):  # the first scan will meet the same error
            _kingfisher()

    thread = threading.Thread(target=load, daemon=True)  # a refusal should not wait for it
    thread.start()
    return thread


def load_all_rules() -> None:
    """Load the quick rules and Kingfisher's, for processes that are forked later."""
    loading = start_loading_rules()
    load_quick_rules()
    loading.join()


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
        if found.visible and found.secret and END_OF_TEXT not in found.secret:
            start = found.location["start_offset"]
            before = data[max(0, start - 12) : start].decode(errors="ignore").rpartition("\n")[2]
            label = re.split(r"[./]", found.rule_id)[-1].replace("-", " ")
            yield Secret(label, found.secret, before)
            if found.to_dict()["is_base64_encoded"]:
                encoded = data[start : found.location["end_offset"]]
                yield Secret(f"{label} in Base64", encoded.decode(errors="replace"), before)


def _by_quick_rules(data: bytes, guess: bool) -> list[Secret]:
    secrets = [each for region in _regions(data, guess) for each in _in_region(*region)]
    return sorted(secrets, key=lambda each: _LABELS.index(each.label))


def _in_region(text: str, cues: Cues) -> Iterator[Secret]:
    last_end = 0
    for span in finding.merged(finding.find_spans(text, cues, _search_cues)):
        # `before` is kept where the secret is replaced, so it must not hold the previous one.
        before = text[max(span.start - min(span.lead, 40), last_end) : span.start]
        written, last_end = text[span.start : span.end], span.end
        for value in dict.fromkeys((written, span.plain or written)):
            yield Secret(span.label, value, before, span.is_guess)


def _regions(data: bytes, guess: bool) -> Iterator[tuple[str, Cues]]:
    """Yield the text around the cues. Decoding all of it would take longer than the search."""
    hits, first = _hits(data, guess), 0
    for after, (offset, _) in enumerate(hits, 1):
        if after == len(hits) or hits[after][0] - offset > _BEFORE + _AFTER:
            start = max(hits[first][0] - _BEFORE, 0)
            yield _text(data[start : offset + _AFTER]), _as_cues(data, start, hits[first:after])
            first = after


def _search_cues(text: str) -> Cues:
    data = text.encode(errors="surrogateescape")
    return _as_cues(data, 0, _hits(data))


def _hits(data: bytes, guess: bool = True) -> list[tuple[int, int]]:
    """Return the offset and index of each cue, in order. One pass tells which are there at all."""
    hits = []
    for index in (*(_all_cues().Match(data) or ()), *([_GUESSING] if guess else ())):
        at = 0
        while found := _cue(index).search(data, at):
            start = found.start()
            if index == _GUESSING and data[start] > 127:
                start += 1  # it began at the last byte of the character before the word
            hits.append((start, index))
            at = start + 1
    return sorted(hits)


def _as_cues(data: bytes, start: int, hits: list[tuple[int, int]]) -> Cues:
    """Turn offsets in bytes into offsets in the characters from `start` on."""
    cues: dict[int, list[int]] = {}
    characters = 0
    for offset, index in hits:
        characters, start = characters + len(_text(data[start:offset])), offset
        cues.setdefault(index, []).append(characters)
    return cues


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
    for index in range(_GUESSING):
        # Counting repeats multiplies RE2's states, and here a match too many does no harm.
        cues.Add(re.sub(rb"\{([0-3]),\d\d+\}", rb"{\1,}", _source(index)))
    cues.Compile()
    return cues


@cache
def _kingfisher() -> Any:
    from kingfisher_sdk import Scanner  # never its Validator, which sends findings to providers

    return Scanner()
