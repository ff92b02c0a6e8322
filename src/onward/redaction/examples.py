"""Recognising a stock password, such as `hunter2`, that a manual or a comment gives as an example.

Any other value counts there too, since people do paste real passwords into a README.
"""

import re

_STOCK = (
    r"(?i)(?:(?:p[a@4][s$5]{2}(?:w[o0]?r?d|phrase)?|s[e3]cr[e3]t|hunter2|letmein|qwerty|swordfish"
    r"|example|sample|dummy|fake|demo|test|changeme|token|foo|bar|abc|xyz|super|strong|secure|very"
    r"|some|your|my|new|old|top|api|key|user|admin|db)[-_ ]?){1,4}(?:1(?:23(?:45?6?)?)?)?!?"
)
_DOCS = r"(?i).*\.(?:mdx?|markdown|rst|adoc)|(?:.*/)?(?:readme(?:\.txt)?|docs?/.*\.(?:txt|html))"
_CODE = r".*\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h|swift|exs?|sh)"
_PROSE = rb"""(?ms)\"{3}.*?\"{3}|'{3}.*?'{3}|^[ \t]*+(?:#[ \t]|//|/?\*[ *])[^\n]*"""


def is_example(value: str, path: str, content: bytes) -> bool:
    """Return whether the value is a stock password, and is only in the file's prose."""
    in_url = re.fullmatch(r"[\w+]+://[^:/@]*:([^@]+)@[^?]*", value)
    password = in_url[1] if in_url else value
    if not re.fullmatch(_STOCK, password, re.ASCII):
        return False
    if re.fullmatch(_DOCS, path):
        return True
    written = password.encode()
    is_code = bool(re.fullmatch(_CODE, path)) and written in content
    return is_code and written not in re.sub(_PROSE, b"", content)
