"""Replacing secrets and paths in the strings of records."""

import base64
import json

import pytest

from benchmarks.secret_kinds import Planted, planted
from onward.parcels import records
from onward.parcels.paths import Rewriter
from onward.redaction.redactor import Redactor

KEY = "sk-ant-api03-" + "Zx9Qw7Er5Ty3Ui1Op" * 3
IN_BASE64 = base64.b64encode(
    f"sk-ant-api03-{KEY[13:]}aB3dE5fG7hJ9kL2mN4pQ6rS8tU0vW1xYzC5eH8jK3nAA".encode()
).decode()
BODY = ["MIIEowIBAAKCAQEA" + letter * 48 for letter in "abc"]
PEM = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *BODY, "-----END RSA PRIVATE KEY-----"])
RANDOM = "h4Kq9ZtB2mXw7LpR5vNc8"
UUID = "7dd46a53-fc4d-4434-bb91-ab1f653e4da4"


def redacted(*lines):
    redactor = Redactor()
    for line in lines:
        redactor.learn(records.strings_in(records.decode(line)))
    decoded = [(line, records.decode(line)) for line in lines]
    return [
        records.changed(record, redactor.redact, lambda _, new: new)
        if list(redactor.suspect_lines(line))
        else record
        for line, record in decoded
    ]


def as_lines(*values):
    return [json.dumps(value).encode() for value in values]


@pytest.mark.parametrize(
    ("record", "secret"),
    [
        ({"text": f"first\n{KEY}\nlast"}, KEY),
        ({"arguments": json.dumps({"cmd": f"echo\n{KEY}"})}, KEY),
        ({"arguments": json.dumps({"cmd": PEM})}, BODY[1]),
        ({"input": {"password": "hunter2"}}, "hunter2"),
        ({"input": {KEY: True}}, KEY),
        ({"text": "half a pair \ud83d and DB_PASSWORD='pa ss'"}, "pa ss"),
        ({"text": "postgres://app:s3cr3t@db.acme.io/x"}, "s3cr3t"),
        ({"text": "x" * 20_000 + f" {KEY} " + "y" * 20_000}, KEY),
        ({"text": f"data:\n  key: {IN_BASE64}\n"}, IN_BASE64),
        *(
            ({"text": form.format(RANDOM)}, RANDOM)
            for form in (
                "STRIPE_KEY={}",
                "export DB_PWD='{}'",
                "Server=db;User Id=sa;Pwd={};",
                "machine x\n  login me\n  password {}\n",
                "<password>{}</password>",
            )
        ),
        ({"text": "密码：Zhong1wen2"}, "Zhong1wen2"),
    ],
)
def test_a_secret_goes_wherever_it_stands(record, secret):
    [result] = redacted(*as_lines(record))

    assert (secret in json.dumps(result), "[REDACTED " in json.dumps(result)) == (False, True)
    assert redacted(*as_lines(result)) == [result]


def test_other_copies_go_too_however_they_are_written():
    escaped = "".join(f"\\u{ord(letter):04x}" for letter in KEY)
    numbered = "\n".join(f"{number}→{line}" for number, line in enumerate(BODY))
    lines = as_lines({"a": f"{KEY} {PEM}"}, {"a": f"cut: {KEY[:22]}…"}, {"a": numbered})

    _, cut, listing, spelled = redacted(*lines, f'{{"a": "{escaped}"}}'.encode())

    assert (cut, spelled) == ({"a": "cut: [REDACTED API key 2]…"}, {"a": "[REDACTED API key 2]"})
    assert "MIIE" not in listing["a"]


def test_words_code_and_ids_are_left_alone():
    untouched = {
        "uuid": UUID,
        "text": "run the test\nSECRET_KEY = conf.SECRET_KEY\nAPI_TOKEN=$TOKEN\nMAX_TOKEN = 4096"
        "\nSORT_KEY=name_then_date_descending\nOLDPWD=/srv/app1\nthe login and password fields",
    }
    first = {"text": f'password = "test"\nSESSION_TOKEN={UUID}'}

    assert redacted(*as_lines(first, untouched))[1] == untouched


