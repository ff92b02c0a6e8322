"""Scripted turns as the Anthropic Messages API streams them."""

import json
import uuid

from tests.rig.script import Refuse, Say, Shell, Tool, Write

USAGE = {
    "input_tokens": 100,
    "cache_creation_input_tokens": 10,
    "cache_read_input_tokens": 1000,
    "output_tokens": 20,
}


def rate_limited(**unified):
    """Returns a 429 with a subscription's headers. Without any, Claude Code sees a throttle."""
    prefix = "anthropic-ratelimit-unified-"
    headers = {prefix + name.replace("_", "-"): str(text) for name, text in unified.items()}
    return Refuse(429, {"type": "rate_limit_error", "message": "Rate limited"}, headers)


def _calls(turn, folder):
    match turn:
        case Shell(command, background, timeout_ms):
            flags = {"run_in_background": True} if background else {"timeout": timeout_ms}
            return [("Bash", {"command": command, **flags})]
        case Write(path, content):
            file = {"file_path": str(folder / path)}
            # Claude Code overwrites only what it has read.
            reads = [("Read", file)] if (folder / path).exists() else []
            return [*reads, ("Write", {**file, "content": content})]
        case Tool(name, arguments, namespace):
            return [(f"{namespace}__{name}" if namespace else name, arguments)]
    raise TypeError(turn)


def _blocks(turn, folder):
    if isinstance(turn, Say):
        if turn.reasoning:
            start = {"type": "thinking", "thinking": ""}
            thought = {"type": "thinking_delta", "thinking": turn.reasoning}
            yield start, thought, {"type": "signature_delta", "signature": "c2lnbmVk"}
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text}
        return
    for name, arguments in _calls(turn, folder):
        start = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        yield start, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}


def events(turn, request, folder):
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    message |= {"model": request["model"], "content": [], "usage": USAGE}
    yield {"type": "message_start", "message": message}
    for index, (start, *deltas) in enumerate(_blocks(turn, folder)):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "end_turn" if isinstance(turn, Say) else "tool_use"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}}
    yield {"type": "message_stop"}
