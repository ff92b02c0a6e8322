"""A git host's page of public keys, on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def publishing(sender, keys):
    """Serve `keys`, as the list is at each request, as the host's page for any login."""

    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write("\n".join(keys).encode())

    with HTTPServer(("127.0.0.1", 0), Host) as host:
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        sender.configure(f'keys_url = "http://127.0.0.1:{host.server_port}/$login.keys"')
        yield
        host.shutdown()
