"""Handoffs as people save and type them, secrets in them, and limits as agents word them."""

from datetime import UTC, date, datetime

import pytest

from onward.agents.limits import reset_time
from onward.handoff import citations, markdown
from onward.handoff.facts import next_steps, recorded_in, transcripts_in
from onward.redaction import mask

FRONT = "handoff_date: 2026-03-14\ngit_branch: feat/x\ngit_dirty: true\nstatus: in_progress\n"
BODY = "## Artifacts\n- src/a.py -- why\n\n## Next Steps\n1. First\n2. Second\n"
CLEAN = f"---\n{FRONT}---\n{BODY}"


def read(text):
    document = markdown.parse(markdown.decode(text.encode(), "it"))
    found = recorded_in(document)
    facts = (found.dates, found.branch, found.dirty, found.status, found.warnings)
    return (*facts, citations.listed_in(document), next_steps(document))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n").rstrip(),
        "# Handoff\n\n" + CLEAN,
        "\n\n" + CLEAN + "\n---\n*Made by the handoff skill*\n",
        CLEAN.replace("git_branch", "Git Branch").replace(
            "status: in_progress", "Status : In Progress."
        ),
        CLEAN.replace("handoff_date", "handoff-date").replace("true", "Yes  # two files"),
        CLEAN.replace("feat/x", '"feat/x"')
        .replace("in_progress", "“in-progress”")
        .replace(": ", "："),
        *(
            CLEAN.replace("2026-03-14", day)
            for day in (
                "2026/3/14",
                "14.03.2026",
                "3/14/2026",
                "March 14th, 2026",
                "14 Mar 2026",
                "2026年3月14日",
                "2026-03-14T09:30:00Z",
                "'2026-03-14'",
                "20260314",
            )
        ),
        CLEAN.replace("## Next Steps", "### 🚀 NEXT STEPS (in order):").replace("1.", "1)"),
        CLEAN.replace("## Next Steps", "**Next steps:**").replace("1.", "-").replace("2.", "* [ ]"),
        CLEAN.replace("## Next Steps", "Next Steps\n----------").replace(" -- ", " — "),
        CLEAN.replace("1. First", "- [x] Done\n1. First\n   - a detail\n```\n3. code\n```"),
        CLEAN.replace("## Artifacts", "## Current State\n- Parser\n  Status: done\n## Artifacts"),
        CLEAN.replace("src/a.py --", "`src\\a.py:10-20`:"),
        CLEAN.replace("src/a.py", "[a](./src/a.py#L3)"),
        "# Handoff - 2026-03-14\n**Branch**: `feat/x`\n- Dirty: yes\n"
        f"> **Status:** 🚧 WIP\n\n---\n{BODY}",
    ],
    ids=lambda _: "",
)
def test_every_spelling_reads_the_same(text):
    expected = (
        [date(2026, 3, 14)],
        "feat/x",
        True,
        "in_progress",
        [],
        ["src/a.py"],
        ["First", "Second"],
    )

    assert read(text) == expected


def test_cc_delegate_s_dialect():
    text = (
        "## 目标\n加法\n## 当前状态\nSTATUS: IN_PROGRESS\n## 产出文件\n- src/a.py：实现\n"
        "## 下一步\n1、补测试\n## 原始对话记录\nLAST_TRANSCRIPT: /b.jsonl\n"
        "TRANSCRIPT_HISTORY:\n  - /a.jsonl\n  - /b.jsonl\n"
    )

    assert read(text)[3:] == ("in_progress", [], ["src/a.py"], ["补测试"])
    assert sorted(transcripts_in(markdown.parse(text))) == ["/a.jsonl", "/b.jsonl"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2026-03-14", "01/02/2026", "could be 2026-01-02 or 2026-02-01"),
        ("2026-03-14", "last Tuesday", "cannot be read"),
        ("2026-03-14", "March 14", "cannot be read"),
        ("2026-03-14", "2026-13-45", "cannot be read"),
        ("in_progress", "nearly complete", "is none of"),
        ("true", "partly", "write true or false"),
        ("2. Second", "STATUS: DONE", "two statuses"),
    ],
)
def test_what_is_ambiguous_is_named(old, new, cause):
    [warning] = read(CLEAN.replace(old, new))[4]

    assert cause in warning


