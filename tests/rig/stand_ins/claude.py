"""The stand-in for `claude -p --output-format=stream-json`."""

import json
import os
import re
import sys

from tests.rig.stand_ins import shared


class Session:
    def __init__(self, flags):
        self.id = flags.get("--resume") or shared.new_id()
        self._model = flags.get("--model", "claude-stand-in")
        self._hooks = json.loads(shared.read(flags["--settings"]))["hooks"]
        home = os.environ.get("CLAUDE_CONFIG_DIR") or f"{os.environ['HOME']}/.claude"
        found = shared.find(f"{home}/projects", f"{self.id}.jsonl")
        if "--resume" in flags and not found:
            sys.exit(f"No conversation found with session ID: {self.id}")
        project = re.sub(r"[^a-zA-Z0-9]", "-", os.getcwd())[:200]
        self._transcript = found or f"{home}/projects/{project}/{self.id}.jsonl"
        self._records = (
            [each for each in shared.records(found) if "message" in each] if found else []
        )

    def work(self, prompt):
        """Plays turns until one calls no tool, and returns that one's text."""
        self._store({"role": "user", "content": prompt})
        while True:
            blocks = self._ask()
            if blocks[-1]["type"] == "text":
                return blocks[-1]["text"]
            for call in blocks:
                text, failed = self._use(call)
                result = {"tool_use_id": call["id"], "type": "tool_result", "content": text}
                self._tell({"role": "user", "content": [result | {"is_error": failed}]})

    def _ask(self):
        messages = [each["message"] for each in self._records]
        events = shared.ask("/v1/messages", {"model": self._model, "messages": messages})
        blocks = []
        for event in events:
            if event["type"] == "content_block_start":
                blocks.append(event["content_block"])
            elif event["type"] == "content_block_delta":
                blocks[-1] |= {key: text for key, text in event["delta"].items() if key != "type"}
        for block in blocks:
            if block["type"] == "tool_use":
                block["input"] = json.loads(block.pop("partial_json"))
            self._tell(events[0]["message"] | {"content": [block]})
        return blocks

    def _use(self, call):
        """Returns the tool's answer, and whether it failed."""
        match call["name"], call["input"]:
            case "Read", {"file_path": path}:
                return shared.read(path), False
            case "Write", {"file_path": path, "content": content}:
                shared.write(path, content)
                return f"File created successfully at: {path}", False
            case "Bash", {"command": command, "timeout": _}:
                self._run_hooks("PreToolUse", call)
                variables = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self.id}
                code, output = shared.shell(command, variables)
                self._run_hooks("PostToolUseFailure" if code else "PostToolUse", call)
                return (f"Exit code {code}\n{output}" if code else output), bool(code)
        sys.exit(f"Only the real Claude Code can play {call}.")

    def _run_hooks(self, event, call):
        told = {"hook_event_name": event, "tool_use_id": call["id"], "tool_input": call["input"]}
        for entry in self._hooks.get(event, ()):
            if re.fullmatch(entry["matcher"], call["name"]):
                for hook in entry["hooks"]:
                    shared.shell(hook["command"], {}, json.dumps(told))

    def _tell(self, message):
        self._store(message)
        shared.emit(type=message["role"], message=message, session_id=self.id)

    def _store(self, message):
        record = {
            "parentUuid": self._records[-1].get("uuid") if self._records else None,
            "isSidechain": False,
            "type": message["role"],
            "message": message,
            "uuid": shared.new_id(),
            "timestamp": shared.now(),
            "cwd": os.getcwd(),
            "sessionId": self.id,
        }
        self._records.append(record)
        shared.append(self._transcript, record)


def main():
    flags = dict(each.partition("=")[::2] for each in sys.argv[1:])
    if "-p" not in flags:
        sys.exit(f"Only the real Claude Code can do {sys.argv[1:]}.")
    session = Session(flags)
    shared.emit(type="system", subtype="init", session_id=session.id)
    try:
        text, failed = session.work(sys.stdin.read()), False
    except shared.RefusedError as error:
        text, failed = str(error), True
    shared.emit(type="result", subtype="success", is_error=failed, result=text, total_cost_usd=0)
    sys.exit(failed)
