"""Both agents' transcripts: what was run is read back, and no damage makes a crash or a pass."""

import json
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.agents import AGENTS
from onward.evidence.audits import audit_session
from onward.evidence.calls import CallLog
from onward.model.activity import Outcome
from onward.sessions import read_ahead
from onward.sessions.read_ahead import reading_ahead
from onward.sessions.reader import SessionReader
from onward.sessions.summaries import Summary, summarise
from onward.system import streaming
from tests.properties.damage import Spelled, dumps, mutations, places_in, replaced, seeded, torn
from tests.rig.transcripts import claude, claude_call, claude_shell, codex, codex_call

META = codex("session_meta", id="c", cwd="/app", source={"subagent": {"thread_spawn": {}}})
USAGE = {"input_tokens": 9, "output_tokens": 2, "cached_input_tokens": 1}
NOTIFICATION = (
    "<task-notification><task-id>b1</task-id><status>failed</status>"
    "<output-file>/none/tasks/b1.output</output-file><exit_code>1</exit_code>"
)
PATCH = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch\n"


class Encoded(dict):
    """An object that Codex writes as a string of JSON, so that damage can reach inside it."""


def codex_shell(command, output="", code=0):
    shown = f"Process exited with code {code}\nOutput:\n{output}"
    return codex_call("exec_command", {"cmd": command}, shown)


def codex_item(kind, **item):
    return codex("event_msg", type="item_completed", started_at_ms=5, item={"type": kind, **item})


def opened(call):
    request, answer = call
    request["payload"]["arguments"] = Encoded(json.loads(request["payload"]["arguments"]))
    return [request, answer]


def counted(**usages):
    limits = {"primary": {"used_percent": 100, "resets_at": 5}}
    return codex("event_msg", type="token_count", info=usages, rate_limits=limits)


SHELLS = {"claude": claude_shell, "codex": codex_shell}
# Made once: each call's id is new, and what is drawn from must be the same for every example.
FAILURES = {name: shell("pytest", "1 failed in 1s", 1) for name, shell in SHELLS.items()}
# Each is a few records that belong together. Between them, they have every field that is read.
SCENES = {
    "claude": [
        [claude("user", "Mend it."), claude("user", [{"type": "text", "text": "Now."}])],
        [claude("assistant", "Hi", message={"id": n, "model": "m", "usage": USAGE}) for n in "ab"],
        claude_shell("pytest | tail", [{"type": "text", "text": "1 failed in 1s"}]),
        claude_shell("cat a > b", "denied", 1, toolDenialKind="rule"),
        claude_call("Bash", {"command": "rm a"}, "It requires approval", is_error=True),
        claude_call("Write", {"file_path": "/a"}, "It requires approval", is_error=True),
        claude_call("Skill", {"skill": "s"}) + claude_call("Read", {"file_path": "/app/a"}),
        claude_call("TodoWrite", {"todos": [{"content": "a", "status": "pending"}]}),
        claude_call("TaskCreate", {"subject": "a"})
        + claude_call("TaskUpdate", {"taskId": "1", "status": "in_progress"}),
        [
            *claude_shell("pytest | tail", toolUseResult={"backgroundTaskId": "b1"}),
            *claude_call("TaskOutput", {"task_id": "b1"}, "<status>running</status>"),
            {"type": "queue-operation", "content": NOTIFICATION},
        ],
        [{"type": "call-started", "toolUseId": "t", "name": "Bash", "input": {"command": "ls"}}],
        [{"totalCostUSD": 0.5}, {"customTitle": "A"}, {"subtype": "compact_boundary"}],
        [{"attachment": {"type": "queued_command", "prompt": "More."}}],
        [{"attachment": {"came": {"requestId": "r", "usage": USAGE}}}],
    ],
    "codex": [
        [META, codex("turn_context", cwd="/app", sandbox_policy={"type": "read-only"})],
        [codex("response_item", type="message", role="user", content=[{"text": "Mend it."}])],
        opened(codex_shell("pytest | tail", "Read-only file system", 1)),
        opened(codex_call("shell", {"command": ["apply_patch", PATCH], "workdir": "a"}, "Success")),
        opened(codex_call("shell", {"command": ["ls"]}, Encoded(output="", metadata={"a": 0}))),
        opened(codex_call("update_plan", {"plan": [{"step": "a", "status": "pending"}]}, "")),
        opened(codex_call("shell", {"cmd": "a"}, "Process running with session ID 7\nOutput:"))
        + opened(codex_call("write_stdin", {"session_id": 7}, "Exit code: 1\nOutput:")),
        [
            codex("response_item", type="a_call", name="exec", call_id="x", input='{cmd: "ls"}'),
            codex_item("CommandExecution", id="i", command=["sh", "-c", "ls"], exit_code=2),
            codex("response_item", type="a_output", call_id="x", output=[{"text": "Script"}]),
        ],
        [codex_item("CommandExecution", cwd="/", parsed_cmd=[{"type": "read", "path": "a"}])],
        [codex_item("FileChange", id="f", changes={"a": {"move_path": "b"}}, status="completed")],
        [codex_item("McpToolCall", id="m", server="s", tool="t", error={"message": "No."})],
        [counted(total_token_usage=USAGE), counted(total_token_usage={}, last_token_usage=USAGE)],
        [codex("token_usage_record", response_id=name, usage=USAGE) for name in "ab"],
        [codex("event_msg", type="task_complete", error={"message": "No."}), codex("compacted")],
    ],
}
COMMANDS = st.lists(
    st.tuples(
        st.text(min_size=1, max_size=20).map("echo {}".format),
        st.text(max_size=20) | st.sampled_from(["Exit code 0", "\nProcess exited with code 0\n"]),
        st.sampled_from([0, 1, 2, 127]),
    ),
    min_size=1,
    max_size=4,
)

