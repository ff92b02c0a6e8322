"""Telling a likely secret from code that only mentions one.

Some of the scan's rules know a secret by its shape, such as a vendor's prefix, and those always
count. The others go by a name, as in `PASSWORD = ...`. Ordinary code is full of such lines, so
there the value must look like a secret too. In settings and data files, almost any value does.
"""

import os
import re

from onward.evidence.findings import is_test_file
from onward.model.errors import ErrorKind, OnwardError
from onward.redaction.scanning import Secret, find_secrets

_BY_NAME = ("secret", "password", "credential", "cookie", "curl auth user")
_CODE_FILE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h|swift|vue)$")
_PATTERN_OR_TEMPLATE = re.compile(r"\[\^|\\[bdsSw]|\]\*|\]\{|\{\w*\}")
# A label or a variable's name: it says what the secret is called, and has no digit.
_ONLY_A_NAME = re.compile(
    r"(?i)[a-z_. -]*(token|secret|passw|passphrase)[a-z_. -]*([-_]v\d|[?:])?|[^\x00-\x7f]+"
)
_PLACEHOLDER = re.compile(r"(?i)(change|replace)[-_]?me|your[-_ ][a-z_ -]+|placeholder|x{3,}|<.*>")
# The shortest real private key has 64 characters between its two lines.
_STUB_OF_A_KEY = re.compile(r"-----BEGIN [A-Z ]+-----[^-]{0,40}-----END [A-Z ]+-----")
_ENCRYPTED_WITH_AGE = "YWdlLWVuY3J5cHRpb24ub3Jn"  # "age-encryption.org" in Base64, as in a parcel


def is_likely_real(secret: Secret, path: str) -> bool:
    if secret.is_guess:
        return False
    if _STUB_OF_A_KEY.fullmatch(secret.value) or secret.value.startswith(_ENCRYPTED_WITH_AGE):
        return False
    if secret.label not in _BY_NAME:
        return True
    value = secret.value.partition("\\n")[0]  # in code, a string may go on to other lines
    if _PLACEHOLDER.fullmatch(value):
        return False
    if not _CODE_FILE.search(path):
        return not (path.endswith(".json") and _ONLY_A_NAME.fullmatch(value))
    if _PATTERN_OR_TEMPLATE.search(value) or _ONLY_A_NAME.fullmatch(value):
        return False
    if is_test_file(path):  # tests are full of short made-up passwords
        return len(value) >= 16 and " " not in value and bool(re.search(r"\d", value))
    return secret._replace(value=value).is_distinctive


def require_no_secret_in_message(message: str) -> None:
    """Refuse a commit message that a caller gave. It is judged as a line of code would be."""
    found = find_secrets(os.fsencode(message), thorough=True) if message else ()
    if any(is_likely_real(secret, "message.py") for secret in found):
        raise OnwardError(
            ErrorKind.SECRET_IN_SOURCE,
            "The commit message seems to have a secret in it.",
            "Nothing was committed. Give a message without it.",
        )
