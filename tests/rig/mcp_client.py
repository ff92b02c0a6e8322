"""An MCP client that a test can make hang up, cancel or be killed, and that checks the schemas."""

import itertools
import json
import subprocess

import jsonschema


class Client:
    def __init__(self, machine, *flags, command=("onward", "mcp"), env=None):
        self.server = machine.serve(*command, *flags, stdin=subprocess.PIPE, env=env)
        self.progress, self._ids, self._replies = [], itertools.count(1), {}
        hello = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.reply(self._request("initialize", hello | {"protocolVersion": "2025-11-25"}))
        self._write({"method": "notifications/initialized"})
        self.tools = {
            each["name"]: each for each in self.reply(self._request("tools/list", {}))["tools"]
        }

    def __call__(self, tool, /, **arguments):
        """The result or, as the CLI would print it, the error."""
        result = self.reply(self.start(tool, **arguments))
        [text] = [block["text"] for block in result["content"]]
        if result.get("isError"):
            return json.loads(text)
        if schema := self.tools[tool].get("outputSchema"):
            jsonschema.validate(result["structuredContent"], schema)
            assert json.loads(text) == result["structuredContent"]
        return result.get("structuredContent", text)

    def refusal(self, tool, /, **arguments):
        return self(tool, **arguments)["error"]["kind"]

    def start(self, tool, /, **arguments):
        call = {"name": tool, "arguments": arguments, "_meta": {"progressToken": tool}}
        return self._request("tools/call", call)

    def cancel(self, request):
        self._write({"method": "notifications/cancelled", "params": {"requestId": request}})

    def reply(self, request):
        while request not in self._replies:
            self._read()
        return self._replies.pop(request)["result"]

    def hears_progress(self):
        heard = len(self.progress)
        while len(self.progress) == heard:
            self._read()

    def until_it_ends(self, task):
        while (report := self("wait", task=task))["action"] == "POLL":
            pass
        return report

    def _read(self):
        line = self.server.stdout.readline()
        assert line, self.server.stderr.read()
        if "id" in (message := json.loads(line)):
            self._replies[message["id"]] = message
        elif message["method"] == "notifications/progress":
            self.progress.append(message["params"]["message"])

    def _request(self, method, params):
        self._write({"id": (number := next(self._ids)), "method": method, "params": params})
        return number

    def _write(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)
