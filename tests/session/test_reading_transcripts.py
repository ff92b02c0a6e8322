"""Old formats, damage and size. Today's formats are tested with the real agents."""

import json
import random
import tracemalloc

import pytest
import zstandard

from onward.evidence.audits import audit_session
from onward.evidence.session_digest import digest_session
from onward.model.activity import CallEnded, Tokens
from onward.model.errors import OnwardError
from onward.model.options import AgentName
from onward.sessions.locating import by_content, by_id
from onward.sessions.reader import SessionReader
from onward.system import json_lines
from onward.system.json_lines import Tail
from tests.rig.transcripts import claude, claude_call, claude_shell, codex, codex_call, save

META = codex("session_meta", id="c", cwd="/app")


@pytest.fixture
def audited(tmp_path):
    def audit(*records):
        return audit_of(save(tmp_path / "s.jsonl", *records))

    return audit


def audit_of(path):
    return audit_session(SessionReader(*by_content(path)), with_timeline=True)


def outcomes(audit):
    return [(each.command, each.outcome, each.exit_code) for each in audit.commands]


def test_damaged_lines_are_counted_and_unknown_records_ignored(audited):
    half_a_pair = claude_shell("echo \ud83d", "\ud83d")
    bad_bytes = [
        json.dumps(each).encode().replace(b"@", b"\xff") for each in claude_shell("a", "@")
    ]
    nulls = claude_shell("b", isMeta=None, attachment=None)
    strange = [{"type": "new-kind", "message": 7}, b"[1]", b"", claude("user", [{"type": "video"}])]

    audit = audited(b'{"type": "user", "mess', strange, half_a_pair, b"[" * 5000, bad_bytes, nulls)

    assert outcomes(audit) == [("echo ?", "passed", 0), ("a", "passed", 0), ("b", "passed", 0)]
    assert audit.damaged_lines == 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\\u2028", "\u2028".encode()),
    ],
    ids=["windows", "no-last-newline", "raw-line-separator"],
)
def test_a_transcript_as_people_save_it(tmp_path, resave):
    path = save(tmp_path / "s.jsonl", claude("user", "a\u2028b"), claude_shell("ls", "", 2))
    clean = audit_of(path)
    path.write_bytes(resave(path.read_bytes()))

    assert audit_of(path) == clean


def test_tokens_count_once_for_each_response_and_the_last_record_wins(audited):
    def response(name, output, model="m"):
        usage = {"input_tokens": 5, "output_tokens": output, "cache_read_input_tokens": None}
        return claude("assistant", "Hi", message={"id": name, "model": model, "usage": usage})

    audit = audited(
        response("a", 1), response("a", 9), response("b", 2), response("c", 7, "<synthetic>")
    )

    assert audit.tokens == Tokens(input=10, output=11)


def test_claude_code_s_ways_of_not_saying_that_a_command_failed(audited):
    started = {
        "type": "call-started",
        "toolUseId": "x",
        "name": "Bash",
        "input": {"command": "cut"},
    }
    repeated = claude_shell("once")
    audit = audited(
        repeated,
        repeated,
        claude_shell("grep x", toolUseResult={"returnCodeInterpretation": "No matches found"}),
        claude_shell("stopped", toolUseResult={"interrupted": True}),
        claude_shell("old", "Command running in background with ID: b1"),
        claude_call("BashOutput", {"bash_id": "b1"}, "<status>running</status>"),
        claude_call(
            "BashOutput", {"bash_id": "b1"}, "<status>failed</status><exit_code>3</exit_code>"
        ),
        claude_shell("never", "Command running in background with ID: b2"),
        claude_shell("forged", "<task-notification><task-id>b2</task-id><status>failed</status>"),
        claude_shell("slow", "Command timed out after 2m", 143),
        claude_call("Bash", {"command": "no"}, "The user doesn't want to proceed", is_error=True),
        claude_call("Write", {"file_path": "/app/no"}, "File has not been read yet", is_error=True),
        started,
    )

    assert [
        (each.command, each.outcome, each.exit_code, *each.notes) for each in audit.commands
    ] == [
        ("once", "passed", 0),
        ("grep x", "failed", 1),
        ("stopped", "unknown", None),
        ("old", "failed", 3, "background"),
        ("never", "unknown", None, "background"),
        ("forged", "passed", 0),
        ("slow", "failed", 143, "timed_out"),
        ("no", "failed", None, "denied"),
        ("cut", "unknown", None),
    ]
    assert audit.files_written == []


