"""Small transcripts, in the shapes that the agents write."""

import itertools
import json
from datetime import UTC, datetime

_numbers = itertools.count(1)


def stamp():
    return datetime.fromtimestamp(1_700_000_000 + next(_numbers), UTC).isoformat()


def save(path, *records):
    """Each record is a dict, a list of them, or a raw line."""
    flat = [
        each for record in records for each in (record if isinstance(record, list) else [record])
    ]
    lines = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in flat)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


def claude(role, content, *, cwd="/app", message=None, **fields):
    message = {"role": role, "content": content, **(message or {})}
    common = {"sessionId": "s", "cwd": str(cwd), "timestamp": stamp()}
    return {"type": role, "message": message, **common, **fields}


def claude_call(tool, arguments, output="", *, is_error=False, cwd="/app", **result_fields):
    call = f"toolu_{next(_numbers)}"
    use = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": is_error}
    return [claude("assistant", [use], cwd=cwd), claude("user", [result], cwd=cwd, **result_fields)]


def claude_shell(command, output="", code=0, **fields):
    shown = f"Exit code {code}\n{output}" if code else output
    return claude_call("Bash", {"command": command}, shown, is_error=bool(code), **fields)


def codex(kind, **payload):
    return {"timestamp": stamp(), "type": kind, "payload": payload}


def codex_call(name, arguments, output):
    call = {"call_id": f"call_{next(_numbers)}"}
    request = {"name": name, "arguments": json.dumps(arguments), **call}
    return [
        codex("response_item", type="function_call", **request),
        codex("response_item", type="function_call_output", output=output, **call),
    ]
