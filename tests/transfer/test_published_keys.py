"""Fetching a recipient's public keys from the host of the repository's remote."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyrage
import pytest

from onward.model.errors import OnwardError
from onward.parcels.keys import MAX_KEY_BYTES
from onward.parcels.people import keys_of

KEY = str(pyrage.x25519.Identity.generate().to_public())
TEXT = {"Content-Type": "text/plain"}
PAGES = {
    "/git/bob.keys": (200, TEXT, KEY),
    "/moved.keys": (302, {"Location": "/git/bob.keys"}, ""),
    "/page.keys": (200, {"Content-Type": "text/html; charset=utf-8"}, KEY),
    "/endless.keys": (200, TEXT, "\n" * MAX_KEY_BYTES + KEY),
}


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = PAGES.get(self.path, (404, TEXT, KEY))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def look_up(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        threading.Thread(target=server.serve_forever).start()
        remote = f"http://me:secret@127.0.0.1:{server.server_port}/git/team/shop.git"
        yield lambda login: keys_of(login, tmp_path / "config.toml", remote, {})
        server.shutdown()


@pytest.mark.parametrize("login", ["bob", "moved"])
def test_keys_are_found_under_the_sites_path_or_by_a_redirect(look_up, login):
    [key], page = look_up(login)
    assert key.text == KEY
    assert "secret" not in page


@pytest.mark.parametrize("login", ["page", "endless", "unknown"])
def test_a_key_in_html_past_the_limit_or_on_an_error_page_does_not_count(look_up, login):
    with pytest.raises(OnwardError, match="no public key for"):
        look_up(login)
