"""A private key that an agent has read in parts, of which only one has the key's first line."""

import base64
import json
import random

import pytest
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import rsa

from onward.redaction import mask
from tests.redaction.test_redactor import as_lines, redacted

FOLDER = "/home/ada/projects/inflection/"
SHOWN_BY = {
    "cat": "{line}",
    "an older Read": "{number:6}→{line}",
    "Read": "{number}\t{line}",
    "Windows": "{line}\r",
    "grep": "local/key.pem:{number}:{line}",
    "a diff": "+{line}",
    "YAML": "      {line}",
    "source code": '    "{line}\\n" +',
}


@pytest.fixture(scope="module", params=["TraditionalOpenSSL", "PKCS8", "OpenSSH"])
def key(request):
    """The lines of a key's file."""
    made, form = rsa.generate_private_key(65537, 2048), getattr(keys.PrivateFormat, request.param)
    return made.private_bytes(keys.Encoding.PEM, form, keys.NoEncryption()).decode().splitlines()


def shown(lines, tool="cat"):
    numbered = enumerate(lines, 1)
    return "\n".join(SHOWN_BY[tool].format(number=at, line=line) for at, line in numbered)


def leaked(lines, text):
    return [line for line in lines if len(line) >= 8 and "-----" not in line and line in text]


@pytest.mark.parametrize("tool", SHOWN_BY)
@pytest.mark.parametrize("part", [slice(10, None), slice(2, 22), slice(5, 7), slice(-3, None)])
def test_no_line_of_a_part_is_left(key, tool, part):
    text = shown(key[part], tool)

    [record] = redacted(*as_lines({"output": text}))

    assert leaked(key, record["output"]) == []
    assert leaked(key, mask(text)) == []


def test_what_stands_between_two_parts_in_a_session_is_kept(key):
    first, second = shown(key[:6]), shown(key[6:])
    between = {"cwd": FOLDER, "type": "user"}

    [record] = redacted(*as_lines({"first": first, **between, "second": second}))

    assert leaked(key, json.dumps(record)) == []
    assert record["cwd"] == FOLDER


def wrapped(size, width):
    text = base64.b64encode(random.Random(1).randbytes(size)).decode()
    return [text[at : at + width] for at in range(0, len(text), width)]


@pytest.mark.parametrize(
    "lines",
    [
        ["-----BEGIN CERTIFICATE-----", *wrapped(900, 64), "-----END CERTIFICATE-----"],
        ["-----BEGIN PUBLIC KEY-----", *wrapped(480, 64)],
        [*wrapped(900, 64), "-----END CERTIFICATE-----"],
        wrapped(900, 76),
        wrapped(9600, 64),
        [random.Random(seed).randbytes(32).hex() for seed in range(5)],
        [f"src/main/java/com/example/app/service/impl/UserAccountServiceV2{x}" for x in "xy"],
    ],
    ids=[
        "certificate",
        "a public key's start",
        "a certificate's end",
        "mail",
        "long",
        "digests",
        "paths",
    ],
)
def test_other_blocks_are_kept(lines):
    assert mask(shown(lines)) == shown(lines)
