"""The stand-in for `codex exec --json`."""

import json
import os
import sys
import time

from tests.rig.stand_ins import shared

_MODEL = "gpt-stand-in"
_BACKGROUND_MS = 250  # how long a scripted background command is waited for


class Session:
    def __init__(self, resumed):
        self.id = resumed or shared.new_id()
        home = os.environ.get("CODEX_HOME") or f"{os.environ['HOME']}/.codex"
        found = shared.find(f"{home}/sessions", f"{self.id}.jsonl")
        if resumed and not found:
            sys.exit(f"Error: thread/resume failed: no rollout found for thread id {self.id}")
        name = time.strftime(f"%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{self.id}.jsonl")
        self._transcript = found or f"{home}/sessions/{name}"
        earlier = shared.records(found) if found else []
        self._items = [each["payload"] for each in earlier if each["type"] == "response_item"]
        if not found:
            header = {"id": self.id, "timestamp": shared.now(), "cwd": os.getcwd()}
            self._store("session_meta", header | {"source": "exec", "model_provider": "scripted"})

    def work(self, prompt):
        """Plays turns until one calls no tool."""
        self._store("turn_context", {"cwd": os.getcwd(), "model": _MODEL})
        content = [{"type": "input_text", "text": prompt}]
        self._remember({"type": "message", "role": "user", "content": content})
        while (item := self._ask())["type"] != "message":
            output = self._use(item)
            answer = {"type": f"{item['type']}_output", "call_id": item["call_id"]}
            self._remember(answer | {"output": output})
        said = {"id": item["id"], "type": "agent_message", "text": item["content"][0]["text"]}
        shared.emit(type="item.completed", item=said)

    def _ask(self):
        events = shared.ask("/v1/responses", {"model": _MODEL, "input": self._items})
        for event in events:
            if "item" in event:
                self._remember(event["item"])
        response = events[-1]["response"]
        usage = {"response_id": response["id"], "usage": response["usage"]}
        self._store("token_usage_record", usage)
        return self._items[-1]

    def _use(self, call):
        """Returns the tool's answer."""
        if call["name"] == "apply_patch":
            return self._add_file(call)
        given = json.loads(call.get("arguments", "{}"))
        if call["name"] != "exec_command" or given.get("yield_time_ms") == _BACKGROUND_MS:
            sys.exit(f"Only the real Codex can play {call}.")
        item = {"id": call["id"], "type": "command_execution", "command": given["cmd"]}
        shared.emit(type="item.started", item=item)
        code, output = shared.shell(given["cmd"], {"CODEX_THREAD_ID": self.id})
        ended = {"status": "failed" if code else "completed", "exit_code": code}
        shared.emit(type="item.completed", item=item | ended)
        return f"Process exited with code {code}\nOutput:\n{output}"

    def _add_file(self, call):
        _, heading, *lines, _ = call["input"].removesuffix("\n").split("\n")
        path = os.path.abspath(heading.removeprefix("*** Add File: "))
        shared.write(path, "".join(f"{line[1:]}\n" for line in lines))
        item = {"id": call["id"], "type": "file_change", "changes": [{"path": path}]}
        shared.emit(type="item.completed", item=item | {"status": "completed"})
        return f"Success. Updated the following files:\nA {path}\n"

    def _remember(self, item):
        self._items.append(item)
        self._store("response_item", item)

    def _store(self, kind, payload):
        record = {"timestamp": shared.now(), "type": kind, "payload": payload}
        shared.append(self._transcript, record)


def main():
    if sys.argv[1:2] != ["exec"]:
        sys.exit(f"Only the real Codex can do {sys.argv[1:]}.")
    os.chdir(sys.argv[sys.argv.index("-C") + 1])
    session = Session(sys.argv[-2] if sys.argv[-3] == "resume" else None)
    shared.emit(type="thread.started", thread_id=session.id)
    shared.emit(type="turn.started")
    try:
        session.work(sys.stdin.read())
    except shared.RefusedError as error:
        shared.emit(type="turn.failed", error={"message": str(error)})
        sys.exit(1)
    shared.emit(type="turn.completed")
