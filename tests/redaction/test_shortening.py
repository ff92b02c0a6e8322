"""A text that is shortened first and redacted later keeps no part of a secret."""

import json

import pytest

from onward.evidence.receipts import parse_receipt
from onward.redaction import mask
from onward.redaction.shortening import shorten_between_secrets

PART = "h4Kq9ZtB2mXw7LpR5vNc8"
KEY = "PRIVATE KEY-----"
KNOWN = "Zq plum otter Zq"


@pytest.mark.parametrize(
    "secret",
    [f"password: {PART}", f"-----BEGIN {KEY}\n{PART}\n{PART}\n-----END {KEY}", KNOWN],
    ids=["named", "block", "known"],
)
def test_no_cut_goes_through_a_secret(secret):
    for before in range(0, 400, 3):
        text = f"{'.' * before}\n{secret}\n{'.' * (400 - before)}"

        masked = mask(shorten_between_secrets(text, 300), [KNOWN])

        assert "left out" in masked
        assert not [each for each in (PART[:4], PART[-4:], "Zq") if each in masked]


def test_a_long_receipt_is_not_cut_between_a_password_and_its_name():
    text = f"{'word ' * 2000}password: {PART}".ljust(10_010 + 15_000, ".").replace("8.", "8 ")

    receipt = parse_receipt(json.dumps({"summary": text, "question": text}).encode())

    assert "left out" in receipt.summary
    assert PART not in mask(receipt.summary + receipt.question)
