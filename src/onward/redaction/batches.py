"""Scanning many texts for secrets, joined into batches so that each search has enough to do."""

import re
from collections.abc import Iterable, Iterator

from onward.redaction.scanning import Secret, find_secrets
from onward.redaction.surroundings import END_OF_TEXT

_BATCH = 1 << 20
_END = END_OF_TEXT.encode()
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}


class BatchScanner:
    """Scans each different text once, since transcripts repeat themselves."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def scan(self, texts: Iterable[str]) -> list[Secret]:
        """Return the secrets in those of the texts that no earlier call was given."""
        batches = map(_unescaped, self._batches(texts))
        return [secret for batch in batches for secret in find_secrets(batch)]

    def _batches(self, texts: Iterable[str]) -> Iterator[bytes]:
        batch, size = list[bytes](), 0
        for text in texts:
            if len(text) > 5 and hash(text) not in self._seen:
                self._seen.add(hash(text))
                batch += (text.encode(errors="surrogatepass"), _END)
                if (size := size + len(text)) > _BATCH:
                    yield b"".join(batch)
                    batch, size = [], 0
        yield b"".join(batch)


def _unescaped(text: bytes) -> bytes:
    """Undo JSON's simple escapes.

    After an escaped newline, a secret would seem to be the rest of a word.
    """
    return re.sub(rb'\\([nrt"\\])', lambda found: _ESCAPES.get(found[1], found[1]), text)
