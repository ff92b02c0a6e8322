"""Running the quick rules over a text, to find where its secrets are.

A cue is the start of a rule, which is cheap to search for. The whole rule is tried only at its cue.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from onward.redaction import decoding, guessing, key_pieces, values
from onward.redaction.chance import is_by_chance, is_in_base85
from onward.redaction.decoding import Decoded
from onward.redaction.patterns import WRAP, Rule
from onward.redaction.placeholders import has_placeholder, is_in_placeholder, placeholder
from onward.redaction.rules import RULES

# What is searched for: each rule's start, then the places that need decoding, and last
# the words to guess at.
CUES = (*(rule.lead + rule.peek for rule in RULES), decoding.CUE, guessing.CUE)
IGNORES_CASE = (*(not rule.is_shape for rule in RULES), False, False)
Cues = Mapping[int, Iterable[int]]  # where in a text each is found, by its index in CUES

_LENGTHS = {"ghp_": 40, "gho_": 40, "ghs_": 40, "ghu_": 40, "npm_": 40, "AIza": 39, "AKIA": 20}
_REST_OF_LINE = rf"""{WRAP}(?P<rest>[\w+/.-]*[\w+/-]=*)(?=[\s"'`,;&@)]|\.?$|\. )(?! ?[=:])"""
_JUDGED = 500  # so many characters of a value are enough for a check
_RETRIED = 100  # of a rejected match, only so many last characters are searched again


class Span(NamedTuple):
    start: int
    end: int
    label: str
    lead: int = 0  # how many characters before it gave it away
    is_guess: bool = False
    plain: str | None = None  # the secret, if it is written with codes or line breaks


def search_cues(text: str) -> Cues:
    """Search with `re`, which is quick to load but slow on megabytes."""
    small = text.lower() if text.isascii() else _ascii_lower(text)
    return {
        index: _starts(_compiled(cue), small if IGNORES_CASE[index] else text)
        for index, cue in enumerate(CUES)
    }


def find_spans(
    text: str, cues: Cues | None = None, search: Callable[[str], Cues] = search_cues
) -> Iterator[Span]:
    """Yield the secrets, in no order. They may overlap."""
    cues = cues or search(text)
    known = list(_by_rules_with_decoding(text, cues, search))
    yield from known
    yield from _guessed(text, cues.get(len(RULES) + 1, ()), merged(known))


def _guessed(text: str, cues: Iterable[int], known: list[Span]) -> Iterator[Span]:
    """Yield the pieces of keys, and the guesses that touch no known secret.

    A rule knows better than a guess where its secret ends.
    """
    ends, words = [span.end for span in known], guessing.words_at(text, cues)
    for start, end in key_pieces.key_pieces(text, words):
        yield Span(start, end, key_pieces.LABEL, is_guess=True)
    for start, end in guessing.guesses(text, words):
        at = bisect_left(ends, start)
        if at == len(known) or known[at].start > end:
            yield Span(start, end, guessing.LABEL, min(start, 8), is_guess=True)


def _by_rules_with_decoding(text: str, cues: Cues, search: Callable[[str], Cues]) -> Iterator[Span]:
    yield from _by_rules(text, cues)
    if parts := list(decoding.lines_around(text, cues.get(len(RULES), ()))):
        decoded = Decoded(text, parts)
        for span in _by_rules(decoded.text, search(decoded.text)):
            start, end = decoded.original(span.start, span.end)
            lead = start - decoded.original(span.start - span.lead, span.end)[0]
            plain = span.plain or decoded.text[span.start : span.end]
            yield span._replace(start=start, end=end, lead=lead, plain=plain)


def find_known(text: str, known: Iterable[str]) -> Iterator[Span]:
    """Yield each copy of the values, also if it is encoded, coloured or wrapped."""
    if not (wanted := set(filter(None, known))):
        return
    decoded = Decoded(text, [(0, len(text))], f"{decoding.CODES}|{WRAP}")
    for value in wanted:
        spans = list(copies(value, text))
        spans += [decoded.original(*span) for span in copies(value, decoded.text)]
        yield from (Span(*span, "secret") for span in spans if not is_in_placeholder(text, span[0]))


def replaced(text: str, spans: Iterable[Span]) -> str:
    pieces, at = [], 0
    for span in merged(spans):
        pieces += [text[at : span.start], placeholder(span.label)]
        at = span.end
    return "".join(pieces) + text[at:]


def merged(spans: Iterable[Span]) -> list[Span]:
    """Join the spans that touch, and sort them. The earliest rule's label is kept."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda each: each.start):
        if not joined or span.start > joined[-1].end:
            joined.append(span)
            continue
        last = joined[-1]
        end, is_guess = max(last.end, span.end), last.is_guess and span.is_guess
        label = span.label if last.label == guessing.LABEL else last.label
        plain = last.plain or span.plain
        joined[-1] = last._replace(end=end, label=label, is_guess=is_guess, plain=plain)
    return joined


def _by_rules(text: str, cues: Cues) -> Iterator[Span]:
    for index, rule in enumerate(RULES):
        at = 0
        for start in cues.get(index, ()):
            if start < at or not (found := _compiled(rule.pattern).match(text, start)):
                continue
            if rule.parts:
                parts = list(rule.parts(found))
                yield from (_part(rule, text, *part) for part in parts)
                at = parts[-1][1] if parts else at
            elif span := _secret_in(rule, found):
                yield (span := _with_wrapped_rest(text, span))
                at = span.end
            elif found[0][-1] not in "\"'`":  # a string may have a secret further in
                at = found.end() - _RETRIED


def _part(rule: Rule, text: str, start: int, end: int) -> Span:
    lead = min(start, 8)  # so that a short value is not redacted wherever else it appears
    return Span(start, end, rule.label, lead, _is_guess(rule, "", text[start:end]))


def _secret_in(rule: Rule, found: re.Match[str]) -> Span | None:
    start, end = _value_span(found)
    value, before = found.string[start:end], found.string[max(start - 3, 0) : start]
    if has_placeholder(value) or is_in_placeholder(found.string, found.start()):
        return None
    if not (rule.is_shape or _is_own_value(before, value)):
        return None
    if rule.check and not rule.check(found, value if rule.is_shape else value[:_JUDGED]):
        return None
    if is_by_chance(found.string, found.start()):
        return None
    is_guess = _is_guess(rule, before, value) or is_in_base85(found.string, found.start())
    return Span(start, end, rule.label, start - found.start(), is_guess)


def _is_own_value(before: str, value: str) -> bool:
    if re.fullmatch(r"[A-Z]='", before) and re.match(r"\$[a-z]", value):
        return True  # a shell expands nothing in single quotes
    return "\x1b" not in value and not values.is_stand_in(value)


def _is_guess(rule: Rule, before: str, value: str) -> bool:
    if rule.is_shape:
        return rule.is_guess
    if values.only_names_a_secret(unquote(value[:_JUDGED])):
        return True  # as in a manual's `https://ada:a%20secret@host`
    is_bare = not re.search(r"""(?:\w=|["'])$""", before)
    is_weak = rule.is_guess or (is_bare and values.is_words(value))
    return is_weak and not values.is_random(value, 10)


def _value_span(found: re.Match[str]) -> tuple[int, int]:
    """Return where the secret is, without its quotes or the punctuation that follows it."""
    if "secret" not in found.re.groupindex:
        return found.span()
    (start, end), value = found.span("secret"), found["secret"]
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'`":
        return start + 1, end - 1
    if found.string[end : end + 1] in ("@", "<") or "; " in value or "\n" in value:
        return start, end
    closers = "".join(close for open_, close in ("()", "[]", "{}") if open_ not in value)
    return start, start + len(value.rstrip(",;." + closers))


def _with_wrapped_rest(text: str, span: Span) -> Span:
    """Extend a token that ends its line over the next lines, while they seem to go on with it."""
    written = text[span.start : span.end]
    value, end = _compiled(WRAP).sub("", written), span.end
    if not re.fullmatch(r"[\w+/.:-]{4,}=*", value, re.ASCII):
        return span
    pieces, size = [value], len(value)
    while not pieces[-1].endswith("=") and (more := _compiled(_REST_OF_LINE).match(text, end)):
        if not _goes_on(value, size, more["rest"]):
            break
        pieces.append(more["rest"])
        size, end = size + len(more["rest"]), more.end()
    whole = "".join(pieces)
    return span if whole == written else span._replace(end=end, plain=whole)


def _goes_on(start: str, size: int, rest: str) -> bool:
    if length := _LENGTHS.get(start[:4]):
        return size + len(rest) <= length
    if re.match(r"[a-z]{2,10}[_-]", rest) and rest[:3] == start[:3]:
        return False  # the next token of a list
    is_numbering = re.fullmatch(r"[\d.-]{1,4}", rest)
    is_other_alphabet = start.islower() != rest.islower() and len(rest) >= 7 and len(start) > 16
    if is_numbering or is_other_alphabet or values.is_words(rest) or values.is_code(rest):
        return False
    return (values.is_random(start, 8) or values.is_random(rest, 16)) and not re.search(
        r"\.[a-z]{1,4}$", rest
    )


def copies(value: str, text: str) -> Iterator[tuple[int, int]]:
    at = 0
    while (start := text.find(value, at)) >= 0:
        yield start, (at := start + len(value))


def _starts(cue: re.Pattern[str], text: str) -> Iterator[int]:
    at = 0
    while found := cue.search(text, at):
        yield found.start()
        at = found.start() + 1


def _ascii_lower(text: str) -> str:
    """Lower only ASCII letters, since others may change the text's length."""
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | re.MULTILINE)