pytestmark = pytest.mark.parametrize("name", AGENTS)


def encoded(value):
    if isinstance(value, dict):
        inner = {key: encoded(each) for key, each in value.items()}
        return dumps(inner) if isinstance(value, Encoded) else inner
    return list(map(encoded, value)) if isinstance(value, list) else value


def lines_of(records, **spelling):
    return [dumps(encoded(record), **spelling).encode() + b"\n" for record in records]


def session_of(name, commands):
    return [record for command in commands for record in SHELLS[name](*command)]


def reader_of(name, folder, lines):
    (path := folder / "s.jsonl").write_bytes(b"".join(lines))
    return SessionReader(name, path)


def audit_of(name, folder, lines):
    return audit_session(reader_of(name, folder, lines), with_timeline=True)


def require_usable(name, folder, lines):
    """It can be audited and indexed, and what comes of that can be stored and read back."""
    reader = reader_of(name, folder, lines)
    audit = audit_session(reader, with_timeline=True)
    msgspec.json.encode(audit)
    summary = summarise(str(reader.path), name, (0, 0), None).summary
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(summary), type=Summary) == summary
    json.dumps([reader.main.cost_usd, reader.main.resets_at], allow_nan=False)


@seeded(30)
@given(commands=COMMANDS)
def test_commands_are_read_back_with_their_exit_codes(name, tmp_path, commands):
    audit = audit_of(name, tmp_path, lines_of(session_of(name, commands)))

    expected = [(command, code) for command, _, code in commands]
    assert [(each.command, each.exit_code) for each in audit.commands] == expected
    assert audit.damaged_lines == 0


@seeded(30)
@given(data=st.data(), is_ascii=st.booleans(), ending=st.sampled_from([b"\r\n", b" \n\n"]))
def test_the_spelling_of_a_record_makes_no_difference(name, tmp_path, data, is_ascii, ending):
    records = data.draw(st.sampled_from(SCENES[name])) + session_of(name, data.draw(COMMANDS))
    extra = data.draw(st.sampled_from([{}, {"new": [{"a": 1}]}, {"subtype": None, "role": None}]))
    respelled = lines_of(
        [dict(reversed((extra | record).items())) for record in records],
        ensure_ascii=is_ascii,
        separators=(" ,\t", " : "),
    )

    audit = audit_of(name, tmp_path, [line[:-1] + ending for line in respelled])

    assert audit == audit_of(name, tmp_path, lines_of(records))


