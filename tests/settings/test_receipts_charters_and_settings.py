"""Receipts, charters and settings, as people and models really write them."""

import json
import os

import pytest

from onward.evidence.artifacts import judge_artifact
from onward.evidence.receipts import read_receipt, receipt_in_message
from onward.model.charter import Action, Condition, Rule
from onward.model.errors import OnwardError
from onward.model.options import AgentOptions, Options, Permissions
from onward.model.receipt import Receipt, Status
from onward.settings.charter import read_charter
from onward.settings.files import find_project_file, read_user_settings


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "file"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    ("word", "status"),
    [
        ("done", Status.DONE),
        (" Completed. ", Status.DONE),
        ("NOT_DONE", Status.IN_PROGRESS),
        ("in-progress", Status.IN_PROGRESS),
        ("needs user input", Status.NEEDS_USER_INPUT),
        ("almost done", Status.UNKNOWN),
        ("DONE|IN_PROGRESS", Status.UNKNOWN),
        (True, Status.UNKNOWN),
    ],
)
def test_a_status_is_a_whole_word(saved, word, status):
    assert read_receipt(saved(json.dumps({"status": word}))).status is status


CLEAN = '{"status": "DONE", "summary": "好", "artifacts": ["a"], "verification": {"command": "t"}}'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"```json\r\n{CLEAN}\r\n```\r\n",
        '{"Status": "done", "SUMMARY": ["好"], "artifacts": "a", "verification": "`t`", "x": 1}',
        '{"status": "DONE", "summary": "好", "artifacts": [{"path": "a"}], "issues": null,'
        ' "verification": [{"command": "t", "result": "ok"}, {"command": "N/A"}]}',
    ],
)
def test_receipts_in_other_spellings(saved, content):
    assert read_receipt(saved(content)) == Receipt(Status.DONE, "好", artifacts=("a",), command="t")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not JSON"),
        ('["DONE"]', "not a JSON object"),
        ('{"status": "BLOCKED", "Status": "DONE"}', "two different values"),
        ('{"status": "DONE", "artifacts": [7]}', "list of paths"),
        ("[" * 100_000, "nested too deeply"),
        (" " * 1_000_001, "larger than 1,000,000 bytes"),
    ],
    ids=range(6),
)
def test_a_broken_receipt_names_its_fault(saved, content, cause):
    with pytest.raises(ValueError, match=cause):
        read_receipt(saved(content))


def test_a_link_or_a_pipe_is_no_receipt(saved, tmp_path):
    (tmp_path / "link").symlink_to(saved(CLEAN))
    os.mkfifo(tmp_path / "pipe")

    assert read_receipt(tmp_path / "link") is None
    with pytest.raises(ValueError, match="not a plain file"):
        read_receipt(tmp_path / "pipe")


def test_the_last_receipt_in_a_message_counts():
    inner = '{"status": "BLOCKED", "summary": "", "seen": {"status": "DONE"}}'

    assert receipt_in_message(f'{CLEAN} or {{"broken, then {inner} {{"a": 1}}') == inner.encode()
    assert receipt_in_message("DONE") is None
    assert receipt_in_message('It returns {"status": "success"}. Which one do you mean?') is None


def test_a_charter_s_rules_are_read_escalation_first(saved):
    charter = {
        "taskId": "t",
        "Constraints": "Be brief.",
        "autonomy_rules": [
            {"when": "status = 'completed' AND verdict != stale", "action": "consume"}
        ],
        "escalation_rules": {"when": "status==BLOCKED", "action": "ESCALATE"},
    }

    read = read_charter(saved(json.dumps(charter).encode("utf-8-sig")))

    assert read.constraints == ("Be brief.",)
    assert read.rules == (
        Rule((Condition("status", "BLOCKED"),), Action.ESCALATE),
        Rule((Condition("status", "DONE"), Condition("verdict", "stale", False)), Action.CONSUME),
    )


