"""Scripted turns as the OpenAI Responses API streams them."""

import json
import uuid

from tests.rig.script import Code, Compact, Refuse, Say, Shell, Tool, Write

USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 40},
    "output_tokens": 20,
    "total_tokens": 120,
}

_ID_PREFIXES = {"message": "msg", "function_call": "fc", "custom_tool_call": "ctc"}
# Ends the id of an item that came with reasoning, so that any machine's model can tell.
_REASONED = "_reasoned"

CONFIG = """\
model = "gpt-5.5"  # it has its tools directly; the newer models use code mode
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
cli_auth_credentials_store = "file"
chatgpt_base_url = "{url}/unused"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
sandbox_workspace_write.exclude_slash_tmp = true  # the scratch machine is under /tmp

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
experimental_bearer_token = "made-up"
request_max_retries = 0
stream_max_retries = 0

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
plugins = false
remote_plugin = false
skill_mcp_dependency_install = false
"""


def patch(path, content):
    lines = "".join(f"+{line}\n" for line in content.splitlines())
    return f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"


def _item(turn):
    call = {"call_id": f"call_{uuid.uuid4().hex}"}
    match turn:
        case Say(text):
            content = [{"type": "output_text", "text": text}]
            return {"type": "message", "role": "assistant", "content": content}
        case Shell(command, background, timeout_ms):
            waits = 250 if background else timeout_ms
            return _item(Tool("exec_command", {"cmd": command, "yield_time_ms": waits}))
        case Tool(name, arguments, namespace):
            call |= {"namespace": namespace} if namespace else {}
            return {
                "type": "function_call",
                "name": name,
                "arguments": json.dumps(arguments),
                **call,
            }
        case Write(path, content):
            text = patch(path, content)
            return {"type": "custom_tool_call", "name": "apply_patch", "input": text, **call}
        case Code(source):
            return {"type": "custom_tool_call", "name": "exec", "input": source, **call}
        case Compact(summary):
            return {"type": "compaction", "encrypted_content": summary}
    raise TypeError(turn)


def refusal(request):
    """The API's 400 for an item that is sent back with its id, but without its reasoning."""
    kinds = {item.get("id") or "": item.get("type") for item in request["input"]}
    for name, kind in kinds.items():
        needed = f"rs_{name.partition('_')[2]}"
        if name.endswith(_REASONED) and needed not in kinds:
            message = (
                f"Item '{name}' of type '{kind}' was provided without its required "
                f"'reasoning' item: '{needed}'."
            )
            return Refuse(400, {"type": "invalid_request_error", "message": message})
    return None


def events(turn, request, folder):
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    yield {"type": "response.created", "response": response}
    item, number = _item(turn), uuid.uuid4().hex
    if reasoning := getattr(turn, "reasoning", ""):
        number += _REASONED
        sealed = {"type": "reasoning", "summary": [], "encrypted_content": reasoning}
        yield {"type": "response.output_item.done", "item": {"id": f"rs_{number}", **sealed}}
    item = {"id": f"{_ID_PREFIXES.get(item['type'], 'cmp')}_{number}", **item}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {**response, "usage": USAGE}}
