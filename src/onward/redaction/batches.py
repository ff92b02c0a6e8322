"""Scanning many texts for secrets, joined into batches so that each search has enough to do."""

import re
from collections.abc import Iterable, Iterator

from onward.redaction.scanning import Secret, find_secrets
from onward.redaction.surroundings import END_OF_TEXT

_BATCH = 1 << 20
_END = END_OF_TEXT.encode()
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_SHORTEST_SECRET = 6
_LINE_NUMBER = re.compile(r" *+[0-9]++[→\t]")
_LINE_START = re.compile(f"\n{_LINE_NUMBER.pattern}")
_LONG_LISTING = 2000  # characters. A shorter one costs little, so it is always scanned


class BatchScanner:
    """Scans each different text once, since transcripts repeat themselves.

    They also have each file that the agent read in two forms: plain, and as a listing with line
    numbers. A long listing is scanned only if its plain text has a secret.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def scan(self, texts: Iterable[str]) -> list[Secret]:
        """Return the secrets in those of the texts that no earlier call was given."""
        listings, others = list[str](), list[str]()
        for text in texts:
            if len(text) > _LONG_LISTING and _LINE_NUMBER.match(text):
                listings.append(text)
            elif len(text) >= _SHORTEST_SECRET:
                others.append(text)
        new = self._unseen(others)
        secrets = _secrets_in(new.values())
        # The numbers may come between a secret and the words that give it away.
        in_doubt = (
            listing
            for listing, plain in zip(listings, map(_without_numbers, listings), strict=True)
            if hash(plain) not in new or any(each.value in plain for each in secrets)
        )
        return secrets + _secrets_in(self._unseen(in_doubt).values())

    def _unseen(self, texts: Iterable[str]) -> dict[int, str]:
        """Return the texts that are new, by their hashes, and note them as seen."""
        new = {key: text for text in texts if (key := hash(text)) not in self._seen}
        self._seen.update(new)
        return new


def _without_numbers(listing: str) -> str:
    return "\n".join(_LINE_START.split(f"\n{listing}")[1:])


def _secrets_in(texts: Iterable[str]) -> list[Secret]:
    return [secret for batch in _batches(texts) for secret in find_secrets(_unescaped(batch))]


def _batches(texts: Iterable[str]) -> Iterator[bytes]:
    batch, size = list[bytes](), 0
    for text in texts:
        batch += (text.encode(errors="surrogatepass"), _END)
        if (size := size + len(text)) > _BATCH:
            yield b"".join(batch)
            batch, size = [], 0
    if batch:
        yield b"".join(batch)


def _unescaped(text: bytes) -> bytes:
    """Undo JSON's simple escapes.

    After an escaped newline, a secret would seem to be the rest of a word.
    """
    return re.sub(rb'\\([nrt"\\])', lambda found: _ESCAPES.get(found[1], found[1]), text)