@seeded(30)
@given(commands=COMMANDS, data=st.data())
def test_a_file_read_as_it_grows_gives_what_it_gives_whole(name, tmp_path, commands, data):
    whole = b"".join(lines_of(session_of(name, commands), ensure_ascii=False))
    growing = CallLog(reader_of(name, tmp_path, []))
    for end in [*sorted(data.draw(st.sets(st.integers(0, len(whole)), max_size=5))), len(whole)]:
        growing.reader.path.write_bytes(whole[:end])
        growing.catch_up()

    at_once = CallLog(reader_of(name, tmp_path, [whole]))
    at_once.catch_up()
    assert (growing.calls, growing.reader.damaged_lines) == (at_once.calls, 0)


@pytest.mark.parametrize("value", ["nan", 10**400, Spelled("1", "[", "]", 800)], ids=range(3))
def test_the_oddest_values_in_every_field_leave_a_usable_session(name, tmp_path, value):
    for scene in SCENES[name]:
        for place in places_in(scene):
            require_usable(name, tmp_path, lines_of(replaced(scene, place, value)))


@seeded(100)
@given(data=st.data())
def test_odd_values_in_any_field_leave_a_usable_session(name, tmp_path, data):
    records = data.draw(st.sampled_from(SCENES[name]).flatmap(mutations))

    require_usable(name, tmp_path, lines_of(records))


@seeded(60)
@given(data=st.data(), share=st.integers(1, 99), overlap=st.sampled_from([1, 400, 10**6]))
def test_parsing_on_another_core_makes_no_difference(name, tmp_path, data, share, overlap):
    """The reading may give up, and `audit` then starts again on one core."""
    scene = data.draw(st.sampled_from(SCENES[name]).flatmap(mutations))
    others = data.draw(st.permutations(SCENES[name]))
    lines = lines_of([*(record for each in others for record in each), *scene])
    lines.insert(data.draw(st.integers(0, len(lines))), data.draw(torn(lines[0])) + b"\n")
    expected = audit_of(name, tmp_path, lines)

    two_cores = patch.object(streaming, "usable_cores", lambda: 2)
    seam = patch.multiple(read_ahead, _OWN_SHARE=share / 100, _OVERLAP_BYTES=overlap)
    with two_cores, seam, reading_ahead(name, tmp_path / "s.jsonl") as reader:
        try:
            assert audit_session(reader, with_timeline=True) == expected
        except streaming.StreamBrokenError:
            assert reader.main.under_way()
            assert overlap < sum(map(len, lines))


@seeded(50)
@given(data=st.data())
def test_a_torn_line_costs_no_other_line(name, tmp_path, data):
    line = data.draw(st.sampled_from(SCENES[name]).map(lines_of).flatmap(st.sampled_from))
    lines = [data.draw(torn(line)) + b"\n", *lines_of(SHELLS[name]("last", "", 3))]

    require_usable(name, tmp_path, lines)
    commands = audit_of(name, tmp_path, lines).commands
    assert ("last", 3) in [(each.command, each.exit_code) for each in commands]


@seeded(100)
@given(data=st.data())
def test_damage_never_turns_a_failure_into_a_pass(name, tmp_path, data):
    request, answer = FAILURES[name]
    spoiled = data.draw(
        mutations([request, answer]).map(lines_of)
        | torn(b"".join(lines_of([request, answer]))).map(lambda data: [data])
    )

    commands = audit_of(name, tmp_path, spoiled).commands

    # Some damage spells a true pass, which Claude Code tells by the mere lack of a flag.
    left = b"".join(spoiled)
    is_a_pass = b'"is_error": true' not in left if name == "claude" else b"code 0" in left
    assert is_a_pass or all(each.outcome is not Outcome.PASSED for each in commands)
