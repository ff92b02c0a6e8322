"""Telling a likely secret from code that only mentions one.

Some of the scan's rules know a secret by its shape, such as a vendor's prefix, and those always
count. The others go by a name, as in `PASSWORD = ...`. Ordinary code is full of such lines, so
there the value must look like a secret too. In settings and data files, almost any value does.
"""

import re

from onward.evidence.findings import is_test_file
from onward.redaction.scanning import Secret

_BY_NAME = ("setting", "secret", "password", "passphrase", "stored password", "curl auth user")
_CODE_FILE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h|swift|vue)$")
_PATTERN_OR_TEMPLATE = re.compile(r"\[\^|\\[bdsSw]|\]\*|\]\{|\{\w*\}")
# A label or a variable's name: it says what the secret is called, and has no digit.
_ONLY_A_NAME = re.compile(r"(?i)[a-z_. -]*(token|secret|passw|passphrase)[a-z_. -]*|[^\x00-\x7f]+")


def is_likely_real(secret: Secret, path: str) -> bool:
    if secret.label not in _BY_NAME:
        return True
    value = secret.value.partition("\\n")[0]  # in code, a string may go on to other lines
    if not _CODE_FILE.search(path):
        return not (path.endswith(".json") and _ONLY_A_NAME.fullmatch(value))
    if _PATTERN_OR_TEMPLATE.search(value) or _ONLY_A_NAME.fullmatch(value):
        return False
    if is_test_file(path):  # tests are full of short made-up passwords
        return len(value) >= 16 and " " not in value and bool(re.search(r"\d", value))
    return secret._replace(value=value).is_distinctive
