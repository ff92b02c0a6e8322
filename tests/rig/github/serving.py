"""The HTTP side of the fake: a server on loopback, and the storage that job logs come from."""

import contextlib
import json
import re
import secrets
import select
import socket
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

NO_ANSWER = httpx2.Response(599)  # the connection is closed instead


class Server(ThreadingHTTPServer):
    """A subclass gives `respond(request)`. `misfits` is what will fail the test."""

    request_queue_size = 64

    def __init__(self, misfits):
        super().__init__(("127.0.0.1", 0), Request)
        self.url, self.misfits = f"http://127.0.0.1:{self.server_port}", misfits
        self.requests, self.closing = [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Request(BaseHTTPRequestHandler):
    """Once it is answered, `status` says how."""

    disable_nagle_algorithm = True
    status = user = None

    @property
    def is_probe(self):
        """Onward sends these only while a request is slow, so no test can count on them."""
        return bool(re.search(r"[?&]probe=|onward-probe", self.path))

    @property
    def json(self):
        return json.loads(self.body)

    def forward(self):
        """Lets the request take effect, and returns the answer that it would get."""
        return self.server.true_answer(self)

    def wait_until_abandoned(self, or_until=lambda: False):
        """Returns whether the client gave up."""
        while not (self.server.closing.is_set() or or_until()):
            if select.select([self.connection], [], [], 0.02)[0]:
                return True
        return False

    def serve(self):
        with contextlib.suppress(ConnectionError):
            self.body = self._read_body()
            try:
                response = self.server.respond(self)
            except Exception:
                self.server.misfits.append(traceback.format_exc())
                response = httpx2.Response(500)
            self.status = response.status_code
            self._send(response)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve  # noqa: N815

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)

    def _send(self, response):
        if response is NO_ANSWER:
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(response.status_code)
        response.headers["Content-Length"] = str(len(response.content))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.content)

    def log_message(self, *_):
        pass


class Storage(Server):
    """Another site, with signed addresses. A token that reaches it fails the test."""

    def __init__(self, misfits):
        self._files = {}
        super().__init__(misfits)

    def address_for(self, content):
        path = f"/logs/job.txt?sig={secrets.token_hex(8)}"
        self._files[path] = content
        return self.url + path

    def respond(self, request):
        self.requests.append(request)
        if "Authorization" in request.headers:
            self.misfits.append("a token was sent to the storage of the logs")
            return httpx2.Response(401)
        if request.path not in self._files:
            return httpx2.Response(404)
        content = self._files[request.path]
        return httpx2.Response(200, headers={"Content-Type": "text/plain"}, content=content)
