"""The demo's stand-in for Claude Code. It has no model: it plays what a file in its home says.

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

import msgspec
from msgspec import Struct

from onward.agents.claude.sessions import config_dir

PLAYS_FILE = "plays.json"
_PAUSE = 0.2  # so that a person can follow


class Say(Struct, tag=True):
    text: str


class Write(Struct, tag=True):
    path: str
    content: str


class Run(Struct, tag=True):
    command: str


class Play(Struct):
    """One step's turns, and what it then reports."""

    cue: str
    turns: list[Say | Write | Run]
    summary: str
    claimed: str | None = None
    question: str | None = None
    issues: list[str] = []
    handoff: str | None = None

    def receipt(self) -> str:
        return json.dumps(
            {
                "status": "NEEDS_USER_INPUT" if self.question else "DONE",
                "summary": self.summary,
                "question": self.question,
                "issues": self.issues,
                "artifacts": [turn.path for turn in self.turns if isinstance(turn, Write)],
                "verification": {"command": self.claimed},
            }
        )


class _Player:
    def __init__(self, session: str) -> None:
        self.session, projects = session, config_dir(os.environ) / "projects"
        new = projects / "demo" / f"{session}.jsonl"
        self._transcript = next(projects.glob(f"*/{new.name}"), new)
        self._transcript.parent.mkdir(parents=True, exist_ok=True)

    def hear(self, prompt: str) -> None:
        self._store("user", {"type": "text", "text": prompt})

    def take(self, turn: Say | Write | Run) -> None:
        match turn:
            case Say(text):
                self.say(text)
            case Write(path, content):
                self.write(Path.cwd() / path, content)
            case Run(command):
                self.run(command)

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
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        failure = f"Exit code {done.returncode}\n" if done.returncode else ""
        result = {"content": failure + done.stdout + done.stderr, "is_error": bool(failure)}
        self._record("user", {"type": "tool_result", "tool_use_id": call, **result})

    def _call(self, tool: str, **arguments: str) -> str:
        call = uuid.uuid4().hex
        self._record(
            "assistant", {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        )
        return call

    def _record(self, role: str, block: dict[str, Any]) -> None:
        self.announce(**self._store(role, block))
        time.sleep(_PAUSE if role == "user" else 0)

    def _store(self, role: str, block: dict[str, Any]) -> dict[str, Any]:
        fields = {"type": role, "message": {"role": role, "content": [block]}}
        stamp = {"timestamp": datetime.now(UTC).isoformat(), "cwd": str(Path.cwd())}
        with self._transcript.open("a") as transcript:
            print(json.dumps({"sessionId": self.session, **fields, **stamp}), file=transcript)
        return fields


def _report(player: _Player, play: Play, prompt: str) -> str:
    """Deliver the play's receipt, and return the last message.

    An agent that may only read gives its receipt as that message.
    """
    named = re.findall(r"^(.+) is your receipt:$", prompt, re.MULTILINE)
    if not named:
        return play.receipt()
    if play.handoff:
        player.write(Path(named[-1]).with_name("HANDOFF.md"), play.handoff)
    player.write(Path(named[-1]), play.receipt())
    return play.summary


def main() -> None:
    if "--version" in sys.argv:
        print("the demo's scripted agent")
        return
    if sys.stdin.isatty():
        sys.exit("The demo's agent is a script, and has no interface of its own.")
    prompt = sys.stdin.read()
    plays = msgspec.json.decode((Path.home() / PLAYS_FILE).read_bytes(), type=list[Play])
    play = next(each for each in plays if each.cue in prompt)
    resumed = [flag.partition("=")[2] for flag in sys.argv if flag.startswith("--resume=")]
    player = _Player(resumed[0] if resumed else str(uuid.uuid4()))
    player.announce(type="system", subtype="init")
    player.hear(prompt)
    for turn in play.turns:
        player.take(turn)
    player.say(message := _report(player, play, prompt))
    player.announce(type="result", subtype="success", result=message, total_cost_usd=0)


if __name__ == "__main__":
    main()
