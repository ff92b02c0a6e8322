"""Secrets that no rule knows, found by their looks and the text around them."""

import pytest

from onward.redaction import mask
from onward.redaction.redactor import Redactor
from onward.redaction.scanning import find_secrets, mask_in_bulk

RANDOM, SHORT = "h4Kq9ZtB2mXw7LpR5vNc8", "x7Kq2mZp9Lw4"
HASH = "2a80166f10d8acc4e3cee31148dcf7733d881384"
UUID = "7dd46a53-fc4d-4434-bb91-ab1f653e4da4"


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("try § instead", RANDOM),
        ("     7→§\n     8→end", RANDOM),
        ("§", "Summer2031!"),
        ("expdp system/§@orcl", "Summer2031!"),
        ('FTP("files", "ada", "§")', SHORT),
        ('r = Redis("cache", 6379, 0, "§")', "BlueHeron42"),
        ('send "§\\r"', "blu3_h3r0n"),
        ("Mailer('§')", HASH[:32]),
        ("users:\n  ada: §", "blue-heron-42"),
        ("tokens:\n  ci: §", HASH),
        ('x = "§"  # the API key', UUID),
        ("cqlsh -u ada -p § db1", "blue-heron-dances"),
    ],
)
def test_a_value_that_looks_like_a_secret_goes_but_is_only_a_guess(line, secret):
    text, expected = line.replace("§", secret), line.replace("§", "[REDACTED possible secret]")
    [found] = find_secrets(text.encode(), thorough=False)

    assert mask(text) == mask_in_bulk(text) == mask(expected) == expected
    assert (found.value, found.is_guess) == (secret, True)
    assert list(find_secrets(text.encode(), thorough=False, guess=False)) == []


@pytest.mark.parametrize(
    "text",
    [
        RANDOM,
        f"no user said so\nuse SendMessage with to: 'a{HASH[:16]}'",
        f"unknown tool toolu_01{RANDOM}",
        f'{{"requestId": "{RANDOM}", "public_key": "{RANDOM}"}}',
        f"{HASH} Fix token refresh\n{HASH} Fixed the login in {HASH}",
        f"Fix login  {UUID}  claude --resume {UUID}",
        f"{HASH[:32]}  empty.txt",
        f"cd /tmp/{RANDOM}/src && cat dist/index-{SHORT}.js",
        f"golang.org/x/crypto v0.21.0 h1:{RANDOM}{RANDOM}=",
        str([RANDOM] * 8),
        "kubectl logs auth-service-5f6b7c8d9e-q4w8z",
        '<div className="password-input-wrapper text-gray-500">',
        'User(username="testuser01", cipher="ECDHE-RSA-AES256-GCM-SHA384")',
        "Fix login for Safari17 and iPhone15",
    ],
)
def test_ids_hashes_paths_and_names_stay(text):
    assert mask(text) == text


def test_a_guess_goes_from_other_texts_but_not_from_a_path_or_an_id():
    redactor = Redactor()
    redactor.add(*find_secrets(f'start("{SHORT}")'.encode(), thorough=False))
    kept = f"/home/ada/{SHORT}/a.py call_{SHORT}"

    assert redactor.redact(f"{SHORT} {kept}") == f"[REDACTED possible secret 1] {kept}"
