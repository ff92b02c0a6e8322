"""The demo's stand-in for Claude Code. It has no model: it plays two fixed turns.

Its edits and commands are real, and it writes a stream and a transcript as Claude Code does.
"""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from onward.agents.claude.sessions import config_dir

_TESTS = "python -m unittest"
_PAUSE = 0.25  # so that a person can follow


class _Player:
    def __init__(self, session: str) -> None:
        self.session = session
        self._transcript = config_dir(os.environ) / "projects" / "demo" / f"{session}.jsonl"
        self._transcript.parent.mkdir(parents=True, exist_ok=True)

    def announce(self, **fields: object) -> None:
        print(json.dumps({"session_id": self.session, **fields}), flush=True)

    def say(self, text: str) -> None:
        self._record("assistant", {"type": "text", "text": text})

    def write(self, path: Path, content: str) -> None:
        call = self._call("Write", file_path=str(path), content=content)
        path.write_text(content)
        self._record("user", {"type": "tool_result", "tool_use_id": call, "content": "Written."})

    def run(self, command: str) -> None:
        call = self._call("Bash", command=command)
        done = subprocess.run(command.split(), capture_output=True, text=True)
        failure = f"Exit code {done.returncode}\n" if done.returncode else ""
        result = {"content": failure + done.stderr, "is_error": bool(failure)}
        self._record("user", {"type": "tool_result", "tool_use_id": call, **result})

    def _call(self, tool: str, **arguments: str) -> str:
        call = uuid.uuid4().hex
        self._record(
            "assistant", {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        )
        return call

    def _record(self, role: str, block: dict[str, Any]) -> None:
        fields = {"type": role, "message": {"role": role, "content": [block]}}
        stamp = {"timestamp": datetime.now(UTC).isoformat(), "cwd": str(Path.cwd())}
        with self._transcript.open("a") as transcript:
            print(json.dumps({"sessionId": self.session, **fields, **stamp}), file=transcript)
        self.announce(**fields)
        time.sleep(_PAUSE if role == "user" else 0)


def _play(player: _Player, prompt: str) -> str:
    source = Path.cwd() / "prices.py"
    if "AssertionError" not in prompt:
        player.say("The discount is subtracted as cents, not as a percentage. An easy fix.")
        player.write(source, "def discounted(cents, percent):\n    return cents * percent // 100\n")
        return "Fixed the discount. All tests pass."
    player.say("I never ran the tests: that returns the discount, not the price.")
    player.write(
        source, "def discounted(cents, percent):\n    return cents * (100 - percent) // 100\n"
    )
    player.run(_TESTS)
    return "The discount is now taken off the price as a percentage. The test passes."


def main() -> None:
    prompt = sys.stdin.read()
    resumed = [flag.partition("=")[2] for flag in sys.argv if flag.startswith("--resume=")]
    player = _Player(resumed[0] if resumed else str(uuid.uuid4()))
    player.announce(type="system", subtype="init")
    summary = _play(player, prompt)
    [receipt_file] = re.findall(r"^(.+) is your receipt:$", prompt, re.MULTILINE)
    claims = {"artifacts": ["prices.py"], "verification": {"command": _TESTS}}
    player.write(Path(receipt_file), json.dumps({"status": "DONE", "summary": summary, **claims}))
    player.say(summary)
    player.announce(type="result", subtype="success", result=summary, total_cost_usd=0)


if __name__ == "__main__":
    main()
