"""A guarded session with no agent: the test does the work, and calls the hook as an agent would."""

import itertools
import json
import re
import uuid

from tests.rig import transcripts
from tests.rig.machine import VENV_BIN

HOOK = VENV_BIN / "onward-hook"


class Session:
    """Call `prompt`, then `shell` or `write`, then `stop`, which returns the hook's reply."""

    def __init__(self, machine, agent="claude", folder=None):
        self.machine, self.agent, self.folder = machine, agent, folder or machine.project
        self.id, self.is_blocked = str(uuid.uuid4()), False
        self._turns, self.turn = itertools.count(1), "turn-0"
        if agent == "claude":
            project = re.sub(r"[^a-zA-Z0-9]", "-", str(self.folder))
            self.transcript = machine.home / f".claude/projects/{project}/{self.id}.jsonl"
        else:
            name = f"2026/01/01/rollout-2026-01-01T00-00-00-{self.id}.jsonl"
            self.transcript = machine.home / ".codex/sessions" / name
            self.record(transcripts.codex("session_meta", id=self.id, cwd=str(self.folder)))

    def prompt(self, text="Do it.", **fields):
        self.turn, self.is_blocked = f"turn-{next(self._turns)}", False
        assert self.hook("UserPromptSubmit", prompt=text, **fields) == {}
        self._say("user", text)
        return self

    def shell(self, command):
        """Really runs the command, and records it as the agent's."""
        done = self.machine.execute("bash", "-c", f"exec 2>&1; {command}", cwd=self.folder)
        if self.agent == "claude":
            self.record(*transcripts.claude_shell(command, done.out, done.code, cwd=self.folder))
        else:
            said = f"Process exited with code {done.code}\nOutput:\n{done.out}"
            self.record(*transcripts.codex_call("exec_command", {"cmd": command}, said))
        return self

    def write(self, files):
        """Writes the files, and records that the agent did."""
        self.machine.write(files, self.folder)
        for name, text in files.items():
            path = str(self.folder / name)
            if self.agent == "claude":
                arguments = {"file_path": path, "content": text}
                self.record(*transcripts.claude_call("Write", arguments, cwd=self.folder))
            else:
                patch = {"input": f"*** Begin Patch\n*** Add File: {path}\n*** End Patch"}
                self.record(*transcripts.codex_call("apply_patch", patch, "Success."))
        return self

    def stop(self, message="I have made the change.", **fields):
        self._say("assistant", message)
        reply = self.hook("Stop", **self.stop_fields(message) | fields)
        self.is_blocked = self.is_blocked or reply.get("decision") == "block"
        return reply

    def stop_fields(self, message):
        return {"last_assistant_message": message, "stop_hook_active": self.is_blocked}

    def payload(self, event, **fields):
        turn = {"prompt_id" if self.agent == "claude" else "turn_id": self.turn}
        common = {"session_id": self.id, "transcript_path": str(self.transcript)}
        return json.dumps(
            {"hook_event_name": event, "cwd": str(self.folder), **common, **turn, **fields}
        ).encode()

    def hook(self, event, env=None, **fields):
        project = {"CLAUDE_PROJECT_DIR": str(self.folder)} if self.agent == "claude" else {}
        return call_hook(self.machine, self.payload(event, **fields), project | (env or {}))

    def record(self, *records):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            for record in records:
                own = {"sessionId": self.id} if self.agent == "claude" else {}
                print(json.dumps(record | own), file=file)

    def _say(self, role, text):
        if self.agent == "claude":
            self.record(transcripts.claude(role, text, cwd=self.folder))
        else:
            content = [{"type": "input_text" if role == "user" else "output_text", "text": text}]
            self.record(
                transcripts.codex("response_item", type="message", role=role, content=content)
            )


def call_hook(machine, payload, env=None):
    """Returns the hook's reply, which is empty if it was silent."""
    result = machine.execute(HOOK, stdin=payload, env=env)
    assert (result.code, result.err) == (0, "")
    return result.json if result.out else {}
