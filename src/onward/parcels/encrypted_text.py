"""The text of encrypted files as secrets, since a session that read or wrote one has a copy."""

import re
from collections.abc import Iterable, Iterator

from onward.redaction.scanning import Secret

EXPOSED = "plain text that git-crypt should encrypt"
MAX_BYTES = 2_000_000
_LABEL = "encrypted file"
# Punctuation or one short word. Redacting that everywhere would ruin a session and hide nothing.
_SAYS_NOTHING = re.compile(r".{,3}|\W*|\W*[A-Za-z_]{1,11}\W*")
_VALUE = re.compile(r"""[^=:]+[=:]\s*["']?(.*?)["']?,?""")


def secrets_of(contents: Iterable[bytes]) -> Iterator[Secret]:
    """Yield each line of the text files, and each distinctive value of a `name = value` line."""
    for content in {each[:MAX_BYTES] for each in contents if b"\0" not in each[:8000]}:
        lines = list(map(str.strip, content.decode("utf-8-sig", "replace").strip().splitlines()))
        for line in lines:
            if not _SAYS_NOTHING.fullmatch(line) or (len(lines) == 1 and len(line) > 5):
                yield Secret(_LABEL, line, "")
            if (named := _VALUE.fullmatch(line)) and Secret(_LABEL, named[1], "").is_distinctive:
                yield Secret(_LABEL, named[1], "")
