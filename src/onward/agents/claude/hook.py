"""Claude Code's hook around shell commands, which passes some of them on to an Observer.

    hook.py PATTERN COMMAND...

It runs twice for every command, so it is a bare script that imports nothing of Onward. It
always exits 0 in silence: a hook that fails or prints would change what the agent does.
"""

import json
import re
import sys


def relay(pattern: str, observer: list[str]) -> None:
    event = json.load(sys.stdin.buffer)
    command, response = event["tool_input"]["command"], event.get("tool_response")
    still_running = isinstance(response, dict) and "backgroundTaskId" in response
    if re.search(pattern, command) and not still_running:
        import subprocess

        phase = "before" if event["hook_event_name"] == "PreToolUse" else "after"
        subprocess.run(
            [*observer, event["tool_use_id"], phase],
            input=command.encode(errors="replace"),
            capture_output=True,
            cwd="/",
        )


if __name__ == "__main__":
    try:
        relay(sys.argv[1], sys.argv[2:])
    finally:
        sys.exit(0)
