"""What the quick rules find, and what they leave."""

import base64
import random
import re

import pytest

from benchmarks.secret_kinds import planted
from onward.redaction import count_masks, mask
from onward.redaction.redactor import Redactor
from onward.redaction.scanning import find_secrets, mask_thoroughly

RANDOM = "h4Kq9ZtB2mXw7LpR5vNc8"
TOKEN = "ghp_" + "aB3dE5fG7hI9jK1lM2nO4pQ6rS8tU0vW1xYz"
HASH = "2a80166f10d8acc4e3cee31148dcf7733d881384"


def only_a_placeholder_between(before, after, text):
    return re.fullmatch(rf"{re.escape(before)}\[REDACTED [\w ]+\]{re.escape(after)}", text)


@pytest.mark.parametrize("each", planted(), ids=lambda each: each.kind)
def test_each_kind_goes_whole_and_nothing_else_does(each):
    redactor = Redactor()
    redactor.add(*find_secrets(f"é → {each.text}".encode(), thorough=False))
    masked = mask(each.text)

    assert only_a_placeholder_between(each.before, each.after, masked)
    assert only_a_placeholder_between(each.before, each.after, redactor.redact(each.text))
    assert mask(masked) == masked


def test_a_token_goes_whole_wherever_it_is_split():
    for at in range(1, len(TOKEN)):
        for split in ("\n", "\r\n  ", "\x1b[0m"):
            assert mask(f"a {TOKEN[:at]}{split}{TOKEN[at:]} b") == "a [REDACTED access token] b"


def test_the_line_after_a_whole_token_stays():
    assert mask(f"{TOKEN}\nabc1234 Fix") == "[REDACTED access token]\nabc1234 Fix"
    assert mask(f"API_KEY={RANDOM}\nS3_BUCKET=a") == "API_KEY=[REDACTED secret]\nS3_BUCKET=a"


@pytest.mark.parametrize(
    "text",
    [
        "password: ${{ secrets.DB_PASSWORD }}\ndocker login -u ada -p $PASS",
        "def login(user, password: str, token: Optional[str] = None):",
        "connect(password=password, key=request.key, secret=load_secret(2))",
        "interface Login { password: string; apiKey?: string }",
        "private_key: ed25519.Ed25519PrivateKey",
        "docker run -p 8080:80 nginx; mkdir -p a/b; mysql -u root -p shop",
        "Use the --password flag. The password is incorrect. Password: must be 8 characters",
        f'max_tokens=4096 input_tokens: 123456789 cache_key = "{HASH}" key: {HASH}',
        "if(a.token===b.token-1)c={token:e.tokens.length-1,end:-1}",
        "def matches(ns_cookie, lookup=lookup): return jwt.decode(token, key, 'HS256')",
        "user_pass = '%s:%s' % pair; credentials = '{0}:{1}'.format(*pair)\ntoken = 1*tchar",
        r"'Set-Cookie: number=7\r\nSet-Cookie: size=big'",
        "The new password was refused: validation_failed\nAccess key: required",
        "token, value = get_encoded_word(value)",
        "login(\n    password=typed_by_user\n)\npassword = typed_by_user\npassword=db_password",
        "--- PASS: TestLogin2Factor (0.00s)",
        '"jsonwebtoken": "^9.0.2"',
        "postgres://user:password@host, postgres://app:${PW}@host, ssh://git@host:22/a",
        "API_KEY=your-api-key-here\nDB_PASSWORD=changeme\nTOKEN=<token>\nSECRET=****",
        "secretName: tls-2024\nid-token: write\nTOKEN_URL=https://a/b\nKEY_FILE=a.pem",
        "DB_PASSWORD=[masked setting] token: [REDACTED API key 12] redis://a:[masked password]@b",
    ],
)
def test_what_is_no_secret_stays_and_holds_nothing(text):
    assert (mask(text), list(find_secrets(text.encode(), thorough=False))) == (text, [])


def test_a_word_that_may_be_a_password_is_only_a_guess():
    found = find_secrets(f"password: postgres\nredis-cli -a {RANDOM}".encode(), thorough=False)

    assert {each.value: each.is_guess for each in found} == {"postgres": True, RANDOM: False}


@pytest.mark.parametrize(
    "line",
    [
        "jwt.sign({ id: user.id, role }, '@', { expiresIn: '1h' })",
        'jwt.decode(token, "@", algorithms=["HS256"])',
        "createHmac('sha256', '@')",
        'hmac.new(b"@", body)',
        'token.SignedString([]byte("@"))',
        "Unseal Key 1: @",
        "mvn verify -Dsonar.login=@ -q",
        "[Note] A temporary password is generated for root on db1: @",
    ],
)
def test_signing_keys_and_secrets_that_programs_print_go(line):
    assert only_a_placeholder_between(*line.split("@"), mask(line.replace("@", RANDOM)))


def test_a_manual_s_password_in_a_url_is_only_a_guess():
    [found, *_] = find_secrets(b"https://jo:a%20secret@example.com", thorough=False)

    assert found.is_guess


def test_placeholders_of_both_forms_are_counted():
    assert count_masks("[masked secret], [REDACTED secret] and [REDACTED API key 2]") == 3


@pytest.mark.parametrize("masking", [mask, mask_thoroughly])
def test_a_known_value_goes_however_it_is_written(masking):
    text = "plum/tree, plum%2Ftree, plum/\ntree, plum\x1b[1m/tree"

    assert masking(text, ["plum/tree"]) == ", ".join(["[REDACTED secret]"] * 4)


def test_binary_data_has_no_secret_by_chance_but_a_real_one_in_it_is_found():
    noise = random.Random(1).randbytes(15_000_000)  # the cue `Pw\t` is in it, among others
    stored = noise[:1000] + f"\nDB_PASSWORD={RANDOM}\n".encode() + noise[1000:2000]

    assert list(find_secrets(noise, thorough=False)) == []
    assert [each.value for each in find_secrets(stored, thorough=False)] == [RANDOM]


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes, base64.urlsafe_b64encode])
def test_base64_has_no_secret_by_chance_but_a_token_after_it_is_found(encode):
    blob = encode(random.Random(1).randbytes(15_000_000))

    found = find_secrets(blob + f"\n\n{TOKEN}\n".encode(), thorough=False)

    assert [each.value for each in found] == [TOKEN]


@pytest.mark.parametrize("width", [66, 10**9])
@pytest.mark.parametrize("encode", [base64.b85encode, base64.a85encode])
def test_base85_has_no_certain_secret_by_chance_but_a_setting_in_it_is_one(encode, width):
    data = encode(random.Random(1).randbytes(3_000_000))
    lines = [data[at : at + width] for at in range(0, len(data), width)]
    password = base64.b85encode(random.Random(2).randbytes(44))[:54]
    lines.insert(100, b"DB_PASSWORD=" + password)

    found = find_secrets(b"\n".join(lines), thorough=False, guess=False)

    [certain] = [each.value for each in found if not each.is_guess]
    assert password.decode().startswith(certain)


def test_a_short_secret_is_found_in_text_of_another_encoding():
    line = "# clé\nDB_PASS=x7Kq2\n".encode("latin-1")

    assert [each.value for each in find_secrets(line, thorough=False)] == ["x7Kq2"]