@pytest.mark.parametrize(
    ("charter", "cause"),
    [
        ({"name": "a package.json"}, "none of a charter's fields"),
        ({"task_id": "t", "constraint": ["x"]}, "did you mean 'constraints'"),
        ({"autonomy_rules": ["ask me when in doubt"]}, "needs a `when` and an `action`"),
        ({"autonomy_rules": [{"when": "cost>5", "action": "RETRY"}]}, "does not compare"),
        ({"autonomy_rules": [{"when": "status==BLOKED", "action": "RETRY"}]}, "'BLOKED' is not"),
        ({"autonomy_rules": [{"when": "status==DONE", "action": "MERGE"}]}, "'MERGE' is not"),
    ],
)
def test_a_charter_that_cannot_be_followed_is_refused(saved, charter, cause):
    with pytest.raises(OnwardError, match=cause):
        read_charter(saved(json.dumps(charter)))


BLOCK = '```json\n{"constraints": ["No ``` or {x}."]}\n```\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"# 简报\n\n{BLOCK}\nNotes.".replace("\n", "\r\n"),
        f'```json\n{{"status": "DONE"}}\n```\n```sh\nls\n```\n{BLOCK}',
        '- Agreed:\n  ~~~\n  {"Constraints": "No ``` or {x}."}\n  ~~~',
    ],
)
def test_a_charter_may_be_markdown_around_a_json_block(saved, text, encoding):
    assert read_charter(saved(text.encode(encoding))).constraints == ("No ``` or {x}.",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BLOCK * 2, "2 JSON blocks"),
        ("# Plan\n\n```json\n{“constraints”: []}\n```", "line 4.*curly quote"),
        ("# Plan", "not JSON"),
    ],
)
def test_markdown_without_one_good_charter_is_refused(saved, text, cause):
    with pytest.raises(OnwardError, match=cause):
        read_charter(saved(text.encode()))


def test_settings_as_windows_saves_and_people_type_them(saved):
    text = (
        'Max-Steps = "3"\r\npermissions = "Shell"\r\nchecks = "t"\r\n[Claude]\r\nallow = "Bash"\r\n'
    )

    assert read_user_settings(saved(text.encode("utf-8-sig"))) == Options(
        permissions=Permissions.SHELL,
        checks=("t",),
        max_steps=3,
        claude=AgentOptions(allow=("Bash",)),
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("checks = [pytest]", "line 1"),
        ('max_steps = 1\r\nchecks =\u00a0"t"', "line 2.*no-break"),
        ('```toml\nchecks = "t"\n```', "Markdown fence"),
        ('checks = [""]', r"Expected a command at `checks\[0\]`"),
        ('agent = "gemini"', "`agent` must be one of claude, codex"),
        ("max_steps = 0", ">= 1 at `max_steps`"),
        ("max_steps = 1\nmax-steps = 2", "set twice"),
        ('[codex]\nmodle = "x"', "unknown setting `modle` at `codex`"),
        ('agent = "x"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_broken_settings_name_their_fault(saved, content, cause):
    with pytest.raises(OnwardError, match=cause):
        read_user_settings(saved(content))


def test_the_project_file_is_sought_up_to_the_repository_s_root(bare_machine):
    machine = bare_machine
    machine.write({".onward.toml": "", "app/deep/a": ""}, machine.root)
    assert find_project_file(machine.project / "deep") is None

    machine.write({".onward.toml": ""})
    assert find_project_file(machine.project / "deep") == machine.project / ".onward.toml"


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("$ pytest -q", "pytest -q"),
        ("Ran `pytest -q` (3 passed)", "pytest -q"),
        ("```bash\npytest -q\n```", "pytest -q"),
        ("make && (cd a; pytest)", "make && (cd a; pytest)"),
        ("nox -s tests", "nox -s tests"),
        ("None (docs only)", None),
        ("N/A - no tests", None),
        ("(none)", None),
    ],
)
def test_a_receipt_s_command_is_read_without_its_dressing(saved, written, command):
    assert read_receipt(saved(json.dumps({"verification": written}))).command == command


@pytest.mark.parametrize(
    "text", ["a.py (modified)", "a.py:2-4", "`a.py`", "*.py", "a.py - the fix"]
)
def test_an_artifact_is_found_without_its_dressing(tmp_path, text):
    assert judge_artifact(text, tmp_path, tmp_path, ()).judgement == "contradicted"
    (tmp_path / "a.py").touch()
    assert judge_artifact(text, tmp_path, tmp_path, ()).judgement == "verified"