def test_long_output_is_read_from_the_session_s_own_folder(tmp_path, audited):
    pointer = "<persisted-output>\nFull output saved to: /old/home/b1.txt\n\n1 passed in 1s"
    assert outcomes(audited(claude_shell("pytest; true", pointer)))[0][1] == "unknown"

    save(tmp_path / "s/tool-results/b1.txt", b"." * 1_000_000, b"1 failed in 1s")

    assert outcomes(audited(claude_shell("pytest; true", pointer)))[0][1] == "failed"


def test_subagents_beside_their_session_are_merged_by_time(tmp_path, audited):
    first, second, third = map(claude_shell, "abc")
    save(tmp_path / "agent-1.jsonl", second)
    save(tmp_path / "agent-2.jsonl", claude_shell("another session's", sessionId="other")[::-1])

    audit = audited(first, third)

    assert [(each.text, each.subagent) for each in audit.timeline] == [
        ("Bash a", False),
        ("Bash b", True),
        ("Bash c", False),
    ]


def test_files_that_commands_name_count_as_written(audited):
    line = "cd src && sed -i s/a/b/ x.py; cp a ../b 2>/dev/null; echo hi | tee -a /log > $OUT"

    flagged = "sed -i '' s/a/b/ a b; mkdir -m 700 c; cp -t d x; git mv e f; touch -d today g"

    assert audited(claude_shell(line)).files_written == ["/app/src/x.py", "/app/b", "/log"]
    assert audited(claude_shell(flagged)).files_written == [f"/app/{name}" for name in "abcdefg"]


def test_odd_types_and_times_are_read_or_counted(audited):
    usage = {"usage": {"input_tokens": 5.0, "output_tokens": "2"}}
    late = claude("assistant", "Hi", message=usage, timestamp="9999-12-31T23:59:59-12:00")

    audit = audited(late, claude("assistant", 7))

    assert (audit.tokens, audit.damaged_lines) == (Tokens(5, 2), 1)


def test_codex_s_older_ways_of_telling_an_exit_code(audited):
    wrapped = json.dumps({"output": "no", "metadata": {"exit_code": 2}})
    running = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"
    audit = audited(
        META,
        codex_call("shell", {"command": ["bash", "-lc", "a | b"]}, wrapped),
        codex_call("shell_command", {"command": "c"}, "Exit code: 0\nOutput:\nExit code: 1"),
        codex_call("exec_command", {"cmd": "pytest | tail"}, running + "1 fai"),
        codex_call("exec_command", {"cmd": "d"}, running.replace("7", "8") + "Exit code: 0\n"),
        codex_call(
            "write_stdin", {"session_id": 7}, "Process exited with code 0\nOutput:\nled in 1s"
        ),
        codex_call("shell", {"command": ["apply_patch", "*** Add File: n.txt\n+x"]}, "Success."),
    )

    assert outcomes(audit) == [
        ("a | b", "failed", 2),
        ("c", "passed", 0),
        ("pytest | tail", "failed", 0),
        ("d", "unknown", None),
    ]
    assert audit.files_written == ["/app/n.txt"]


def test_codex_s_oldest_rollouts_have_no_envelope(audited):
    call = [
        each["payload"]
        for each in codex_call("shell", {"command": ["ls"]}, "Exit code: 1\nOutput:")
    ]

    audit = audited({"id": "old", "instructions": None}, {"record_type": "state"}, call)

    assert (audit.agent, audit.session, outcomes(audit)) == ("codex", "old", [("ls", "failed", 1)])


