"""A scripted model on loopback, for the real Claude Code and the real Codex."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.rig import anthropic, openai
from tests.rig.script import Drop, Hold, Refuse

_APIS = {"/v1/messages": anthropic, "/v1/responses": openai}
# An error, so that a test cannot pass on turns that it never scripted.
_EXHAUSTED = Refuse(400, {"type": "invalid_request_error", "message": "the script has run out"})


def texts(value):
    """Every string in a request."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts(inner)
    elif isinstance(value, str):
        yield value


class Model(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder = folder
        self.requests = []
        self.turns = []
        self.outside_hosts = []  # those that an agent asked for, with this server as its proxy
        self._holds = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def plays(self, *turns):
        self.turns += turns
        self._holds += [turn for turn in turns if isinstance(turn, Hold)]

    def sent(self, index=-1):
        """The conversation in one request."""
        return _conversation(self.requests[index])

    def folder_of(self, request):
        """Where the agent was last told to work."""
        named = re.findall(r"(?m)^- Stay inside (.*)\.$", _conversation(request))
        return Path(named[-1]) if named else self.folder

    def next_turn(self, request):
        said = _conversation(request)
        with self._lock:
            fitting = [turn for turn in self.turns if turn.when in said]
            turn = min(fitting, key=lambda turn: not turn.when, default=_EXHAUSTED)
            if fitting:
                self.turns.remove(turn)
        if not isinstance(turn, Hold):
            return turn
        turn.reached.set()
        turn.released.wait()
        return _EXHAUSTED if turn.dropped else self.next_turn(request)

    def close(self):
        for hold in self._holds:
            hold.drop()
        self.shutdown()
        self.server_close()


def _conversation(request):
    return "\n".join(texts(request.get("messages") or request.get("input")))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = _APIS.get(self.path.partition("?")[0])
        if api is None:
            return self._refuse(Refuse(404))
        request = json.loads(body)
        self.server.requests.append(request)
        turn = (api is openai and openai.refusal(request)) or self.server.next_turn(request)
        if isinstance(turn, Refuse):
            return self._refuse(turn)
        if isinstance(turn, Drop):
            return None
        self._begin(200, {"Content-Type": "text/event-stream"})
        for event in api.events(turn, request, self.server.folder_of(request)):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return None

    def do_CONNECT(self):
        self.server.outside_hosts.append(self.path)
        self._refuse(Refuse(403))

    def _refuse(self, turn):
        self._begin(turn.status, {"Content-Type": "application/json", **turn.headers})
        self.wfile.write(json.dumps({"type": "error", "error": turn.error}).encode())

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def handle(self):
        with contextlib.suppress(ConnectionError):  # the agent may have been stopped
            super().handle()

    def log_message(self, *_):
        pass