@pytest.mark.parametrize(
    ("old", "text", "expected"),
    [
        ("/home/al/app", "cd /home/al/app && ls /home/al/app/src.", "cd /b/x && ls /b/x/src."),
        ("/home/al/app", "/home/al/app2 /home/al/app.bak /mnt/home/al/app", None),
        ("/home/al/app", "a\\n/home/al/app 在/home/al/app中", "a\\n/b/x 在/b/x中"),
        ("/Users/al/caf\u00e9", "/Users/al/cafe\u0301/a", "/b/x/a"),
        ("/Users/al/my app", "file:///Users/al/my%20app/a", "file:///b/x/a"),
        ("/private/var/f/app", "/var/f/app/a /private/var/f/app", "/b/x/a /b/x"),
        (
            "C:\\Users\\al\\app",
            "c:\\Users\\al\\app\\src\\a.py C:/Users/al/app/b",
            "/b/x/src/a.py /b/x/b",
        ),
        ("C:\\Users\\al\\app", '{"p":"C:\\\\Users\\\\al\\\\app\\\\a"}', '{"p":"/b/x/a"}'),
        ("C:\\Users\\al\\app", "file:///C:/Users/al/app", "file:///b/x"),
        ("/", "/etc and /", None),
    ],
)
def test_paths_from_any_system_are_rewritten(old, text, expected):
    assert Rewriter([(old, "/b/x")])(text) == (expected or text)


def test_a_new_path_is_not_rewritten_in_its_turn():
    rewrite = Rewriter([("/home/al", "/home/al/bob"), ("/home/al/app", "/home/al/w")])

    assert rewrite("/home/al/app/a /home/al/b") == "/home/al/w/a /home/al/bob/b"


def test_a_record_too_deep_to_walk_is_no_record():
    line = b'{"a":' * 500 + b"1" + b"}" * 500

    assert (
        records.decode(line) is records.strings_in(records.decode(line, at_any_depth=True)) is None
    )


@pytest.mark.parametrize("number", ["{:6}→", "{}\t"])
def test_a_file_that_was_read_loses_its_secret_in_both_of_its_forms(number):
    filler = "a line of ordinary words\n" * 100
    below_its_name = Planted("on the next line", 'password =\n  "', "hunt3r", '"', ["hunt3r"])
    for each in (*planted(), below_its_name):
        plain = f"{filler}{each.text}\n{filler}"
        lines = enumerate(plain.split("\n"), 1)
        listing = "\n".join(number.format(at) + line for at, line in lines)

        [alone] = redacted(*as_lines({"shown": listing}))
        [both] = redacted(*as_lines({"shown": listing, "stored": plain}))

        assert not each.shows_in(both["stored"]), each.kind
        assert each.shows_in(both["shown"]) <= each.shows_in(alone["shown"]), each.kind


def test_a_listing_is_scanned_if_it_is_not_just_the_plain_text_with_numbers():
    plain = "a line of ordinary words\n" * 100
    listing = "\n".join(f"{at}\t{line}" for at, line in enumerate(f"{plain}{KEY}".split("\n"), 1))

    [result] = redacted(*as_lines({"shown": listing, "stored": plain}))

    assert KEY not in result["shown"]


@pytest.mark.parametrize("margin", ["", "12\t", "    12→", "12-", "local/app.yml-12-"])
@pytest.mark.parametrize(
    "text",
    [
        "db:\n{}  password:\n{}    mrobyi7\n",
        "  secret: >-\n{}    mrobyi7\n{}",
        "- name: DB_PASSWORD\n{}  value: mrobyi7\n{}",
        "<db>\n{}<password>\n{}  mrobyi7\n</password>",
    ],
)
def test_a_bare_password_on_the_line_below_its_name_goes(text, margin):
    [result] = redacted(*as_lines({"output": text.format(margin, margin)}))

    assert ("mrobyi7" in result["output"], "[REDACTED " in result["output"]) == (False, True)


@pytest.mark.parametrize(
    "text",
    ["if not password:\n    step2.restart\n", "secret:\n  sha256:\n", "token:\n  count1=count2\n"],
)
def test_code_on_the_line_below_such_a_name_stays(text):
    assert redacted(*as_lines({"output": text})) == [{"output": text}]


@pytest.mark.parametrize(
    "lines", [("secret: >-", "  gkgziygxz"), ("name: DB_PASSWORD", "value: gkgziygxz")]
)
def test_a_password_of_letters_alone_goes_from_the_lines_that_grep_shows_around_a_match(lines):
    text = "".join(f"local/app.yml-{at}-  {line}\n" for at, line in enumerate(lines, 3))

    assert "gkgziygxz" not in redacted(*as_lines({"output": text}))[0]["output"]