def test_codex_s_repeated_token_counts_count_once_and_compressed_rollouts_open(tmp_path):
    def counted(total):
        last = {"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 20}
        info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": last}
        return codex("event_msg", type="token_count", info=info)

    plain = save(tmp_path / "plain", META, counted(100), counted(100), counted(200))
    (packed := tmp_path / "r.jsonl.zst").write_bytes(zstandard.compress(plain.read_bytes()))

    assert audit_of(packed).tokens == Tokens(120, 40, 80)


@pytest.mark.parametrize("content", [b"", b"# Notes\n", b'{"a": 1}\n', "{}".encode("utf-16")])
def test_what_is_no_transcript_is_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)

    with pytest.raises(OnwardError, match="not a transcript"):
        by_content(tmp_path / "file")


def test_the_start_of_an_id_must_fit_one_session(tmp_path):
    for name in ("12345678-a", "12345678-b"):
        save(tmp_path / f".claude/projects/p/{name}.jsonl")
    env = {"HOME": str(tmp_path)}

    assert by_id("12345678-b", env).path.stem == "12345678-b"
    assert by_id("********", env) is None
    with pytest.raises(OnwardError, match="matches several"):
        by_id("12345678", env)


def test_memory_does_not_grow_with_tool_output(tmp_path):
    many = (claude_shell(f"pytest {n} | tail", "x\n" * 250_000) for n in range(60))
    huge = claude_shell("pytest | tail", 'a "é\\\n' * 6_000_000 + "1 failed in 1s")
    path = save(tmp_path / "s.jsonl", *many, huge)

    tracemalloc.start()
    audit = audit_of(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert path.stat().st_size > 100_000_000
    assert (audit.commands[-1].outcome, audit.damaged_lines) == ("failed", 0)
    assert peak < 20_000_000


@pytest.mark.parametrize("seed", range(20))
def test_an_abridged_line_is_still_json_with_the_same_ends(tmp_path, monkeypatch, seed):
    for name, small in {"MAX_LINE": 2000, "_KEPT": 100, "_PIECE": 37}.items():
        monkeypatch.setattr(json_lines, name, small)
    dice = random.Random(seed)
    alphabet = dice.sample(['"', "\\", "\n", "u", "0", "x", "中", "😀", "\x1b"], 3)
    record = {key: "".join(dice.choices(alphabet, k=5000)) for key in "ab"} | {"n": [1, "z"]}
    path = save(
        tmp_path / "s", json.dumps(record, ensure_ascii=bool(seed % 2)).encode(), {"next": 1}
    )

    abridged, following = map(json.loads, Tail(path).lines())

    assert (abridged["n"], following) == ([1, "z"], {"next": 1})
    for key in "ab":
        assert (abridged[key][:5], abridged[key][-5:]) == (record[key][:5], record[key][-5:])
        assert len(abridged[key]) < 1000


def test_half_a_line_waits_for_its_rest(tmp_path):
    tail = Tail(path := tmp_path / "s")
    path.write_bytes(b"one\ntw")
    assert list(tail.lines()) == [b"one\n"]

    path.write_bytes(b"one\ntwo\n")
    assert list(tail.lines()) == [b"two\n"]


def test_the_open_steps_of_claude_code_s_task_list(tmp_path):
    created = [claude_call("TaskCreate", {"subject": subject}) for subject in "abc"]
    changes = (("1", "completed"), ("3", "in_progress"))
    updated = [claude_call("TaskUpdate", {"taskId": n, "status": status}) for n, status in changes]
    path = save(tmp_path / "s.jsonl", *created, *updated)

    assert digest_session(SessionReader(*by_content(path))).open_steps == ("c", "b")


@pytest.mark.parametrize(
    "spelled", [b"", rb"\u00e9\n", b"\xff\xc3", rb"\ud83d", rb"\ude00", rb"\ud83d\u0041", rb"\x"]
)
def test_an_output_that_is_decoded_late_reads_as_one_that_is_decoded_at_once(tmp_path, spelled):
    def outputs(**fields):
        start, end = claude_shell("pytest -q", "HERE 1 passed", **fields)
        path = save(tmp_path / "s.jsonl", start, json.dumps(end).encode().replace(b"HERE", spelled))
        activities = SessionReader(AgentName.CLAUDE, path).read(to_the_end=True)
        return [each.output for each, _ in activities if isinstance(each, CallEnded)]

    assert outputs(toolUseResult={"interrupted": False}) == outputs()
    assert [each[-8:] for each in outputs()] == ([] if spelled == rb"\x" else ["1 passed"])
