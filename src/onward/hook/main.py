"""The program that an agent's hooks run. It takes no arguments, and always exits 0."""

import json
import os
import signal
import sys

from onward.hook.events import PROMPT, read_event
from onward.hook.limits import TimeIsUp, allow, not_verified
from onward.hook.turns import at_prompt, at_stop

_PAYLOAD_SECONDS = 10
_BY_HAND = "Claude Code and Codex run this program. To set that up: onward install claude --guard"


def main() -> None:
    """Answer the event on standard input. Whatever goes wrong, the session goes on."""
    try:
        if reply := _safe_reply():
            with open(1, "w", closefd=False) as output:
                output.write(json.dumps(reply) + "\n")
    finally:
        os._exit(0)  # any other code may block the agent, or show as an error


def _safe_reply() -> dict[str, str]:
    try:
        return _reply()
    except (Exception, TimeIsUp) as error:
        return {"systemMessage": not_verified(error)}
    finally:
        allow(0)


def _reply() -> dict[str, str]:
    if os.isatty(0):
        print(_BY_HAND, file=sys.stderr, flush=True)
        return {}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or exit codes could not be read
    allow(_PAYLOAD_SECONDS)
    payload = sys.stdin.buffer.read()
    if _is_in_a_task() or not (event := read_event(payload)):
        return {}
    return at_prompt(event) if event.name == PROMPT else at_stop(event)


def _is_in_a_task() -> bool:
    """Return whether Onward started this agent, and so judges its work anyway.

    A person's own shell on the board has a task's name too, but `none` for its id.
    """
    return bool(os.environ.get("ONWARD_TASK")) and os.environ.get("ONWARD_TASK_ID") != "none"
