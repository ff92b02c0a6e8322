"""Claude Code's tool calls and results, which its stream and its transcripts spell alike."""

import re
from typing import Any

from onward.model.activity import CallEnded, CallStarted, Outcome

_DETAILS = ("command", "file_path", "notebook_path", "skill", "pattern", "url", "query")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\b")


def detail_of(arguments: dict[str, Any]) -> str:
    return str(next((arguments[key] for key in (*_DETAILS, "description") if key in arguments), ""))


def call_started(call_id: str, tool: str, arguments: dict[str, Any]) -> CallStarted:
    return CallStarted(call_id, tool, detail_of(arguments))


def call_ended(call_id: str, text: str, *, is_error: bool, denied: bool) -> CallEnded:
    if not is_error:
        return CallEnded(call_id, Outcome.PASSED)
    code = _EXIT_CODE.match(text)
    return CallEnded(call_id, Outcome.FAILED, int(code[1]) if code else None, denied)


def text_of(content: object) -> str:
    """Content is a string, or a list of blocks of which some are text."""
    if isinstance(content, list):
        return "\n".join(str(block.get("text", "")) for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""