def test_a_wrapped_step_is_one_step():
    assert read("## Next\n1. Change it so\n   that it works\n2. Ship")[-1] == [
        "Change it so that it works",
        "Ship",
    ]


def test_the_status_of_a_part_is_not_that_of_the_whole():
    assert read("## Parser\nStatus: complete\n")[3] is None
    assert read("## Current State\n- Parser\n  Status: done\n")[3] is None
    assert read("## Parser\nStatus: blocked\n```\nSTATUS: DONE\n```\n")[3] == "complete"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("key ", "sk-proj-" + "aB3" * 12, "."),
        ("(", "AKIA" + "IOSFODNN7EXAMPLE", ")"),
        ("", "xoxb-" + "1234-abcd" * 3, ""),
        ("", "eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl", ""),
        ("a\n", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----", "\nb"),
        ("a ", "-----BEGIN PRIVATE KEY-----\n" + "MIIE" * 16, "\n## Next"),
        ("DB_PASS=", "S3cr3tPass99", ""),
        ("OAUTH2_CLIENT_KEY=", "abcdefgh", ""),
        ("SECRET_KEY_BASE: ", "0123456789abcdef", ""),
        ("PGPASSWORD = ", "hunterhunter", ""),
        ("curl -s -u admin:", "S3cr3tPass99", " host"),
        ("mysql -u root -p", "S3cr3tPass99", " app"),
        ("sshpass -p ", "Abc12345", " ssh"),
        ('{"password": "', "correcthorse", '"}'),
        ("密码是 ", "Abc12345!", ""),
        ("Cookie: session=", "0a1b2c3d4e5f", ""),
        ("postgres://u:", "ab/cd1234", "@h/db"),
        ("mysql://root:", "p@ss", "@db/app"),
        ("Authorization: Bearer ", "abcdef0123456789abcdef", ""),
        ('export DB_PASSWORD="', "correct horse", '" && run'),
        ('"api_key": "', "0a1b2c3d4e5f", '",'),
        ("the password is ", "hunter22", " for now"),
        ("**Token:** `", "tok_8f3a9b", "`"),
    ],
)
def test_a_secret_is_masked_and_its_surroundings_kept(before, secret, after):
    masked = mask(before + secret + after)

    assert (masked.startswith(f"{before}[REDACTED "), masked.endswith(f"]{after}")) == (True, True)
    assert secret[-4:] not in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "The token is refreshed hourly; password: required.",
        "MAX_TOKENS=4096, SORT_KEY=name, and the token is 32-bytes long",
        "A -----BEGIN RSA PRIVATE KEY----- line is rejected.\n\n## Next Steps",
        "token = request.headers.get(name2)",
        "API_KEY=$API_KEY, see src/token.py:10-42 and task-specific-configuration-file",
        "Commit 2a80166f10d8acc4e3cee31148dcf7733d881384 at https://example.com:8080/a@b",
    ],
)
def test_what_is_no_secret_is_left(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Claude AI usage limit reached|1798243200", "2026-12-26 00:00"),
        ("You've hit your session limit · resets 8:30am (Asia/Tokyo)", "2026-12-25 23:30"),
        ("Your limit will reset at 1pm (Etc/GMT+5).", "2026-12-26 18:00"),
        ("5-hour limit reached ∙ resets 8pm (UTC)", "2026-12-25 20:00"),
        (
            "Weekly limit reached · resets Jan 2, 5am (America/Bogota) · /upgrade",
            "2027-01-02 10:00",
        ),
        ("Weekly limit reached · resets Mon 9am (Europe/Berlin)", "2026-12-28 08:00"),
        ("Try again at Dec 27th, 2026 12:06 AM (UTC).", "2026-12-27 00:06"),
        ("Try again in 1 day 2 hours 5 minutes.", "2026-12-26 22:07"),
        ("resets 3pm (Middle/Earth)", None),
        ("Quota exceeded. Check your plan.", None),
    ],
)
def test_the_reset_time_of_a_limit(message, expected):
    found = reset_time(message, datetime(2026, 12, 25, 20, 2, tzinfo=UTC).timestamp())

    assert (found and f"{datetime.fromtimestamp(found, UTC):%Y-%m-%d %H:%M}") == expected
